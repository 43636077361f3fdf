"""A session walks the very run that `run` makes, and going back restores every byte."""

import random
from functools import cache

import numpy as np
import pytest

import gbetui
from backend.sim.control import RunControl
from backend.sim.stepping import history
from tests.encode.ocloc import ZEBIN, compiled

SOURCE = """kernel void k(global int *o, global int *p, local int *t, int rounds) {
    int l = get_local_id(0), i = get_global_id(0), n = 0, a[8];
    for (int j = 0; j < 8; j++) a[(j + l) & 7] = j * l;
    for (int x = l; x > 1 && n < rounds; x = x & 1 ? 3 * x + 1 : x / 2)
        n++;
    t[l] = n + a[n & 7];
    barrier(CLK_LOCAL_MEM_FENCE);
    (l & 1 ? o : p)[i] = t[39 - l];
    atomic_add(p + 1, n);
    if (l == 3) printf("%d ", n);
    if (l == 39) o[i + 41] = n;
}"""
CODES = ["binary", "select", "ocloc"]


@cache
def our_kernel(source=SOURCE):
    return gbetui.compile(source)["k"]


def arguments(rounds=12):
    return np.zeros(80, np.int32), np.zeros(80, np.int32), gbetui.Local(160), np.int32(rounds)


@pytest.fixture(scope="module")
def intel_kernel(tmp_path_factory):
    path = tmp_path_factory.mktemp("intel") / "k.zebin"
    path.write_bytes(compiled(SOURCE, *ZEBIN))
    return gbetui.load(path)["k"]


@pytest.fixture(params=CODES)
def code(request):
    if request.param == "ocloc":
        return request.getfixturevalue("intel_kernel"), "binary"
    return our_kernel(), request.param


def start(rounds=12):
    return our_kernel().debug(80, 40, *arguments(rounds))


def bare(text, **registers):
    kernel = gbetui.compile(text, name="k.asm")["k"]
    return kernel.debug(registers={f"{name}:d": value for name, value in registers.items()})


def everything(session):
    """Each byte that a later instruction could read, and the findings."""
    machine = session._machine
    states = machine.states[:, : machine.program.layout.temporaries].tobytes()
    memories = [memory.data[:4096].tobytes() for memory in machine.memories]
    return session.moment, session.executed, states, memories, session.findings


def test_stepping_to_the_end_equals_a_whole_run(code):
    (kernel, stage), whole, stepped = code, arguments(), arguments()
    result = kernel.run(80, 40, *whole, stage=stage)
    session = kernel.debug(80, 40, *stepped, stage=stage)
    while not session.is_finished:
        if session.step().reason == "thread ended":
            session.go_to(session.moment + 1)
    assert [each.tolist() for each in stepped[:2]] == [each.tolist() for each in whole[:2]]
    assert (session.executed, session.output) == (result.instructions, result.output)
    assert session.findings == result.findings and len(result.findings) == 1


@pytest.mark.parametrize("seed", range(4))
def test_steps_forward_and_as_many_back_restore_every_byte(code, seed):
    (kernel, stage), chance = code, random.Random(seed)
    session = kernel.debug(80, 40, *arguments(), stage=stage)
    for _ in range(8):
        session.follow(chance.randrange(80))
        trail = [everything(session)]
        for _ in range(chance.randrange(1, 60)):
            if session.position is not None:
                session.step()
                session.effect()
                trail.append(everything(session))
        while len(trail) > 1:
            count = chance.randint(1, len(trail) - 1) if seed % 2 else 1
            session.step_back(count)
            del trail[-count:]
            assert everything(session) == trail[-1]
        session.step(chance.randrange(1, 150))


SCATTER = """kernel void k(global uint *o, global uint *again, int rounds) {
    uint h = get_global_id(0);
    for (int j = 0; j < rounds; j++) {
        h = h * 2654435761u + j;
        (j & 1 ? o : again)[h >> 15] += h;
    }
}"""


def test_any_moment_is_the_same_from_either_side_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(history, "MAX_BYTES", 1 << 20)
    monkeypatch.setattr(history, "MAX_CHECKPOINTS", 12)
    data, chance = np.zeros((1 << 17) + 99, np.uint32), random.Random(0)
    session = our_kernel(SCATTER).debug(128, 32, data[:-99], data[99:], 2000)
    seen, moments = {}, sorted(chance.sample(range(1, 300_000), 25))
    for moment in [*moments, *chance.sample(moments, len(moments))]:
        session.go_to(moment)
        state = everything(session), data.tobytes()
        assert session.moment == moment and seen.setdefault(moment, state) == state
        assert session._timeline.history.size <= 1 << 20
    assert session.resume_back().reason == "start" and not data.any()


def stops(session, move):
    found = []
    while move().reason in ("breakpoint", "watchpoint"):
        found.append((session.moment, session.work_item))
    return found


def test_both_directions_meet_the_same_stops(code):
    session = code[0].debug(80, 40, *arguments(), stage=code[1])
    session.break_at(len(session.instructions) - 1)
    session.watch("p[1]")
    forwards = [moment for moment, _ in stops(session, session.resume)]
    assert session.stop.reason == "finished" and len(forwards) >= 8
    assert [moment for moment, _ in stops(session, session.resume_back)] == forwards[::-1]
    assert (session.stop.reason, session.executed) == ("start", 0)


def test_lines_are_the_same_both_ways():
    session, trail = start(), []
    session.follow(20)
    session.step_line()
    while session.position is not None:
        trail.append((session.moment, session.line, session.thread.executed))
        session.step_line()
    lines = [line for _, line, _ in trail]
    assert lines.count(5) == 12 and {2, 3, 4, 6, 7, 8, 9, 10} <= {*lines}
    assert len({executed for *_, executed in trail}) == len(trail)
    for moment, *_ in reversed(trail):
        session.step_line_back()
        assert session.moment == moment


@pytest.mark.parametrize(
    ("options", "items"),
    [
        ({"line": 6}, [0, 16, 32, 40, 56, 72]),
        ({"line": 6, "work_item": 57}, [57]),
        ({"line": 6, "condition": "l == 27"}, [27, 67]),
        ({"line": 6, "condition": "a[0] == 39"}, [13, 39, 53, 79]),
        ({"line": 6, "condition": "l > 30", "work_item": 70}, []),
        ({"line": 6, "condition": "r1:uw == 18"}, [18, 58]),
        ({"line": 6, "condition": "p[1] != 0"}, [40, 56, 72]),
    ],
)
def test_a_condition_chooses_the_stops_in_both_directions(options, items):
    session = start()
    session.break_at(**options)
    session.break_at(line=6, condition="l < 0")  # one that fails hides no other
    forwards = stops(session, session.resume)
    assert [item // 8 for _, (item,) in forwards] == [item // 8 for item in items]
    assert "==" not in options.get("condition", "") or [i for _, (i,) in forwards] == items
    backwards = stops(session, session.resume_back)
    assert [moment for moment, _ in backwards] == [moment for moment, _ in forwards][::-1]


def test_a_breakpoint_on_all_of_a_lines_instructions_stops_each_thread_once():
    session = start()
    session.break_at(session.positions_of_line(6))
    assert len(stops(session, session.resume)) == 6


def test_a_barrier_runs_the_other_threads():
    in_order = gbetui.compile(SOURCE, without="schedule")["k"]  # so line 8 starts after the barrier
    session = in_order.debug(80, 40, *arguments())
    session.run_to(line=6)
    assert [each.state for each in session.threads] == ["running", "ready", "ready"]
    assert [each.executed for each in session.threads[1:]] == [0, 0]
    moment = session.moment
    session.switch_thread(2)
    assert (session.moment, session.position, session.thread.work_items[7:9]) == (
        moment,
        0,
        ((39,), None),
    )
    session.step()
    assert [each.state for each in session.threads] == ["at a barrier", "at a barrier", "running"]
    session.run_to(line=8)
    assert (session.memories["t"].data != np.uint32(0xDEADBEEF).view(np.int32)).all()


def test_who_wrote():
    session = start()
    session.resume()
    assert (session.who_wrote("o[45]").reason, session.work_item, session.line) == (
        "writer",
        (45,),
        8,
    )
    effect = session.effect()
    access = next(each for each in effect.accesses if each.channel == session.channel)
    assert (effect.direction, access.text, access.offset) == ("write", "o[45]", 180)
    assert session.read("o[45]") == 0 and session.output == "7 "
    assert (session.who_wrote("t[34]").reason, session.work_item, session.line) == (
        "writer",
        (74,),
        6,
    )
    before = everything(session)
    for place in ("o[44]", "r1", "t[34]"):
        assert session.who_wrote(place).reason == "no writer" and everything(session) == before


PROGRAM = """cmp (8) (lt)f0.0 null<1>:d r2.0<8;8,1>:d 3:w
(f0.0) if (8) OTHER DONE
    add (8) r4.0<1>:d r2.0<8;8,1>:d 100:w
else (8) DONE DONE
OTHER:
    mov (8) r4.0<2>:w r3.1<2;2,0>:w
DONE:
endif (8) END
END:
(~f0.0) mov (8) r5.0<1>:w 0x76543210:v
"""


def test_parked_lanes_and_operands():
    session = bare(PROGRAM, r2=range(8), r3=[n << 16 for n in range(8)])
    assert session.effect().flags_after["f0.0"] == 0b111 and session.thread.flags["f0.0"] == 0
    session.step(2)
    assert (session.thread.mask, session.thread.parked) == (0b111, {4: 0b11111000})
    dst, src0, src1 = session.effect().operands
    assert (dst.before.tolist(), dst.after.tolist()) == ([0] * 8, [100, 101, 102, 0, 0, 0, 0, 0])
    assert (src0.addresses, src1.before.tolist()) == (tuple(range(64, 96, 4)), [100] * 8)
    session.step()
    assert np.flatnonzero(session.thread.changed).tolist() == [128, 132, 136]
    session.step()
    assert (session.thread.mask, session.thread.parked) == (0b11111000, {5: 0b111})
    assert session.effect().operands[1].before.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    session.step(2)
    effect = session.effect()
    assert (effect.enabled, effect.operands[1].before.tolist()) == (0b11111000, [*range(8)])
    assert session.step().reason == "finished"


@pytest.mark.parametrize(
    ("place", "position", "channel"),
    [("r4.1:d", 2, 1), ("r4.10:w", 4, 5), ("f0.0", 0, 7), ("r5.4:w", 6, 4), ("r4.11:w", None, 0)],
)
def test_who_wrote_a_register_byte(place, position, channel):
    session = bare(PROGRAM, r2=range(8))
    session.resume()
    session.who_wrote(place)
    assert (session.position, session.channel) == (position, channel)


def test_an_edit_is_part_of_the_run():
    session = bare(PROGRAM, r2=range(8))
    session.step()
    session.write("f0.0", 0xF0)
    session.write("r2.6:d", [-1, -2])
    session.resume()
    edited = [0, 0, 0, 0, 104, 105, 99, 98]
    assert session.read("r4:d").tolist() == edited
    assert session.who_wrote("r2.7:d").message == "r2.7:d was edited here"
    session.step_back()
    assert session.read("r2:d").tolist() == [*range(8)]
    session.resume()
    assert session.read("r4:d").tolist() == edited
    session.restart()
    session.resume()
    assert session.read("r4:d").tolist() == [100, 101, 102, 0, 0, 0, 0, 0]


def test_a_range_runs_alone_and_again():
    session = bare(PROGRAM, r2=range(8))
    session.write("mask", 0b1010)
    session.run_range(2, 2)
    assert (session.position, session.read("r4:d").tolist()) == (3, [0, 101, 0, 103, 0, 0, 0, 0])
    for mask in (0b10, 0b100):
        session.write("mask", mask)
        assert session.run_range(6, 6).reason == "finished"
    assert session.read("r5:w")[:4].tolist() == [0, 1, 2, 0] and session.executed == 3
    session.step_back(2)
    assert not session.read("r5:w").any()


def test_virtual_registers_and_memory_can_be_edited():
    source = "kernel void k(global float *o, float f) { o[get_global_id(0)] *= f; }"
    data = np.ones(16, np.float32)
    session = our_kernel(source).debug(16, 16, data, 2.0, stage="select")
    assert session.read("%f")[0] == 2 and ("f", "float32") in [
        (x.name, x.dtype) for x in session.labels
    ]
    session.step()
    session.write("%f", 0.5)
    session.write("o[14]", "4,8")
    session.resume()
    assert data.tolist() == [0.5] * 14 + [2, 4]
    session.resume_back()
    assert data.tolist() == [1] * 16


SPIN = "AGAIN:\nadd (8) r2.0<1>:d r2.0<8;8,1>:d 1:w\n(W) jmpi AGAIN"


def test_a_long_move_can_be_stopped():
    class Impatient(RunControl):
        def report(self, share):
            self.stop()

    session = bare(SPIN)
    assert session.resume(control=Impatient()).reason == "stopped"
    count = session.executed
    assert session.read("r2:d")[0] == (count + 1) // 2
    assert session.step_back(2).reason == "step" and session.executed == count - 2


def test_the_step_limit_and_an_error_are_places_to_go_back_from():
    session = gbetui.compile(SPIN, name="k.asm")["k"].debug(step_limit=1001)
    assert (session.resume().reason, session.executed) == ("step limit", 1001)
    assert (session.step_back().reason, session.executed) == ("step", 1000)
    session = bare("mov (8) r2.0<1>:d 1:w\nmov (1) r3.0<1>:ud tm0.0<0;1,0>:ud")
    for move in (session.resume, session.step):
        assert (move().reason, session.position, session.thread.executed) == ("error", 1, 1)
    assert "tm0" in session.stop.message and session.effect().operands[0].after is None
    assert session.step_back().reason == "step" and not session.read("r2").any()


def test_counts_and_shares():
    kernel = gbetui.compile(PROGRAM, name="k.asm")["k"]
    profile = kernel.run(registers={"r2:d": range(8)}, profile=True).profile
    assert profile.shares.tolist() == [1, 1, 3 / 8, 3 / 8, 5 / 8, 1, 1]
    result = our_kernel().run(80, 40, *arguments(), profile=True)
    assert result.profile.counts.sum() == result.instructions
    assert result.profile.counts[-1] == 6 and result.profile.shares[-1] == 40 / 48


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda s: s.follow(80), "ids run from 0 to 79"),
        (lambda s: s.follow((1, 2)), "no work-item"),
        (lambda s: s.switch_thread(3), "threads are 0 to 2"),
        (lambda s: s.step(0), "from 1 up"),
        (lambda s: s.break_at(line=99), "line 99"),
        (lambda s: s.break_at(-1), "a position is from 0"),
        (lambda s: s.break_at(), "either"),
        (lambda s: s.break_at(line=6, condition="l = 3"), "write a condition as"),
        (lambda s: s.break_at(line=6, condition="l == 1x"), "not a number"),
        (lambda s: s.break_at(line=6, condition="q == 3"), "no 'q'"),
        (lambda s: s.watch("o[80]"), "80 elements"),
        (lambda s: s.watch("r128"), "no 'r128'"),
        (lambda s: s.read("r3.8:f"), "8 elements"),
        (lambda s: s.read("o[3].2:w"), "2 elements"),
        (lambda s: s.read("r3:z"), "no type :z"),
        (lambda s: s.write("r3:ub", 256), "256"),
        (lambda s: s.write("o[79]", [1, 2]), "room for 4 bytes"),
        (lambda s: s.write("mask", 1 << 16), "only the lanes 0xFFFF"),
    ],
)
def test_misuse_is_named_and_changes_nothing(misuse, message):
    session = start()
    before = everything(session)
    with pytest.raises(gbetui.Error, match=message):
        misuse(session)
    assert everything(session) == before
