"""Control flow. r10 holds each channel's number."""

import itertools
import random

import numpy as np
import pytest

from backend.base.errors import Error
from tests.sim.harness import Bare

CHANNELS = np.arange(32, dtype=np.int16)


def run(text, **options):
    return Bare(text, r10=CHANNELS, **options)


def below(limit, flag="f0.0"):
    return f"cmp (8) (lt){flag} null<1>:w r10.0<8;8,1>:w {limit}:w"


def add(amount):
    return f"add (8) r2.0<1>:w r2.0<8;8,1>:w {amount}:w"


class RandomProgram:
    """Nested ifs and loops as assembly, beside what each channel alone would compute in r2."""

    def __init__(self, seed, width):
        self.random, self.width, self.labels = random.Random(seed), width, itertools.count()
        self.statements = self._block(depth=3, in_loop=False)

    def _block(self, depth, in_loop):
        kinds = ["step"] * 2 + ["if", "loop"] * (depth > 0) + ["break", "cont"] * in_loop
        block = []
        for kind in self.random.choices(kinds, k=self.random.randint(1, 3)):
            bit = 1 << self.random.randrange(5)
            if kind == "if":
                block.append(
                    (kind, bit, self._block(depth - 1, in_loop), self._block(depth - 1, in_loop))
                )
            elif kind == "loop":
                block.append((kind, 20 + 2 * depth, self._block(depth - 1, True), None))
            else:
                block.append((kind, bit, None, None))
        return block

    def value(self, channel):
        self.x = channel
        self._evaluate(self.statements, channel)
        return self.x

    def _evaluate(self, block, channel):
        for kind, number, first, second in block:
            if kind == "step":
                self.x = (self.x * 3 + number) % 2**16
            elif kind == "if":
                if leaving := self._evaluate(first if self.x & number else second, channel):
                    return leaving
            elif kind == "loop":
                for _ in range(channel % 4 + 1):
                    if self._evaluate(first, channel) == "break":
                        break
            elif self.x & number:
                return kind
        return None

    def assembly(self):
        lines = self._lines(self.statements, "end", None)
        return "\n".join([f"mov ({self.width}) r2.0<1>:uw r10.0<8;8,1>:uw", *lines, "end:"])

    def _lines(self, block, block_end, loop):
        n, x = f"({self.width})", "r2.0<8;8,1>:uw"
        for kind, number, first, second in block:
            a, b, c = (f"L{next(self.labels)}" for _ in range(3))
            test = f"and {n} (ne)f0.0 null<1>:uw {x} {number}:uw"
            if kind == "step":
                yield from [f"mul {n} r2.0<1>:uw {x} 3:uw", f"add {n} r2.0<1>:uw {x} {number}:uw"]
            elif kind == "if":
                yield from [test, f"(f0.0) if {n} {b} {c}", *self._lines(first, a, loop)]
                yield from [f"{a}:", f"else {n} {c} {c}", f"{b}:", *self._lines(second, c, loop)]
                yield from [f"{c}:", f"endif {n} {block_end}"]
            elif kind == "loop":
                left = f"r{number}.0<8;8,1>:w"
                yield from [f"and {n} r{number}.0<1>:w r10.0<8;8,1>:w 3:w", f"{a}:"]
                yield f"add {n} (ge)f1.0 r{number}.0<1>:w {left} -1:w"
                yield from self._lines(first, b, (b, left))
                yield from [f"{b}:", f"(f1.0) while {n} {a}"]
            else:
                yield from [self._retest(loop), test, f"(f0.0) {kind} {n} {block_end} {loop[0]}"]
        if loop:
            yield self._retest(loop)

    def _retest(self, loop):
        """An inner loop may have changed the flag that this one's `while` reads."""
        return f"cmp ({self.width}) (ge)f1.0 null<1>:w {loop[1]} 0:w"


@pytest.mark.parametrize("width", [8, 16, 32])
def test_structured_code_gives_each_channel_its_own_result(width):
    for seed in range(60):
        program = RandomProgram(seed, width)
        result = run(program.assembly(), step_limit=10**6)
        assert result.list(2, "uw", width) == [program.value(n) for n in range(width)], seed
        assert not result.messages


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (  # forward, the channels that fail leave
            [below(3), "(f0.0) goto (8) over over", add(1), "over:", "join (8) end", add(10)],
            [11, 11, 11, 10, 10, 10, 10, 10],
        ),
        (["goto (8) over over", add(1), "over:", "join (8) end"], [1] * 8),
        (  # backward, those that pass
            [
                "again:",
                add(1),
                "cmp (8) (le)f0.0 null<1>:w r2.0<8;8,1>:w r10.0<8;8,1>:w",
                "(f0.0) goto.b (8) out again",
                "out:",
                "join (8) end",
                add(10),
            ],
            [11, 12, 13, 14, 15, 16, 17, 18],
        ),
        (  # with no channel left, even (W) code is skipped
            [
                below(0),
                "(f0.0) if (8) skip skip",
                f"(W) {add(1)}",
                "skip:",
                "endif (8) end",
                add(10),
            ],
            [10] * 8,
        ),
        ([below(1), "(f0.0) if (8) skip skip", f"(W) {add(1)}", "skip:", "endif (8) end"], [1] * 8),
        (  # a branch on some channels leaves the others running
            [below(1), "(f0.0) if (4) skip skip", add(1), "skip:", "endif (4) end"],
            [1, 0, 0, 0, 1, 1, 1, 1],
        ),
        ([below(1), "(f0.0) jmpi over", add(1), "over:", add(10)], [10] * 8),
        ([below(1), "(~f0.0) jmpi over", add(1), "over:", add(10)], [11] * 8),
        (["mov (1) r3.0<1>:d 16:w", "jmpi r3.0", add(1), add(10)], [10] * 8),
        (["jmpi 32", add(1), add(10)], [10] * 8),
        ([below(2), "(f0.0) halt (8) end end", add(1)], [0, 0, 1, 1, 1, 1, 1, 1]),
        ([below(2), "(f0.0) brc (8) over over", add(1), "over:", add(10)], [10, 10, *[11] * 6]),
        (
            [
                "again:",
                add(1),
                "cmp (8) (lt)f0.0 null<1>:w r2.0<8;8,1>:w r10.0<8;8,1>:w",
                "(f0.0) brd (8) again",
            ],
            [1, 1, 2, 3, 4, 5, 6, 7],
        ),
        (  # some channels call, and some of those return early
            [
                below(6),
                below(2, "f1.0"),
                "(f0.0) call (8) r3.0 outer",
                add(100),
                "jmpi end",
                "outer:",
                "(f1.0) ret (8) r3.0",
                "call (8) r4.0 inner",
                add(10),
                "ret (8) r3.0",
                "inner:",
                add(1),
                "ret (8) r4.0",
            ],
            [100, 100, 111, 111, 111, 111, 100, 100],
        ),
        (
            ["(W) call (1) r3.0 body", add(10), "jmpi end", "body:", add(1), "(W) ret (1) r3.0"],
            [11] * 8,
        ),
        (["calla (8) r3.0 48", add(10), "jmpi end", add(1), "ret (8) r3.0"], [11] * 8),
        (
            [
                below(3),
                "(f0.0) if (8) skip skip",
                "(W) mov (8) r2.0<1>:w ce<0;1,0>:uw",
                "skip:",
                "endif (8) end",
            ],
            [0b111] * 8,
        ),
    ],
)
def test_a_branch_moves_the_right_channels(lines, expected):
    result = run("\n".join([*lines, "end:"]))
    assert result.list(2, "w") == expected
    assert not result.messages


def test_a_wrong_jip_loses_the_channels_that_it_skips():
    lines = [below(3), "(f0.0) goto (8) first first", below(0), "(f0.0) goto (8) second second"]
    result = run(
        "\n".join(
            [*lines, "nop", "first:", "join (8) second", "second:", "join (8) end", add(1), "end:"]
        )
    )
    assert result.list(2, "w") == [1, 1, 1, 0, 0, 0, 0, 0]
    (finding,) = result.outcome.findings
    assert finding.rule == "lost-channels"
    assert "lane 3 is parked at byte 0x50" in finding.message


def test_a_return_to_nowhere_is_an_error():
    with pytest.raises(Error, match=r"`ret \(8\) r3.0` leads to an address where no instruction"):
        run("mov (1) r3.0<1>:d 4000:w\nret (8) r3.0")


def test_instructions_are_counted_as_the_thread_meets_them():
    lines = [
        "again:",
        add(1),
        "nop",
        "cmp (8) (lt)f0.0 null<1>:w r2.0<8;8,1>:w 5:w",
        "(f0.0) while (8) again",
    ]
    assert run("\n".join(lines)).outcome.instructions == 20
