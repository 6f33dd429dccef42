"""Lines that are marked in the workloads, and places to put their symbols."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

from toolchain import WORKLOADS

MARKS = {
    "Shop.Shapes.Plain()": ["first", "second"],
    "Shop.Shapes.Identity<long>(long)": ["generic"],
    "Shop.Shapes.Items() [iterator]": ["iterator"],
    "Shop.Shapes.PayAsync() [async]": ["async"],
}


def marked(mark, source="Shop/Shapes.cs"):
    lines = (WORKLOADS / source).read_text().splitlines()
    return str(WORKLOADS / source), 1 + next(
        i for i, text in enumerate(lines) if text.endswith(f"// at: {mark}")
    )


def places_of(profile, name):
    """Where the method was while the time passed."""
    return {
        (frame.file, frame.line)
        for sample in profile.samples
        if "Shop.Cpu.Spin(int)" in sample.stack
        for frame in sample.frames
        if frame.name == name
    }


def assert_lines(profile):
    for name, marks in MARKS.items():
        assert places_of(profile, name) == {marked(mark) for mark in marks}
    assert marked("catch") in places_of(profile, "Shop.Shapes.Funclets()")


def put(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


@contextmanager
def symbol_server(directory, is_down=None):
    """While the event `is_down` is set, it hangs up on each request."""
    requests = {}

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            if not (is_down and is_down.is_set()):
                super().do_GET()

        def log_message(self, *arguments):
            requests[self.path] = self.headers

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=directory)) as server:
        thread = threading.Thread(target=server.serve_forever)
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", requests
        finally:
            server.shutdown()
            thread.join()
