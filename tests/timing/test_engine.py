"""Small listings whose cycles can be worked out from the table of latencies."""

import numpy as np
import pytest

from backend.isa.instruction import instructions_of
from backend.isa.parser import parse_assembly
from backend.isa.targets import GEN9, GEN11, XE_HPG, XE_LP
from backend.timing.activity import ThreadTrace
from backend.timing.replay import replay, timeline_of
from backend.timing.results import State
from backend.timing.timings import timings_of

LOAD = "send (16) r20 r10 0xC 0x04205E00"
XE_LOAD = "send.dc1 (16) r20 r10 null 0x0 0x04205E00"
BARRIER = "(W) send (1) null r8 0x3 0x02000004\n(W) wait n0.0<0;1,0>:ud"


def add(dst, source, type="f", options="", size=16, opcode="add"):
    operand = f"r{source}.0<4;4,1>:{type}"
    return f"{opcode} ({size}) r{dst}.0<1>:{type} {operand} {operand} {options}"


def replayed(lines, target=GEN9, paths=None, groups=1):
    code = instructions_of(parse_assembly("\n".join(lines), "test", target))
    timings = timings_of(code, range(len(code)), target)
    group = [
        ThreadTrace(np.int32(path), np.bincount(path, minlength=len(code)))
        for path in paths or [range(len(code))]
    ]
    return replay(timings, timings.rows, [group], groups, groups)


def starts(lines, target=GEN9):
    return replayed(lines, target).issues["start"].tolist()


@pytest.mark.parametrize(
    ("lines", "second"),
    [
        ([add(10, 2), add(12, 2)], 4),  # only the pipe
        ([add(10, 2), add(12, 10)], 8),  # a result
        ([add(10, 2, size=1), add(10, 2, size=1)], 8),  # a write to the same register
        ([add(10, 2, "hf"), add(12, 2)], 2),
        ([add(10, 2, "df", size=8), add(12, 2)], 8),
        ([add(10, 2, "d", opcode="mul"), add(12, 2)], 8),
        (["math.sin (16) r10.0<1>:f r2.0<8;8,1>:f", add(12, 10)], 16),
        (["cmp (16) (lt)f0.0 null<1>:f r2.0<8;8,1>:f 0:f", "(f0.0) " + add(12, 2)], 12),
        (["cmp (16) (lt)f0.0 null<1>:f r2.0<8;8,1>:f 0:f", "(f0.1) " + add(12, 2)], 4),
        (["mov (8) acc0.0<1>:f r2.0<8;8,1>:f", add(12, 2, size=8, opcode="mac")], 4),
        (["mad (16) r10.0<1>:f r2.0<2;1>:f r4.0<2;1>:f r6.0<1>:f", add(12, 2)], 6),  # one bank
        (["mad (16) r10.0<1>:f r2.0<2;1>:f r4.0<2;1>:f r7.0<1>:f", add(12, 2)], 4),
        ([LOAD, add(12, 2)], 4),
        ([LOAD, add(12, 21, size=8)], 146),
    ],
)
def test_what_gen9_waits_for(lines, second):
    assert starts(lines) == [0, second]


@pytest.mark.parametrize(
    ("target", "lines", "last"),
    [
        (XE_LP, [add(10, 2, options="{@1}"), add(12, 10)], 2),  # nothing says to wait
        (XE_LP, [add(10, 2), add(12, 2, options="{@1}")], 11),
        (XE_LP, [add(10, 2), add(12, 2), add(14, 10, options="{@2}")], 11),
        (XE_LP, [XE_LOAD + " {$3}", add(12, 20, options="{$3.dst}")], 146),
        (XE_LP, [XE_LOAD + " {$3}", add(10, 2, options="{$3.src}")], 2),
        (XE_LP, [XE_LOAD + " {$3}", "sync.allwr null"], 146),
        (XE_HPG, [add(10, 2), add(12, 2, "d"), add(14, 10, options="{F@1}")], 11),
        (XE_HPG, [add(10, 2), add(12, 2, "d"), add(14, 10, options="{A@1}")], 13),
        (XE_LP, [add(10, 2), add(12, 10)], 11),  # code from before the scoreboard's pass
    ],
)
def test_xe_waits_for_what_its_annotations_name(target, lines, last):
    assert starts(lines, target)[-1] == last


@pytest.mark.parametrize(
    ("target", "type", "lanes_a_cycle"),
    [(GEN9, "f", 8), (GEN9, "d", 8), (GEN11, "f", 8), (GEN11, "d", 4), (XE_LP, "d", 8)],
)
def test_threads_fill_the_pipes(target, type, lanes_a_cycle):
    """The rates are those of Intel's optimisation guides."""
    eus = 16 if target is XE_LP else 8
    cycles = replayed([add(10, 10, type)] * 100, target, groups=7 * eus).cycles
    assert 7 * 100 * 16 / cycles == pytest.approx(lanes_a_cycle, rel=0.05)


def test_other_threads_hide_a_load():
    lines = [LOAD, add(10, 20)] * 10
    assert replayed(lines, groups=56).cycles < 1.05 * replayed(lines).cycles


def test_a_barrier_waits_for_the_slowest_thread():
    paths = [[1, 2, 3], [0] * 50 + [1, 2, 3]]
    issues = replayed([add(10, 10), BARRIER, add(12, 2)], paths=paths).issues
    arrival = 49 * 8 + 4
    assert issues["start"].tolist()[:2] == [0, arrival + GEN9.latencies.barrier]


def test_a_thread_that_skips_the_barrier_does_not_hang_the_model():
    paths = [[1, 2, 1, 1, 2, 3], [0] * 5, [2, 3]]
    assert replayed([add(10, 10), BARRIER, add(12, 2)], paths=paths).executions.sum() == 13


def test_the_timeline_names_the_cause_of_a_stall():
    timeline = timeline_of(replayed([LOAD, add(12, 2), add(14, 20)]).issues, 7)
    assert timeline.rows[0] == (
        (0, 4, State.ISSUING, 0, 0),
        (4, 8, State.ISSUING, 1, 1),
        (8, 146, State.MEMORY, 2, 0),
        (146, 150, State.ISSUING, 2, 2),
    )
    assert timeline.cycles == 150 and not any(timeline.rows[1:])
