"""What the jobs of the Shop workload must give, on every runtime that runs it."""

import shutil

import toolchain

BURN = "Shop.Jobs.Burn(double)"
HEAVY = "Shop.Cpu.Heavy(int)"
LIGHT = "Shop.Cpu.Light(int, string)"
TRIM = "Shop.Memory.TrimCache(int)"
SWEEP = "Shop.Memory.Sweep(int)"
# A fixed amount, so that it is sampled however busy the machine is.
WORK, WORKER = "Work cpu 100", "Shop.Cpu.Fibonacci(int)"
ENTER = "Shop.Waits.Enter(System.Action)"
STORMS = {
    "exceptions": ("exceptions", 4),
    "loh": ("loh_objects", 1),
    "gc": ("induced_gcs", 1),
    "alloc": ("alloc_space", 40_000),
}
SHAPES = {
    "Shop.Shapes.Plain()",
    "Shop.Shapes.Identity<long>(long)",
    "Shop.Shapes.Identity<__Canon>(__Canon)",
    "Shop.Shapes.Identity<{0}>({0})".format(
        "System.Collections.Generic.KeyValuePair<__Canon, Shop.Money>"
    ),
    "Shop.Box<Shop.Money>.Put(System.Collections.Generic.List<Shop.Money>, int[,], ref Shop.Money)",
    "Shop.Box<byte>.Lid<__Canon>.Close<double?>(byte, __Canon, double?)",
    "Shop.Shapes.PayAsync() [async]",
    "Shop.Shapes.Items() [iterator]",
    "Shop.Shapes.Closures.Tax(int)",
    "Shop.Shapes.Closures() [lambda 1]",
    "Shop.Shapes.Funclets()",
    "Shop.Shapes.Compare(int*, int*)",
    "Shop.Program.Main(string[])",
}
FAULTS = {
    "Read": "NullReference",
    "ReadAfterCall": "NullReference",
    "Write": "NullReference",
    "CallVirtual": "NullReference",
    "CallInterface": "NullReference",
    "Copy": "NullReference",
    "Divide": "DivideByZero",
}

SINGLE = "PublishSingleFile=true"
CONTAINED = "SelfContained=true"
READY = "PublishReadyToRun=true"
COMPRESSED = "EnableCompressionInSingleFile=true"
DEPLOYMENTS = {
    "self-contained": [CONTAINED],
    "single-dependent": [SINGLE, "SelfContained=false", READY],
    "single": [SINGLE, CONTAINED, "DebugType=embedded"],
    "single-compressed": [SINGLE, CONTAINED, COMPRESSED, READY, "PublishReadyToRunComposite=false"],
    "single-composite": [SINGLE, CONTAINED, COMPRESSED, READY, "PublishReadyToRunComposite=true"],
    "single-6": [SINGLE, CONTAINED, "PublishFor=net6.0"],
    "single-compressed-8": [SINGLE, CONTAINED, COMPRESSED, "PublishFor=net8.0"],
    "single-11": [SINGLE, CONTAINED, *toolchain.for_runtime(11)],
}


def renamed_shop(lab):
    """A copy whose name no other process has."""
    program = lab.directory / f"Late{lab.directory.name[-8:]}.dll"
    for suffix in (".dll", ".runtimeconfig.json"):
        shutil.copy(toolchain.built("Shop").with_suffix(suffix), program.with_suffix(suffix))
    return program


def caller(sample):
    return sample.nearest("Shop.")


def assert_rethrows_are_counted(lab, app):
    app.do("Rethrow 1")
    capture = lab.record_job(app, "Rethrow 10", "-e", "exceptions", "--max-overhead", "none")
    rethrowers = ["Twice", "Named", "Dispatched", "Awaited", "AfterAnother"]
    expected = {"Fail": 70, "Bare": 20} | dict.fromkeys(rethrowers, 10)
    assert capture.profile.by("exceptions", lambda s: (caller(s), s.labels["type"])) == {
        ("Shop.Faults.TimeOut(int)", "System.TimeoutException"): 10,
        **{(f"Shop.Rethrows.{name}()", "Refusal"): n for name, n in expected.items()},
    }
    assert capture.profile.total("exceptions") == int(capture.answer)
    assert not capture.profile.comments


def named_share(profile):
    """Of the managed frames of all CPU samples."""
    managed = [
        (frame, s.values["samples"])
        for s in profile.samples
        for frame in s.frames
        if frame.is_managed
    ]
    assert managed
    return sum(count for frame, count in managed if frame.is_named) / sum(
        count for _, count in managed
    )


def record(lab, app, *jobs, options=(), **settings):
    with lab.recording("-p", app.pid, "-F", 999, "-e", "cpu", *options, **settings) as capture:
        capture.answers = [app.do(job) for job in jobs]
    return capture


def assert_shapes_are_named(capture):
    assert SHAPES - capture.profile.names() == set()
    assert named_share(capture.profile) >= 0.999


def own_methods(sample):
    """Shop's methods without their class and parameters, leaf first."""
    names = [name for name in sample.stack if name.startswith("Shop.")]
    return tuple(name.partition("(")[0].rpartition(".")[2] for name in names)


def assert_faults_are_charged(profile, count):
    """For the job `Fault COUNT`."""
    thrown = profile.by("exceptions", lambda s: (s.labels["type"], own_methods(s)[:4]))
    assert {key: total for key, total in thrown.items() if "Fault" in key[1]} == {
        (f"System.{type}Exception", (method, "Make", "MakeEach", "Fault")): count
        for method, type in FAULTS.items()
    }
    assert not profile.total("exceptions", lambda sample: "[truncated]" in sample.stack)


def assert_new_threads_are_whole(lab, app):
    """Before its first instruction, a thread is at its parent's place, with no caller."""
    profile = lab.record_job(app, "StartThreads 5000", "-e", "cpu", "-F", 4999).profile
    ends = profile.by("samples", lambda s: "ret_from_fork" in s.stack and s.stack[-1])
    ends.pop(False)
    assert ends.total() > 10
    assert len(ends) == 1 and "[truncated]" not in ends, ends
