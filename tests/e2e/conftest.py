import shutil
import tempfile
from pathlib import Path

import pytest

from lab import Lab

pytest.register_assert_rewrite("kiosk")


@pytest.fixture
def lab():
    # A short path: the diagnostics socket's must fit in 108 bytes.
    lab = Lab(Path(tempfile.mkdtemp(prefix="dotprof-")))
    yield lab
    lab.close()
    shutil.rmtree(lab.directory)
