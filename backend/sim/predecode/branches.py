"""Branches as micro-ops that park channels, and move the thread by JIP when none is left."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import accumulate

from backend.encode.encoder import instruction_offsets
from backend.isa.instruction import (
    BranchTarget,
    Code,
    Instruction,
    Label,
    instructions_of,
    label_positions,
)
from backend.isa.opcodes import CALL_OPCODES, Form, Opcode
from backend.isa.operands import Destination, Immediate, Source
from backend.sim.layout import ALL_CHANNELS
from backend.sim.predecode.micro_ops import LaneBuilder, MicroOp, MicroOps, NotSimulated
from backend.sim.predecode.operands import place_of
from backend.sim.predecode.state import FLAG_BYTES
from backend.sim.routines import OpAction

JOINS = (Opcode.ENDIF, Opcode.JOIN)  # these wake the channels that are parked at them


class CodeMap:
    """Positions, byte addresses and labels. The end of the code counts as a position."""

    def __init__(self, code: Code) -> None:
        self.instructions = instructions_of(code)
        self.addresses = instruction_offsets(code)
        self._labels = label_positions(code)
        self._positions = {address: position for position, address in enumerate(self.addresses)}
        self.landings = set(self._landings())

    def resolve(self, position: int, target: BranchTarget | None) -> int:
        if isinstance(target, Label):
            found = self._labels.get(target)
        elif target is None:
            raise NotSimulated("it lacks a target")
        else:
            is_absolute = self.instructions[position].opcode is Opcode.CALLA
            found = self._positions.get(target + (0 if is_absolute else self.addresses[position]))
        if found is None:
            raise NotSimulated("its target is not the start of an instruction")
        return found

    def parking_place(self, position: int) -> int | None:
        """Where the channels that a branch leaves behind wait for the thread."""
        branch = self.instructions[position]
        match branch.opcode:
            case Opcode.WHILE | Opcode.BRD | Opcode.CALL | Opcode.CALLA:
                return position + 1
            case Opcode.GOTO if branch.branch_control:
                return position + 1
            case Opcode.IF | Opcode.ELSE if not branch.branch_control:
                return self.resolve(position, branch.jip)
            case Opcode.BREAK:  # its UIP is the `while`
                return self.resolve(position, branch.uip) + 1
            case Opcode.GOTO | Opcode.ELSE | Opcode.CONT | Opcode.HALT | Opcode.BRC:
                return self.resolve(position, branch.uip)
        return None

    @cached_property
    def entries(self) -> set[int] | None:
        """The positions that a thread may reach by a branch. None if a register can tell."""
        found = {*self.landings, *self._labels.values()}
        for position, instruction in enumerate(self.instructions):
            if instruction.opcode.form is not Form.BRANCH:
                continue
            if instruction.opcode is Opcode.JMPI and instruction.sources:
                return None
            found.add(position + 1)
            for target in (instruction.jip, instruction.uip):
                with suppress(NotSimulated):
                    found.add(self.resolve(position, target))
        return found

    @cached_property
    def depths(self) -> list[int]:
        """For each instruction, how many branches may have lanes parked while it runs."""
        changes = [0] * (len(self.instructions) + 2)
        for position, branch in enumerate(self.instructions):
            if branch.opcode.form is not Form.BRANCH:
                continue
            with suppress(NotSimulated):
                if (end := self.parking_place(position)) is None:
                    continue
                start = position + 1
                if branch.opcode is Opcode.WHILE:
                    start = self.resolve(position, branch.jip)
                elif branch.opcode is Opcode.GOTO and branch.branch_control:
                    start = self.resolve(position, branch.uip)
                changes[start] += 1
                changes[max(start, end)] -= 1
        return list(accumulate(changes))

    def _landings(self) -> Iterator[int]:
        for position, instruction in enumerate(self.instructions):
            with suppress(NotSimulated):  # it is refused again if a thread gets there
                is_branch = instruction.opcode.form is Form.BRANCH
                if is_branch and (place := self.parking_place(position)) is not None:
                    yield place


def lower_branch(ops: MicroOps, instruction: Instruction, code: CodeMap) -> None:
    position = ops.context.position
    opcode = instruction.opcode
    if opcode in JOINS:
        has_target = instruction.jip not in (None, 0)
        jump = code.resolve(position, instruction.jip) if has_target else position + 1
        ops.add(OpAction.JOIN, jump=jump)
        return
    enabled = LaneBuilder(ops, instruction, 0, instruction.exec_size).enabled
    if opcode is Opcode.JMPI:
        from_itself = ops.context.layout.target.jumps_from_itself
        target = _target(ops, instruction, code, code.addresses[position + (not from_itself)])
        action = OpAction.JUMP if "jump" in target else OpAction.JUMP_BY_REGISTER
        ops.add(action, **enabled | target | {"lanes": 1, "unmasked": -1})
    elif opcode in CALL_OPCODES or opcode is Opcode.RET:
        _lower_subroutine(ops, instruction, code, enabled)
    else:
        _lower_divergent(ops, instruction, code, enabled)


def _lower_divergent(ops: MicroOps, branch: Instruction, code: CodeMap, enabled: MicroOp) -> None:
    position = ops.context.position
    if branch.sources:
        raise NotSimulated("a target in a register is not simulated for this branch")
    jip = code.resolve(position, branch.jip)
    park = code.parking_place(position)
    if park is None:
        raise NotSimulated("its branch control bit is not simulated")
    if branch.opcode in (Opcode.WHILE, Opcode.BRD):
        ops.add(OpAction.LOOP, jump=jip, park=park, **enabled)
    elif branch.opcode is Opcode.GOTO and branch.branch_control:
        ops.add(OpAction.LOOP, jump=code.resolve(position, branch.uip), park=park, **enabled)
        ops.add(OpAction.PARK, jump=jip, park=park, lanes=0)
    else:
        takes_passing = ops.context.layout.target.goto_takes_passing
        if branch.opcode is Opcode.IF or (branch.opcode is Opcode.GOTO and not takes_passing):
            enabled = enabled | {"inverted": ~enabled.get("inverted", 0)}
        is_nested = branch.opcode is not Opcode.ELSE and code.depths[position] > 0
        ops.add(OpAction.PARK, jump=jip, park=park, variant=is_nested, **enabled)


def _lower_subroutine(ops: MicroOps, branch: Instruction, code: CodeMap, enabled: MicroOp) -> None:
    position = ops.context.position
    if branch.exec_size == 1:  # one channel decides for the whole thread
        word = ops.temporary(FLAG_BYTES)
        ops.add(OpAction.ANY_ENABLED, dst=word, **enabled | {"unmasked": -1})
        enabled = {"predicate": word, "lanes": ALL_CHANNELS, "unmasked": -branch.no_mask}
    if branch.opcode is Opcode.RET:
        saved = _dwords(ops, branch.sources[0] if branch.sources else None, 2)
        ops.add(OpAction.RETURN, src0=saved, **enabled)
        return
    base = 0 if branch.opcode is Opcode.CALLA else code.addresses[position]
    fields = {"dst": _dwords(ops, branch.dst, 2), "src2": code.addresses[position + 1]}
    fields |= _target(ops, branch, code, base)
    ops.add(OpAction.CALL, park=position + 1, **fields, **enabled)


def _target(ops: MicroOps, branch: Instruction, code: CodeMap, base: int) -> MicroOp:
    """A target in a register counts bytes from `base`."""
    if branch.sources:
        return {"src0": _dwords(ops, branch.sources[0], 1), "src1": base}
    return {"jump": code.resolve(ops.context.position, branch.jip)}


def _dwords(ops: MicroOps, operand: Destination | Source | Immediate | None, count: int) -> int:
    if operand is None or isinstance(operand, Immediate):
        raise NotSimulated("its operands do not suit its opcode")
    start = operand.subregister * operand.type.size
    return place_of(ops.context, operand, start + 4 * count) + start
