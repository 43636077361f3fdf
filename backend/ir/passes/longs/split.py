"""The pass that applies the rules of this folder, and gives each half of a phi its own."""

from dataclasses import replace

from backend.base.provenance import derive
from backend.ir.builder import Rewriter, Rules
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.passes.longs.addresses import with_one_carry_each
from backend.ir.passes.longs.arithmetic import (
    BY_HALVES,
    SPLIT_LONGS,
    cause_of_basic_split,
    follows_its_sources,
    is_join,
    must_split,
)
from backend.ir.passes.longs.conversions import CONVERSIONS
from backend.ir.passes.longs.lanes import ACROSS_LANES
from backend.ir.passes.order_blocks import order_blocks
from backend.ir.passes.redundancy import number_values
from backend.ir.passes.simplify import remove_dead_code
from backend.ir.passes.uniforms import find_uniforms
from backend.ir.types import Family, Type
from backend.ir.values import Register, Value

_RULES = Rules(BY_HALVES, CONVERSIONS, ACROSS_LANES)


def split_longs(function: Function) -> Function:
    """Computes 64-bit integers from 32-bit halves, where the target lacks the operation.

    Needs ordered SSA with uniforms, past `lower_operations`. Afterwards the uniforms are up to
    date. On a target with no 64-bit integers, such a register only carries an address, an argument
    or an atomic's data between BITCASTs. One that has them may also add, shift and convert.
    """
    split = _to_split(function)
    if not split:
        return function
    if not function.target.has_qwords:
        function = with_one_carry_each(function)
    function = Rewriter(_with_split_phis(function, split), _RULES).rewrite()
    function = replace(function, halves=_halves_of_joins(function))
    # Neighbouring addresses and extensions share halves, and a half may decide a branch.
    function = number_values(order_blocks(function))
    return find_uniforms(remove_dead_code(function))


def _to_split(function: Function) -> set[Instruction]:
    """What the target lacks, and what would otherwise need its sources joined."""
    split = {i for i in function.instructions() if must_split(function.target, i)}
    if function.target.has_qwords:
        pending = [*split, *filter(is_join, function.instructions())]
        users = function.users() if pending else {}
        while pending:
            results = (dst for dst in pending.pop().dsts if dst.family is Family.QWORD)
            readers = {i for dst in results for i in users.get(dst, ()) if follows_its_sources(i)}
            pending += readers - split
            split |= readers
    return split


def _halves_of_joins(function: Function) -> dict[Register, tuple[Value, ...]]:
    return {i.dst: i.sources for i in function.instructions() if is_join(i)}


def _with_split_phis(function: Function, split: set[Instruction]) -> Function:
    """Each source is split at the end of its block, and the halves are joined after the phis."""
    phis: list[list[Instruction]] = [[] for _ in function.blocks]
    bodies = [block.body for block in function.blocks]
    for block in function.blocks:
        for phi in block.phis:
            if phi in split:
                phis[block.label] += _split_phi(function, phi, bodies, block.label)
            else:
                phis[block.label].append(phi)
    parts = zip(phis, bodies, function.blocks, strict=True)
    return function.with_bodies([*own, *body, block.terminator] for own, body, block in parts)


def _split_phi(
    function: Function, phi: Instruction, bodies: list[list[Instruction]], label: int
) -> list[Instruction]:
    reason = f"{cause_of_basic_split(function.target)}, so each half has its own phi"

    def new_halves() -> tuple[Register, ...]:
        return tuple(function.new_register(Family.DWORD) for _ in range(2))

    def made(
        opcode: Opcode, type: Type, dsts: tuple[Register, ...], *sources: Value
    ) -> Instruction:
        origin = derive(SPLIT_LONGS, phi.origin, reason=reason)
        return Instruction(opcode, type, dsts, sources, origin)

    incoming = [new_halves() for _ in phi.sources]
    for source_label, source, parts in zip(phi.labels, phi.sources, incoming, strict=True):
        split = made(Opcode.BITCAST, Type.INT32, parts, source)
        bodies[source_label].append(replace(split, source_type=Type.INT64))
    halves = new_halves()
    join = made(Opcode.BITCAST, Type.INT64, phi.dsts, *halves)
    bodies[label].insert(0, replace(join, source_type=Type.INT32))
    return [
        replace(made(Opcode.PHI, Type.INT32, (half,), *sources), labels=phi.labels)
        for half, sources in zip(halves, zip(*incoming, strict=True), strict=True)
    ]
