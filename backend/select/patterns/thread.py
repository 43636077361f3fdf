"""Patterns that steer the whole thread: its start, branches, barriers and end."""

from dataclasses import replace
from typing import Any

from backend.base.provenance import Origin, derive
from backend.ir import opcodes as ir
from backend.ir.function import Function
from backend.ir.instruction import Sync
from backend.isa.instruction import Condition, Instruction, Label, Option
from backend.isa.messages import Kind, Message
from backend.isa.opcodes import Opcode
from backend.isa.operands import Destination, Register, RegisterFile, Source
from backend.isa.types import Type
from backend.select.control_flow import Item, Jump
from backend.select.dag import Node
from backend.select.patterns.memory import emit_send
from backend.select.selector import Guard, Patterns, Selector, immediate, null

THREAD = Patterns()

_CONTROL = Register(RegisterFile.CONTROL)
_NOTIFICATION = Register(RegisterFile.NOTIFICATION)
_FLUSH_ONLY_FLOATS = 0x440  # both are bits of cr0.0
_KEEP_ALL_DENORMALS = 0x4C0
_WHY = {
    "uniform_branch": "this jump parks no lane",
    "structured_branch": "lanes may part here, and the blocks nest",
    "unstructured_branch": "lanes that a goto parked wake here",
}
_WHY_LANDING = (
    "on Gen9 an else that is left with no lane can skip its endif, "
    "so else.b jumps to a nop just before the endif, as in Mesa's code"
)
_SWITCH = frozenset({Option.SWITCH})


def thread_opening(function: Function) -> Instruction:
    reason = "drivers differ in how they leave the denormal modes, so every kernel sets them"
    modes = _KEEP_ALL_DENORMALS if function.keeps_denormals else _FLUSH_ONLY_FLOATS
    return Instruction(
        Opcode.OR,
        1,
        Destination(_CONTROL, Type.UD),
        (Source(_CONTROL, Type.UD), immediate(modes, Type.UW)),
        no_mask=True,
        options=_SWITCH,
        origin=Origin("set_denormal_modes", location=function.location, reason=reason),
    )


def _planned(s: Selector, item: Item, guard: Guard | None = None) -> Instruction | Label:
    if isinstance(item, Label):
        return item
    branch = s.function.blocks[item.block].terminator
    if item.opcode is Opcode.NOP:
        origin = derive("land_before_endif", branch.origin, reason=_WHY_LANDING)
        return Instruction(Opcode.NOP, origin=origin)
    is_scalar = item.opcode is Opcode.JMPI
    kind = "unstructured" if item.opcode in (Opcode.GOTO, Opcode.JOIN) else "structured"
    rule = f"{'uniform' if is_scalar else kind}_branch"
    reason = item.reason or _WHY[rule]
    if item.opcode is Opcode.ELSE:
        reason += f"; land_before_endif: {_WHY_LANDING}"
    return Instruction(
        item.opcode,
        1 if is_scalar else s.simd,
        no_mask=is_scalar,
        jip=item.jip,
        uip=item.uip,
        branch_control=item.branch_control,
        origin=derive(rule, branch.origin, reason=reason),
        **(guard.fields() if guard else {}),
    )


def block_opening(s: Selector, block: int) -> list[Instruction | Label]:
    return [_planned(s, item) for item in s.plan.before[block]]


@THREAD.on(ir.Opcode.BRA)
def branch(s: Selector, node: Node) -> None:
    items = s.plan.after[s.block]
    tests = [item for item in items if isinstance(item, Jump) and item.taken_to is not None]
    if all(item.opcode is Opcode.JMPI for item in tests):
        s.lanes = 1
    condition = s.guard(node.sources[0]) if tests else None
    for item in items:
        guard = None
        if condition and isinstance(item, Jump) and item.taken_to is not None:
            is_true_target = item.taken_to == node.instruction.labels[0]
            guard = condition if is_true_target else condition.opposite()
        if isinstance(item, Jump) and item.opcode is Opcode.GOTO and not item.branch_control:
            # Like `if`, a forward goto sends away the lanes that fail its predicate.
            guard = guard.opposite() if guard else _never(s)
        s.code.append(_planned(s, item, guard))


def _never(s: Selector) -> Guard:
    flag = s.new_flag()
    anything = s.payload.header.source(Type.UD, 1)
    unequal = {"condition": Condition.NE, "flag": flag, "exec_size": s.simd}
    reason = "a forward goto takes the lanes that fail its predicate, so all must fail"
    s.emit(Opcode.CMP, null(Type.UD), anything, anything, **unequal, reason=reason)
    return Guard(flag)


def _whole_register(s: Selector) -> dict[str, Any]:
    return {"exec_size": s.new.register_dwords, "no_mask": True}


@THREAD.on(ir.Opcode.SYNC)
def synchronise(s: Selector, node: Node) -> None:
    header = s.payload.header
    whole = _whole_register(s)
    sync = node.instruction.sync or Sync(0)
    if Sync.GLOBAL_FENCE in sync:
        (reply,) = s.new.blocks(1, 4, s.new.register_dwords)
        emit_send(s, Message(Kind.FENCE, replies=True), reply, header, **whole)
        reason = "reading the fence's reply is what makes the thread wait for it"
        source = reply.source(Type.UD, s.new.register_dwords)
        s.emit(Opcode.MOV, null(Type.UD), source, **whole, reason=reason)
    if Sync.BARRIER in sync:
        (message,) = s.new.blocks(1, 4, s.new.register_dwords)
        barrier = header.moved(4 * s.target.barrier_id_dword).source(Type.UD, 1)
        mask = immediate(s.target.barrier_id_mask, Type.UD)
        s.emit(Opcode.AND, message.destination(Type.UD), barrier, mask, **whole)
        s.lanes = 1
        arrivals = Destination(_NOTIFICATION, Type.UD)
        s.emit(Opcode.MOV, arrivals, immediate(0, Type.UD), options=_SWITCH)
        emit_send(s, Message(Kind.BARRIER), None, message)
        s.emit(Opcode.WAIT, None, Source(_NOTIFICATION, Type.UD))


@THREAD.on(ir.Opcode.RET)
def end_thread(s: Selector, _: Node) -> None:
    """The last message must come from the top of the file: a new thread may be filling the rest."""
    message = s.payload.whole_register("end", s.target.grf_count - 1, pitch=4)
    header = replace(s.payload.header, pitch=4).source(Type.UD, s.new.register_dwords)
    whole = _whole_register(s)
    s.emit(Opcode.MOV, message.destination(Type.UD), header, **whole)
    options = frozenset({Option.END_OF_THREAD})
    emit_send(s, Message(Kind.END_OF_THREAD), None, message, options=options, **whole)
