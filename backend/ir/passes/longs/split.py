"""The pass that applies the rules of this folder, and gives each half of a phi its own."""

from dataclasses import replace

from backend.base.provenance import derive
from backend.ir.analysis.flow import innermost_loops, loops_left
from backend.ir.builder import Rewriter, Rules
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.passes.longs.addresses import with_one_carry_each
from backend.ir.passes.longs.arithmetic import (
    BY_HALVES,
    SHIFTS,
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


def split_longs(function: Function) -> Function:
    """Computes 64-bit integers from 32-bit halves, where the target lacks the operation.

    Needs ordered SSA with uniforms, past `lower_operations`. Afterwards the uniforms are up to
    date. On a target with no 64-bit integers, such a register only carries an address, an argument
    or an atomic's data between BITCASTs. One that has them may also add, shift and convert.
    """
    split = _to_split(function)
    if not split:
        return function
    rules = _rules_for(function, split)
    if not function.target.has_qwords:
        function = with_one_carry_each(function)
    function = Rewriter(_with_split_phis(function, split), rules).rewrite()
    function = replace(function, halves=_halves_of_joins(function))
    # Neighbouring addresses and extensions share halves, and a half may decide a branch.
    function = number_values(order_blocks(function))
    return find_uniforms(remove_dead_code(function))


def _to_split(function: Function) -> set[Instruction]:
    """What the target lacks, and what would otherwise need its sources joined."""
    split = {i for i in function.instructions() if must_split(function.target, i)}
    pending = [*split, *filter(is_join, function.instructions())]
    if not (function.target.has_qwords and pending):
        return split
    users = function.users()
    pairs = zip(function.blocks, innermost_loops(function), strict=True)
    depths = {i: len(loops_left(loop, target=-1)) for b, loop in pairs for i in b.instructions}
    while pending:
        writer = pending.pop()
        readers = users.get(writer.dst, ()) if writer.dst.family is Family.QWORD else ()
        for reader in readers:
            is_as_rare = (
                depths[reader] <= depths[writer]
            )  # one join before a loop serves all rounds
            if is_as_rare and follows_its_sources(reader) and reader not in split:
                split.add(reader)
                pending.append(reader)
    return split


def _rules_for(function: Function, split: set[Instruction]) -> Rules:
    whole = {i.origin for i in function.instructions() if follows_its_sources(i) and i not in split}
    keeping = Rules()

    @keeping.on(Opcode.ADD, Opcode.SUB, *SHIFTS)
    def keep_whole(b: Rewriter, i: Instruction) -> tuple[Value, ...] | None:
        return b.keep(i) if i.origin in whole else None

    return Rules(keeping, BY_HALVES, CONVERSIONS, ACROSS_LANES)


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
