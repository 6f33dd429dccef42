import fcntl
import shutil
import tempfile
from pathlib import Path

import pytest

from lab import Lab
from toolchain import BUILT, ROOT

pytest.register_assert_rewrite(*(path.stem for path in ROOT.glob("tests/scenarios/*.py")))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item):
    """A test that waits to be alone holds the door, so that no new one gets in before it."""
    BUILT.mkdir(parents=True, exist_ok=True)
    with open(BUILT / "door.lock", "w") as door, open(BUILT / "room.lock", "w") as room:
        fcntl.flock(door, fcntl.LOCK_EX)
        fcntl.flock(room, fcntl.LOCK_EX if item.get_closest_marker("alone") else fcntl.LOCK_SH)
        fcntl.flock(door, fcntl.LOCK_UN)
        yield


@pytest.fixture
def lab():
    # A short path: the diagnostics socket's must fit in 108 bytes.
    lab = Lab(Path(tempfile.mkdtemp(prefix="dotprof-")))
    yield lab
    lab.close()
    shutil.rmtree(lab.directory)
