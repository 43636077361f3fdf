"""How long instructions and messages take, in cycles. The scheduler and the estimate share it.

The figures are those that Mesa and Intel's compiler go by, and none was measured here.
docs/timing.md gives the source of each.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

from backend.isa.opcodes import Opcode
from backend.isa.types import Type

_USUAL_LANES = 16


class Work(Enum):
    """The kinds of arithmetic that may differ in the pipes that take them."""

    FLOAT = auto()
    INTEGER = auto()
    DOUBLE = auto()
    MATH = auto()
    MATRIX = auto()


class Cost(NamedTuple):
    """An instruction runs in passes of `pass_lanes` lanes."""

    busy: int  # for which each pass holds the pipe
    result: int  # from the start until the result can be read
    growth: int = 0  # of `result`, with each further pass


@dataclass(frozen=True, kw_only=True, eq=False)
class Latencies:
    # Arithmetic
    pipes: Mapping[Work, tuple[int, ...]]  # the one or two of an EU's pipes that take it
    pass_lanes: int
    packed_types: frozenset[Type]  # a pass takes twice the lanes of these
    half_rate_opcodes: frozenset[Opcode]
    plain: Cost
    dword_multiply: Cost
    qword: Cost
    double: Cost
    math: Cost
    slow_math: Cost  # pow and fdiv
    integer_division: Cost
    matrix: Cost  # each row is a pass
    gather_lane: int  # busy for each lane, where each has its own address in a0
    bank_conflict: int  # a pass, where src1 and src2 of three sources lie in one bank

    # Dependencies
    accumulator: int  # in place of a plain `result`
    flag: int  # likewise, and for a0
    branch: int  # if it is taken
    tracked_bytes: int  # of a register, which are ready or not as one
    writes_wait: bool  # for an earlier write to those bytes, as reads do

    # Messages, from their turn at the port until the reply
    cache: int
    main_memory: int
    local_memory: int
    sampler: int
    fence: int  # once the thread's stores are done
    barrier: int  # from the last thread's arrival

    def instructions_in(self, cycles: int) -> int:
        """How many plain SIMD16 instructions a thread can issue in that time."""
        return cycles * self.pass_lanes // (_USUAL_LANES * self.plain.busy)


GEN9 = Latencies(
    pipes={Work.FLOAT: (0, 1), Work.INTEGER: (0, 1), Work.DOUBLE: (0, 1), Work.MATH: (1,)},
    pass_lanes=8,
    packed_types=frozenset({Type.HF, Type.W, Type.UW}),
    half_rate_opcodes=frozenset({Opcode.LRP, Opcode.PLN}),
    plain=Cost(2, 8),
    dword_multiply=Cost(4, 12),
    qword=Cost(8, 12),
    double=Cost(8, 12),
    math=Cost(4, 16),
    slow_math=Cost(8, 24),
    integer_division=Cost(26, 28),
    matrix=Cost(1, 21, 1),
    gather_lane=2,
    bank_conflict=1,
    accumulator=4,
    flag=12,
    branch=8,
    tracked_bytes=32,
    writes_wait=True,
    cache=146,
    main_memory=400,
    local_memory=146,  # it is a part of the cache
    sampler=300,
    fence=35,
    barrier=90,
)
GEN11 = replace(
    GEN9,
    pipes={Work.FLOAT: (0, 1), Work.INTEGER: (0,), Work.MATH: (1,)},
    plain=Cost(2, 10),
    accumulator=6,
    flag=14,
    local_memory=28,
)
XE_LP = replace(
    GEN11,
    pipes={Work.FLOAT: (0,), Work.INTEGER: (0,), Work.MATH: (1,)},
    plain=Cost(1, 10, 1),
    dword_multiply=Cost(2, 10, 1),
    qword=Cost(2, 10, 1),
    math=Cost(4, 17, 4),
    gather_lane=1,
    bank_conflict=0,
    flag=16,
    branch=23,
    sampler=214,
    barrier=30,
)
XE_HPG = replace(
    XE_LP,
    pipes={Work.FLOAT: (0,), Work.INTEGER: (2,), Work.MATH: (1,), Work.MATRIX: (3,)},
    cache=200,
)
XE_LPG = replace(
    XE_HPG,
    pipes={**XE_HPG.pipes, Work.DOUBLE: (1,)},
    double=Cost(32, 54),
)
XE2 = replace(
    XE_HPG,
    pipes={**XE_HPG.pipes, Work.DOUBLE: (4,)},
    pass_lanes=16,
    double=Cost(16, 54),
    tracked_bytes=64,
)
