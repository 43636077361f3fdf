"""Replace phis by copies, then merge the registers of each copy that can share one.

Each phi gets a carrier register of its own: every predecessor writes it last, and the phi's block
reads it first. No other path reads a carrier, so copies need no order and no edge needs splitting.
"""

import itertools
from dataclasses import replace

from backend.base.provenance import derive
from backend.ir.analysis.divergence import divergence_of
from backend.ir.analysis.flow import live_on_entry, predecessors
from backend.ir.function import Block, Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.values import Constant, Register, Value

Interference = dict[Register, set[Register]]

_CONFLICT = "one register would have to hold two values that are needed at once"


def leave_ssa(function: Function) -> Function:
    """Replaces phis by copies, and merges the registers of most.

    Needs ordered SSA with uniforms. Afterwards the function is in its final form: it has no phi,
    and a register may have several writers.
    """
    function, copies = _phis_to_copies(function)
    obstacles = {copy: _obstacle(function, copy) for copy in copies}
    merged = _coalesce(function, [copy for copy, obstacle in obstacles.items() if not obstacle])
    reasons = {
        copy.origin: f"a phi's copy, which stays because {obstacle or _CONFLICT}"
        for copy, obstacle in obstacles.items()
    }
    return _renamed(replace(function, copy_reasons=reasons), merged)


def _obstacle(function: Function, copy: Instruction) -> str:
    """What rules out one register for both sides, wherever they are live."""
    (source,) = copy.sources
    if not isinstance(source, Register):
        return "its source is a constant"
    if source in function.inputs:
        return "its source is part of the thread's payload"
    if (source in function.uniforms) != (copy.dst in function.uniforms):
        return "its source is uniform and the phi is not"
    return ""


def _phis_to_copies(function: Function) -> tuple[Function, list[Instruction]]:
    bodies = [list(block.instructions) for block in function.blocks]
    uniforms = set(function.uniforms)
    copies = []
    for block in function.blocks:
        for index, phi in enumerate(block.phis):
            carrier = function.new_register(phi.dst.family)
            if phi.dst in uniforms:
                uniforms.add(carrier)
            copies.append(replace(phi, opcode=Opcode.MOV, sources=(carrier,), labels=()))
            bodies[block.label][index] = copies[-1]
            for label, source in sorted(phi.incoming.items(), reverse=True):
                origin = derive("phi_copy", phi.origin, function.blocks[label].terminator.origin)
                copies.append(Instruction(Opcode.MOV, phi.type, (carrier,), (source,), origin))
                bodies[label].insert(-1, copies[-1])
    return replace(function.with_bodies(bodies), uniforms=frozenset(uniforms), is_ssa=False), copies


def _coalesce(function: Function, copies: list[Instruction]) -> dict[Register, Register]:
    """For each register that is merged, the one that stands for its group."""
    pairs = [(copy.dst, *copy.registers_read()) for copy in copies]
    groups = {register: [register] for register in itertools.chain(*pairs)}
    conflicts = _interference(function, set(groups))
    for pair in pairs:
        small, large = sorted((groups[register] for register in pair), key=len)
        if small is not large and conflicts[large[0]].isdisjoint(small):
            conflicts[large[0]] |= conflicts[small[0]]
            large += small
            groups.update(dict.fromkeys(small, large))
    return {register: group[0] for register, group in groups.items()}


def _interference(function: Function, registers: set[Register]) -> Interference:
    conflicts: Interference = {register: set() for register in registers}
    live_in = live_on_entry(function, registers)

    # A uniform write ignores the mask, so it also reaches the lanes that wait elsewhere.
    awaited: list[set[Register]] = [set() for _ in function.blocks]
    for target, since in divergence_of(function).waiting_since.items():
        if needed := live_in[target] & function.uniforms:
            for label in range(since, target):
                awaited[label] |= needed

    for block in function.blocks:
        live: set[Register] = set().union(*(live_in[label] for label in block.successors))
        equals = _equals_of_copies(block)
        for i in reversed(block.instructions):
            for dst in registers.intersection(i.dsts):
                others = live.difference(equals.get(i, ())).union(i.dsts)
                if dst in function.uniforms:
                    others |= awaited[block.label]
                for other in (others & registers) - {dst}:
                    conflicts[dst].add(other)
                    conflicts[other].add(dst)
            live.difference_update(i.dsts)
            live.update(registers.intersection(i.registers_read()))
    return conflicts


def _equals_of_copies(block: Block) -> dict[Instruction, set[Value]]:
    """For each copy, the registers that already hold what it writes."""
    equals: dict[Instruction, set[Value]] = {}
    holders: dict[Value, set[Value]] = {}
    for i in block.instructions:
        for dst in i.dsts:
            holders.pop(dst, set()).discard(dst)
        if i.opcode is Opcode.MOV:
            holders[i.dst] = holders.setdefault(i.sources[0], {i.sources[0]})
            equals[i] = set(holders[i.dst])
            holders[i.dst].add(i.dst)
    return equals


def _renamed(function: Function, merged: dict[Register, Register]) -> Function:
    """Without the copies that merging made needless, and numbered afresh for the reader."""
    numbers = itertools.count()
    names: dict[Register, Register] = {register: register for register in function.inputs}

    def name(register: Register) -> Register:
        register = merged.get(register, register)
        if register not in names:
            names[register] = Register(str(next(numbers)), register.family)
        return names[register]

    def renamed(i: Instruction) -> Instruction:
        sources = tuple(name(s) if isinstance(s, Register) else s for s in i.sources)
        return i.with_operands(tuple(map(name, i.dsts)), sources)

    result = function.with_bodies(map(renamed, block.instructions) for block in function.blocks)
    uniforms = frozenset(new for old, new in names.items() if old in function.uniforms)
    return replace(
        _without_idle_copies(replace(result, uniforms=uniforms)),
        register_numbers=numbers,
        before_merging=function,
        merged_names={register: name(register) for register in (*names, *merged)},
    )


def _without_idle_copies(function: Function) -> Function:
    """Drops each copy of a register to itself, or of a constant that the register holds already."""
    bodies: list[list[Instruction]] = []
    constants: dict[Register, Value] = {}
    for block, sources in zip(function.blocks, predecessors(function), strict=True):
        # Lanes that leave a loop wait while it runs on, and it may write a uniform register.
        follows = sources == [block.label - 1]
        if not follows or min(function.blocks[sources[0]].successors) < block.label:
            constants.clear()
        bodies.append([])
        for i in block.instructions:
            is_copy = i.opcode is Opcode.MOV
            if not (is_copy and i.sources[0] in (i.dst, constants.get(i.dst))):
                for dst in i.dsts:
                    constants.pop(dst, None)
                if is_copy and isinstance(i.sources[0], Constant):
                    constants[i.dst] = i.sources[0]
                bodies[-1].append(i)
    return function.with_bodies(bodies)
