"""main.py [PART...]"""

import multiprocessing
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from awaits import awaits
from lab import Lab
from logical import logical
from many_cores import neighbours, rate
from memory import heap, levels
from own_cost import crowd, floors, idle, scale, serve
from rivals import latency, record, target, walk
from services import garnet, requests
from storms import storms, watch
from waits import waits

ALL = floors, serve, record, target, walk, logical, latency, idle, crowd, scale, storms, watch
ALL += (waits, awaits, heap, levels, rate, neighbours, requests, garnet)
PARTS = {part.__name__: part for part in ALL}


@contextmanager
def labs():
    with tempfile.TemporaryDirectory() as directory, closing(Lab(Path(directory))) as lab:
        yield lab


if unknown := set(sys.argv[1:]) - PARTS.keys():
    sys.exit(f"no part is called {unknown.pop()}; use any of: {' '.join(PARTS)}")
for name in sys.argv[1:] or PARTS:
    # In a process of its own, since a child's peak memory starts as that of its parent.
    part = multiprocessing.get_context("fork").Process(target=PARTS[name], args=[labs])
    part.start()
    part.join()
    if part.exitcode:
        sys.exit(f"{name} failed")
