"""A run that several threads of the host share gives what a run on one thread gives."""

import threading

import numpy as np
import pytest

import gbetui
from backend.abi.launch import make_launch
from backend.base.errors import Error
from backend.encode.binaries import read_binary
from backend.isa.targets import GEN9
from backend.sim import parallel, run
from backend.sim.control import RunControl
from backend.sim.machine import Machine
from backend.sim.run import simulate
from benchmarks.workloads import KERNEL_NAMES, Workload

ITEMS, GROUP = 1 << 17, 64
THREADS = 3


@pytest.fixture(autouse=True)
def crews(monkeypatch):
    """The size of each crew that was called. Small runs are shared too, in small batches."""
    sizes = []

    def finish_together(machine, workers, control):
        sizes.append(workers)
        return parallel.finish_together(machine, workers, control)

    monkeypatch.setattr(run, "finish_together", finish_together)
    monkeypatch.setattr(parallel, "SHARE_INSTRUCTIONS", 100)
    monkeypatch.setattr(parallel, "BATCH_INSTRUCTIONS", 2000)
    monkeypatch.setenv(parallel.THREADS_VARIABLE, str(THREADS))
    return sizes


def source_of(parameters, body):
    extensions = "".join(
        f"#pragma OPENCL EXTENSION cl_khr_int64_{name}_atomics : enable\n"
        for name in ("base", "extended")
    )
    return f"{extensions}kernel void k({parameters}) {{ int i = get_global_id(0); {body} }}"


def launch(source, *arguments, sizes=(ITEMS, GROUP), **options):
    (kernel,) = read_binary(gbetui.compile(source).binary, "")
    checked = make_launch(kernel.executable.interface, *sizes, arguments, target=GEN9)
    return simulate(kernel.executable, checked, **options)


@pytest.mark.parametrize("name", KERNEL_NAMES)
def test_values_and_counts_are_those_of_one_thread(name, crews):
    workload = Workload(name, 1 << 13)
    alone, shared = workload.fresh_arguments(), workload.fresh_arguments()
    first = launch(workload.source, *alone, sizes=workload.launch.sizes, threads=1)
    assert not crews
    second = launch(workload.source, *shared, sizes=workload.launch.sizes)
    assert crews == [THREADS]
    for one, other in zip(alone, shared, strict=True):
        assert not isinstance(one, np.ndarray) or one.tobytes() == other.tobytes()
    # In these, an atomic decides who does the work, or who tries again.
    assert first == second or name in ("bfs_step", "deposit_charge")


@pytest.mark.parametrize(
    ("type", "dtype", "prefix"), [("uint", "u4", "atomic"), ("ulong", "u8", "atom")]
)
def test_no_atomic_is_lost(type, dtype, prefix, crews):
    body = f"""tickets[i] = {prefix}_inc(x); {prefix}_add(x + 1, ({type})i * i);
        {prefix}_max(x + 2, ({type})i); {prefix}_xor(x + 3, ({type})i * 2654435761u);"""
    x, tickets, ids = np.zeros(4, dtype), np.zeros(ITEMS, dtype), np.arange(ITEMS, dtype=dtype)
    launch(source_of(f"global {type} *x, global {type} *tickets", body), x, tickets)
    assert crews and (np.sort(tickets) == ids).all()
    hashes = np.bitwise_xor.reduce(ids * np.array(2654435761, dtype))
    assert x.tolist() == [ITEMS, (ids * ids).sum(dtype=dtype), ITEMS - 1, hashes]


def test_floats_add_up_by_compare_exchange(crews):
    body = """uint seen = *sum, old;
        do { old = seen; seen = atomic_cmpxchg(sum, old, as_uint(as_float(old) + 1)); }
        while (seen != old);"""
    total = np.zeros(1, np.float32)
    launch(source_of("volatile global uint *sum", body), total)
    assert crews and total[0] == ITEMS


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4"])
def test_a_group_leaves_its_neighbours_bytes_alone(dtype, crews):
    type = {"u1": "uchar", "u2": "ushort", "u4": "uint"}[dtype]
    body = """for (int round = 0; round < 200; round++)
        x[get_local_id(0) * get_num_groups(0) + get_group_id(0)] += 1;"""
    x = np.zeros(1 << 13, dtype)
    launch(source_of(f"volatile global {type} *x", body), x, sizes=(x.size, 128))
    assert crews and (x == 200).all()


def test_findings_keep_their_first_work_item_moment_and_count(crews):
    source = source_of(
        "global int *x, global int *y",
        "if (i % 1000 == 999 && i > 50000) y[i] = 1;\n x[i + 90000] = 2;",
    )
    outcomes = [
        launch(source, np.zeros(ITEMS, "i4"), np.zeros(4, "i4"), threads=threads)
        for threads in (1, THREADS)
    ]
    assert crews and outcomes[0] == outcomes[1]
    assert [each.work_item for each in outcomes[1].findings] == [(ITEMS - 90000,), (50999,)]


def test_the_error_is_that_of_the_first_group_that_fails(crews):
    body = """if (i == 70000) { for (int n = 0; n < 300000; n++) x[0] = n; early[0] = 1; }
        if (i > 70100) late[0] = 1;"""
    source = source_of("volatile global int *x, global int *early, global int *late", body)
    early, late = (np.frombuffer(bytes(8), "i4") for _ in range(2))
    with pytest.raises(Error, match="writes to early"):
        launch(source, np.zeros(2, "i4"), early, late)
    assert crews


def test_the_step_limit_ends_a_run_at_the_same_count(crews, monkeypatch):
    monkeypatch.setattr(parallel, "DEFAULT_STEP_LIMIT", 100_000)
    source = source_of("volatile global int *x", "while (i >= 70000 && !*x);")
    alone, shared = (
        launch(source, np.zeros(2, "i4"), step_limit=100_000, threads=n) for n in (1, THREADS)
    )
    assert crews and alone == shared and shared.ending == "step limit"


def test_a_group_may_wait_for_earlier_ones_that_take_longer_than_the_limit(crews, monkeypatch):
    monkeypatch.setattr(parallel, "DEFAULT_STEP_LIMIT", 1)
    monkeypatch.setattr(parallel, "BATCH_INSTRUCTIONS", 1 << 40)
    body = """while (atomic_or(turn, 0) != i);
        for (int n = 0; n < 50000; n++) turn[1] = n;
        atomic_inc(turn);"""
    turn = np.zeros(2, "i4")
    outcome = launch(
        source_of("volatile global int *turn", body), turn, sizes=(300, 1), step_limit=4_000_000
    )
    assert crews and (outcome.ending, turn[0]) == ("finished", 300)


def test_a_stop_ends_every_worker(crews):
    control, started = RunControl(), np.zeros(ITEMS // GROUP, "i4")

    def stop_once_all_spin():
        while started[1000:].sum() < THREADS:
            pass
        control.stop()

    before = threading.active_count()
    watcher = threading.Thread(target=stop_once_all_spin, daemon=True)
    watcher.start()
    source = source_of("volatile global int *x", "do x[get_group_id(0)] = 1; while (i >= 64000);")
    outcome = launch(source, started, control=control, step_limit=10**30)
    watcher.join()
    assert crews and outcome.ending == "stopped" and threading.active_count() <= before
    assert control.progress == 1000 / started.size


def test_progress_only_grows_and_ends_at_one(crews):
    class Recorder(RunControl):
        def report(self, share):
            shares.append(share)

    shares = []
    launch(source_of("global int *x", "x[i] = i;"), np.zeros(ITEMS, "i4"), control=Recorder())
    assert crews and shares == sorted(shares) and shares[-1] == 1


def test_a_workers_exception_reaches_the_caller(monkeypatch):
    start_batch = Machine.start_batch

    def fail_in_helpers(machine, groups):
        if threading.current_thread() is not caller:
            has_failed.set()
            raise MemoryError
        has_failed.wait()
        start_batch(machine, groups)

    caller, has_failed = threading.current_thread(), threading.Event()
    monkeypatch.setattr(Machine, "start_batch", fail_in_helpers)
    with pytest.raises(MemoryError):
        launch(source_of("global int *x", "x[i] = i;"), np.zeros(ITEMS, "i4"))


@pytest.mark.parametrize(
    ("body", "start", "options"),
    [
        ("", 0, {"check": True}),
        ("", 0, {"step_limit": 100_000}),
        ("", 1, {}),  # the host's atomics need alignment
        ('if (i % 1000 == 0) printf("%d ", i);', 0, {}),
    ],
)
def test_these_runs_stay_on_one_thread(body, start, options, crews):
    kernel = gbetui.compile(source_of("global int *x", f"x[i] = i; {body}"))["k"]
    result = kernel.run(4096, GROUP, np.zeros(5000, "i4")[start:], **options)
    assert not crews and result.output == "0 1000 2000 3000 4000 " * bool(body)


def test_the_user_chooses_how_many_threads(crews, monkeypatch):
    kernel, x = gbetui.compile(source_of("global int *x", "x[i] = i;"))["k"], np.zeros(4096, "i4")
    for text in ("1", "2"):
        monkeypatch.setenv("GBETUI_THREADS", text)
        kernel.run(x.size, GROUP, x)
    assert crews == [2]
    for text in ("0", "-1", "many"):
        monkeypatch.setenv("GBETUI_THREADS", text)
        with pytest.raises(Error, match="GBETUI_THREADS must be a whole number"):
            kernel.run(x.size, GROUP, x)
