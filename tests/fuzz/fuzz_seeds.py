"""Makes the fuzz targets' seeds from workloads, their processes, and what dotprof writes."""

import gzip
import lzma
import re
import shutil
import struct
from pathlib import Path

import booking
import crafted
import kiosk
import musl
import relay
import synthetic_profiles
import toolchain
from crafted import u16, u32, u64
from toolchain import BUILT, ROOT

FUZZER = ROOT / "build/fuzz/fuzz"
SEEDS = BUILT / "seeds"


def companion(target):
    """The file that a target reads beside its input."""
    if target == "native_aot_memory":
        return kiosk.native_aot(10)
    if target in ("async_memory", "awaits_memory", "heap_memory", "threading_memory"):
        return toolchain.framework(10) / "System.Private.CoreLib.dll"
    return toolchain.built("Shop")


def add(target, *seeds):
    (SEEDS / target).mkdir(exist_ok=True)
    for seed in seeds:
        (SEEDS / target / str(len(list((SEEDS / target).iterdir())))).write_bytes(seed)


def record(kind, app, file_name, addresses):
    bias, path = kiosk.load_address(app.pid, file_name)
    target = f"{kind}_memory"
    add(target)
    command = [FUZZER, "record", kind, app.pid, path, bias, SEEDS / target]
    text = "".join(f"{address:x}\n" for address in addresses)
    toolchain.run(*command, input=text, stdin=None, env={"FUZZ_COMPANION": companion(target)})


def add_images(scratch):
    shop = toolchain.built("Shop")
    shapes = [[], ["--composite", "--targetarch:arm64", "--targetos:linux"]]
    for options in shapes:
        directory = toolchain.fresh_directory(scratch / "ready")
        toolchain.crossgen(10, shop, "-O", "-o", directory / "Image.dll", "--perfmap", *options)
        for target in ("pe", "ready_to_run"):
            add(target, (directory / "Image.dll").read_bytes())
        add("r2rmap", next(directory.glob("*map")).read_bytes()[:2000].rpartition(b"\n")[0])
    toolchain.crossgen(11, toolchain.built("Checkout"), "-O", "-o", scratch / "Async.dll")
    add("ready_to_run", (scratch / "Async.dll").read_bytes())
    image, pdb = shop.read_bytes(), shop.with_suffix(".pdb").read_bytes()
    add("pe", image, crafted.with_embedded_pdb(pdb))
    add("metadata", image[image.index(b"BSJB") :])
    il = bytes.fromhex("028d01000001 0a 028d0100001b 0b 2a 00")
    bounds = bytes.fromhex("7207 000c 40a0 00")
    add("array_site", il + bounds.ljust(15, b"\0") + b"\7" + image[image.index(b"BSJB") :])
    add("pdb", pdb)
    add("members", image, toolchain.built("Checkout").read_bytes())
    add("bundle", *(crafted.bundle({"a/A.dll": b"MZ", "B.pdb": b"BSJB"}, v) for v in (1, 2, 6)))


def add_coreclr(lab, major):
    app = lab.shop(major, PerfMapEnabled=1)
    app.do("ShowShapes")
    app.do("ShowGenerated")
    rows = next(lab.directory.glob(f"perf-{app.pid}.map")).read_bytes().splitlines()[:-1]
    chosen = [row for row in rows if b"Shop" in row or b"dynamicClass" in row] + rows[:200:20]
    record("coreclr", app, "libcoreclr.so", [int(row.split()[0], 16) + 1 for row in chosen])
    add("perf_map", b"\n".join(chosen[::4]) + b"\n")
    add("names", *(row.split(b" ", 2)[2] for row in chosen))
    for dump in lab.directory.glob(f"jit-{app.pid}.dump"):
        add("jitdump", dump.read_bytes()[:4096])
    for name in ("maps", "cgroup", "cmdline", "mountinfo"):
        add("procfs", Path(f"/proc/{app.pid}/{name}").read_bytes()[:2000])
    runtime = (toolchain.framework(major) / "libcoreclr.so").read_bytes()
    add("descriptor", *re.findall(rb'\{"version":\d,[^\0]*', runtime))


def add_async(lab):
    app = relay.start(lab, 10, PerfMapEnabled=3)
    app.do(f"0 {relay.PATTERNS}")
    rows = next(lab.directory.glob(f"perf-{app.pid}.map")).read_bytes().splitlines()[:-1]
    boxes = [int(row.split()[0], 16) for row in rows if re.search(rb"Box`1.*::MoveNext", row)]
    record("async", app, "libcoreclr.so", boxes[::6])


def add_awaits(lab):
    """Old chains and young ones, in a heap that is small."""
    app = booking.start(lab, 10, "worker")
    for job in ("park token all limit shared shared", "pin", "collect 2", "park token iterator"):
        app.do(job)
    record("awaits", app, "libcoreclr.so", [0])


def add_threading(lab):
    """And what dotprof writes of a process that waits."""
    app = lab.shop(10, ThreadPool_ForceMinWorkerThreads=2, ThreadPool_ForceMaxWorkerThreads=2)
    app.do("Starve 10 2")
    app.do("Embrace Monitor Lock 0")
    threads, waits = lab.directory / "threads.pb.gz", lab.directory / "waits.pb.gz"
    toolchain.run(toolchain.RELEASE, "threads", "-p", app.pid, "-o", threads)
    events = ["-e", "offcpu,contention,awaits", "-d", 0.3]
    toolchain.run(toolchain.RELEASE, "-p", app.pid, *events, "-o", waits)
    for target in ("pprof", "report"):
        add(target, *(gzip.decompress(path.read_bytes()) for path in (threads, waits)))
    calls = [path.read_text().split() for path in Path(f"/proc/{app.pid}/task").glob("*/syscall")]
    record("threading", app, "libcoreclr.so", [int(each[-2], 16) for each in calls if each[1:]])


def add_heap(lab):
    """And what dotprof writes of its memory."""
    app = lab.shop(10)
    for job in ("Leak event 5", "Leak timer 5", "FillRoots", "Leak dictionary 5"):
        app.do(job)
    maps = [line.split() for line in Path(f"/proc/{app.pid}/maps").read_text().splitlines()]
    types = [row[0].split("-") for row in maps if row[1] == "rw-s"]
    large = [int(start, 16) for start, end in types if int(end, 16) - int(start, 16) >= 1 << 16]
    record("heap", app, "libcoreclr.so", large[:3])
    census = lab.directory / "census.pb.gz"
    toolchain.run(toolchain.RELEASE, "heap", "-p", app.pid, "-d", "1ms", "-o", census)
    capture = lab.launch("-p", app.pid, "-e", "live,native", binary=toolchain.RELEASE).await_start()
    for job in ("LeakLarge 4 2", "CollectAs blocking", "LeakLarge 1 1", "LeakNative 2 0 4000"):
        app.do(job)
    levels = capture.stop().path
    for target in ("pprof", "report"):
        add(target, *(gzip.decompress(path.read_bytes()) for path in (census, levels)))


def add_mono(lab):
    mono = kiosk.mono("debian")
    assembly = Path(shutil.copy(kiosk.for_mono(), lab.directory))
    app = lab.app(mono, "--debug", "--jitmap", assembly)
    path = Path(f"/tmp/perf-{app.pid}.map")
    try:
        app.do("Shapes 1")
        rows = [row for row in path.read_bytes().splitlines()[:-1] if b"Kiosk" in row]
    finally:
        path.unlink()
    record("mono", app, mono.resolve().name, [int(row.split()[0], 16) + 1 for row in rows])
    add("names", *(row.split(b" ", 2)[2] for row in rows))
    toolchain.run(mono, "--aot", assembly)
    toolchain.run("strip", "-g", f"{assembly}.so")
    add("mono_aot", Path(f"{assembly}.so").read_bytes())


def add_native_aot(lab):
    """Only the tables of the executable, each as a section."""
    program = kiosk.native_aot(10)
    sections = crafted.sections_of(program.read_bytes())

    def read(address, size):
        return next(
            data[address - start : address - start + size]
            for start, data in sections.values()
            if start and 0 <= address - start < len(data)
        )

    pointers = {place: to for place, _, to in struct.iter_unpack("<QQQ", sections[".rela.dyn"][1])}
    header = pointers[sections["__modules"][0]]
    rows, kept = b"", {}
    for row in range(header + 16, header + 16 + 24 * read(header + 12, 1)[0], 24):
        id = int.from_bytes(read(row, 4), "little")
        if id in (301, 306, 308, 313, 327):
            start, end = pointers[row + 8], pointers[row + 16]
            rows += u64(id, start, end)
            kept[f"table{id}"] = start, read(start, end - start)
    kept["header"] = header, read(header, 12) + u16(len(rows) // 24) + read(header + 14, 2) + rows
    kept["__modules"] = sections["__modules"][0], u64(header)
    kept["__managedcode"] = sections["__managedcode"][0], bytes(40_000)
    kept[".eh_frame"] = sections[".eh_frame"][0], sections[".eh_frame"][1][:12_000]
    kept["__unbox"] = sections["__unbox"]
    add("native_aot", crafted.elf(kept))

    app = lab.app(program)
    bias, _ = kiosk.load_address(app.pid, "Kiosk")
    symbols = toolchain.run("nm", f"{program}.dbg").splitlines()
    tables = [bias + int(row.split()[0], 16) for row in symbols if " _ZTV" in row]
    record("native_aot", app, "Kiosk", tables[::16])
    add("names", *(row.split()[-1].encode() for row in symbols if " Kiosk_Kiosk_Sh" in row))


def look_alike(scratch, *more_flags):
    library = scratch / "look_alike.so"
    flags = "-O1 -fno-inline -shared -fPIC -Wl,--build-id,-z,noseparate-code,-z,norelro".split()
    toolchain.run("gcc", *flags, *more_flags, ROOT / "tests/fuzz/look_alike.c", "-o", library)
    return library.read_bytes()


def look_alike_tables(scratch, *more_flags):
    library = scratch / "look_alike_tables.so"
    flags = "-O1 -fno-inline -fno-ipa-ra -shared -fPIC -Wl,-z,noseparate-code,-z,norelro".split()
    source = ROOT / "tests/fuzz/look_alike_tables.c"
    toolchain.run("gcc", *flags, *more_flags, source, "-o", library)
    return library.read_bytes()


def add_native(scratch):
    plain = look_alike(scratch)
    parts = {name: part for name, part in crafted.sections_of(plain).items() if part[0]}
    like_native_aot = {**parts, "__managedcode": (1 << 20, bytes(16))}
    files = [plain, crafted.elf(like_native_aot), crafted.elf(like_native_aot, machine=183)]
    files.append(look_alike(scratch, "-Wl,-z,pack-relative-relocs"))
    for target in ("elf", "eh_frame", "probes", "gc_heap", "coreclr_file", "mono_file"):
        add(target, *files)
    add("elf", crafted.elf({".gnu_debugdata": lzma.compress(plain, preset=0)}))
    for platform in ("/usr/lib/x86_64-linux-gnu/libc.so.6", toolchain.native()):
        address, frames = crafted.sections_of(Path(platform).read_bytes())[".eh_frame"]
        add("eh_frame", crafted.elf({".eh_frame": (address, frames[:6000])}))
    tables = look_alike_tables(scratch)
    as_arm64 = tables[:18] + crafted.u16(183) + tables[20:]
    add("entry_points", tables, as_arm64, look_alike_tables(scratch, "-Wl,-z,pack-relative-relocs"))
    add("derived_rows", *files)
    for libc, machine in ((musl.LIBC, 62), (Path("/usr/aarch64-linux-gnu/lib/libc.so.6"), 183)):
        address, code = crafted.sections_of(libc.read_bytes())[".text"]
        for at in (0, len(code) // 8 * 4, len(code) - 4096):
            add("derived_rows", crafted.elf({".text": (address, code[at : at + 4096])}, machine))


def add_profiles():
    types = [*synthetic_profiles.CPU, "gc_triggers/count", "induced_gcs/count", "gc_pauses/count"]
    types += ["gc_pause/nanoseconds", "loh_objects/count", "loh_space/bytes"]
    made = (
        synthetic_profiles.MadeUp(types).comment("a note").burn(["Main()", "_ZN1a1bEv"], 5, pid=8)
    )
    made.add(["Main()", "Trim()"], gc_triggers=1, induced_gcs=1, reason="induced", generation="2")
    made.add(["Main()"], gc_pauses=2, gc_pause=4000, pause=2000, generation="0")
    made.add(
        ["Main()"], loh_objects=1, loh_space=10**5, bytes=10**5, type="int[]", estimated="true"
    )
    labelled = synthetic_profiles.MadeUp([*synthetic_profiles.CPU, "exceptions/count"])
    thrower = ("runtime: CORINFO_HELP_THROW", synthetic_profiles.RUNTIME)
    labelled.burn(["Main()", thrower], 5, endpoint="GET /", compiling="Pay()")
    labelled.burn(["Main()"], 5, at_call="true").burn(["Pay() [handler]"], 5)
    labelled.add(["Main()"], exceptions=3, type="Late", rethrown="true", endpoint="GET /")
    add("report", labelled.add(["Pay()"], exceptions=1, type="Late").plain())
    types = ["exceptions/count", "delay/nanoseconds", "inuse_space/bytes", "await_time/nanoseconds"]
    timed = synthetic_profiles.MadeUp([*synthetic_profiles.CPU, *types], seconds=1).timeline()
    timed.comment('# assemblies {"application":["Shop.dll"],"libraries":["A.dll"],"prefixes":[]}')
    place = ["Main()", ("Pay()", "Shop.dll", "Cart.cs", 9)]
    timed.burn(place, 50, time=3 * 10**8).add(place, inuse_space=50 << 20, type="byte[]")
    timed.add(place, exceptions=900, delay=10**10, deadlock=1, time=0)
    timed.add(place, await_time=10**10, wait="io", endpoint="GET /", time=10**8)
    timed.vitals(pool_starved_ns=10**9, throttled_periods=9, cpu_period_ns=10**8)
    for target in ("pprof", "report"):
        add(target, timed.plain())
    words = [
        0x1EB9F,
        24,
        0,
        52,
        52,
        1,
        0,
        17 << 24,
        0,
        0,
        0,
        18 << 24,
        0,
        0,
        19 << 24 | 1,
        8,
        0,
        0,
        0,
    ]
    add("btf", struct.pack(f"<{len(words)}I", *words) + b"\0")
    # A structure with an array of pointers, and a typedef of an enumeration.
    types = [1, 4 << 24 | 2, 24, 1, 2, 0, 1, 5, 128, 0, 3 << 24, 0, 3, 4, 2, 0, 2 << 24, 1]
    types += [1, 1 << 24, 4, 32, 1, 8 << 24, 6, 0, 6 << 24 | 1, 4, 1, 7]
    words = [0x1EB9F, 24, 0, 4 * len(types), 4 * len(types), 5, *types]
    add("btf", struct.pack(f"<{len(words)}I", *words) + b"\0pid\0")
    add("query", b"seconds=1&client=a&frames=pod%2Ctype&labels=none&max_samples=10&max_size=1M")
    add("report_texts", b"2026-01-31T12:03:05.25+02:00", b"-1m30s", "a\r\n\tb".encode("utf-16"))
    add("deps_json", toolchain.built("Shop").with_suffix(".deps.json").read_bytes())
    other = (
        synthetic_profiles.MadeUp(seconds=5).burn(["Main()", ("memcpy", "libc.so.6")], 9).plain()
    )
    add("pprof", made.plain(), other, gzip.compress(other))
    add("report", made.plain(), other, made.plain() + b"\n----\n" + other)


def add_messages():
    add("ipc", b"DOTNET_IPC_V1\0" + u16(28, 0x00FF, 0) + u64(7) + bytes(28))
    add("ipc", b"DOTNET_IPC_V1\0" + u16(24, 0xFFFF, 0) + u32(0x80131385))
    add("text", "Größe \u202e \U0001f600\x1b[0m".encode(), "a\U0001f600".encode("utf-16le"))
    load = crafted.jitdump_load(0x1000, 64, 1, b"A::B()")
    add("jitdump", crafted.JITDUMP_HEADER + load + crafted.jitdump_move(0x1000, 0x2000, 64, 2))
    mount = b"1 1 0:1 /a /sys/fs/cgroup rw - "
    add("procfs", b"0::/a/b\n" + mount + b"cgroup2 none rw\nnr_periods 9\nthrottled_usec 5\n")
    add("procfs", b"2:cpu,cpuacct:/a\n" + mount + b"cgroup none rw,cpu\nnr_throttled 1\n")
    add("procfs", b'[{"id":"1","names":["shop"],"metadata":"{}"}]')


def make_all(lab, majors):
    toolchain.fresh_directory(SEEDS)
    add_images(lab.directory)
    for major in majors:
        add_coreclr(lab, major)
    add_async(lab)
    add_awaits(lab)
    add_threading(lab)
    add_heap(lab)
    add_mono(lab)
    add_native_aot(lab)
    add_native(lab.directory)
    add_profiles()
    add_messages()
