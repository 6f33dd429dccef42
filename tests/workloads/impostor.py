"""Processes that misbehave: impostor.py KIND ARGUMENTS..."""

import contextlib
import ctypes
import mmap
import os
import re
import select
import socket
import struct
import sys
import threading
import time
from pathlib import Path

ENDLESS_LOOP = b"\xeb\xfe"
HEADER = b"DOTNET_IPC_V1\0"
ACCEPTED = HEADER + struct.pack("<HBBHQ", 28, 0xFF, 0, 0, 1)
ANSWERS = {
    "nonsense": b"HTTP/1.1 400 Bad Request\r\n\r\n",
    "hang-up": b"",
    "refusal": HEADER + struct.pack("<HBBHI", 24, 0xFF, 0xFF, 0, 0x80004005),
    "stall": ACCEPTED[:-1],
    "flood": ACCEPTED,
}


def answer(connection, manner):
    connection.recv(4096)
    connection.sendall(ANSWERS[manner])
    while manner == "flood":
        connection.sendall(bytes(1 << 16))
    if manner == "stall":
        connection.recv(1)


def own_socket(manner, *command):
    """Becomes the command, with a diagnostics socket that a child answers."""
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(f"{os.environ['TMPDIR']}/dotnet-diagnostic-{os.getpid()}-1-socket")
    listener.listen()
    listener.set_inheritable(True)
    parent = os.pidfd_open(os.getpid())
    if os.fork():
        os.execv(command[0], command)
    while parent not in select.select([listener, parent], [], [])[0]:
        with listener.accept()[0] as connection, contextlib.suppress(OSError):
            answer(connection, manner)


def address_of(memory):
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


def cycles(library):
    """Loads a runtime, points its unset variables at a page that points at itself, and spins."""
    ctypes.CDLL(library)
    knot = mmap.mmap(-1, 1 << 20)
    pointer = address_of(knot)
    knot.write(struct.pack("<Q", pointer) * (len(knot) // 8))
    maps = Path("/proc/self/maps").read_text()
    data = re.findall(r"(\w+)-\w+ rw-p .*libcoreclr.so\n(?:.*libcoreclr.so\n)*\w+-(\w+) rw-p", maps)
    start, end = (int(each, 16) for each in data[0])
    # What follows the runtime's variables in that mapping is not the runtime's.
    image = Path(library).read_bytes()
    (table,), (count,) = struct.unpack_from("<Q", image, 32), struct.unpack_from("<H", image, 56)
    segments = [struct.unpack_from("<IIQQQQQ", image, table + 56 * i) for i in range(count)]
    base = int(re.search(r"(\w+)-.*libcoreclr.so", maps)[1], 16)
    end = min(end, base + max(address + size for _, _, _, address, _, _, size in segments))
    words = (ctypes.c_uint64 * ((end - start) // 8)).from_address(start)
    words[:] = [word or pointer for word in words]
    code = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    code.write(ENDLESS_LOOP)
    print("ready", flush=True)
    ctypes.CFUNCTYPE(None)(address_of(code))()


def hold(_things):
    print("ready", flush=True)
    sys.stdin.read()


def sleep_as(name):
    Path("/proc/thread-self/comm").write_text(name)
    time.sleep(3600)


def sleepers():
    """Starts as many sleeping threads as a line says."""
    print("ready", flush=True)
    for line in sys.stdin:
        for i in range(int(line)):
            thread = threading.Thread(target=sleep_as, args=[f"sleeper {i}"], daemon=True)
            thread.start()
            while "nanosleep" not in Path(f"/proc/self/task/{thread.native_id}/wchan").read_text():
                time.sleep(0.001)
        print("done", flush=True)


def map_as_code(name):
    Path(name).write_bytes(ENDLESS_LOOP)
    with open(name) as file:
        return mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_EXEC)


def call(path):
    """For each line of input, runs a library of spin.c for that many seconds."""
    library = ctypes.CDLL(path)
    print("ready", flush=True)
    for line in sys.stdin:
        library.run(ctypes.c_double(float(line)))
        print("done", flush=True)


def flood_reports():
    """For each line of input, maps code that many times on every CPU."""
    print("ready", flush=True)
    for line in sys.stdin:
        for cpu in range(os.cpu_count()):
            os.sched_setaffinity(0, {cpu})
            for _ in range(int(line)):
                mmap.mmap(-1, 4096, prot=mmap.PROT_READ | mmap.PROT_EXEC).close()
        print("done", flush=True)


def churn():
    """For each line, maps code from that many new long paths at new addresses, and unmaps it."""
    libc = ctypes.CDLL(None)
    directory = Path(*["d" * 250] * 14)
    directory.mkdir(parents=True)
    path, address = directory / "code", 1 << 40
    path.write_bytes(ENDLESS_LOOP)
    print("ready", flush=True)
    with open(path) as file:
        for line in sys.stdin:
            for _ in range(int(line)):
                address += 2 * mmap.PAGESIZE
                path = path.rename(directory / str(address))
                at, access = ctypes.c_void_p(address), mmap.PROT_READ | mmap.PROT_EXEC
                libc.mmap(at, 1, access, mmap.MAP_PRIVATE, file.fileno(), 0)
                assert libc.munmap(at, 1) == 0
                time.sleep(0.00002)  # or the kernel would drop most of its reports
            print("done", flush=True)


KINDS = {
    "call": call,
    "churn": churn,
    "flood_reports": flood_reports,
    "socket": own_socket,
    "cycles": cycles,
    "sleepers": sleepers,
    "files": lambda count: hold([map_as_code(f"code-{i}") for i in range(int(count))]),
    "libraries": lambda *paths: hold([ctypes.CDLL(path) for path in paths]),
}
KINDS[sys.argv[1]](*sys.argv[2:])
