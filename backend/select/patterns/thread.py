"""Patterns that steer the whole thread: its start, branches, barriers and end."""

from dataclasses import replace
from typing import Any

from backend.base.provenance import Origin
from backend.ir import opcodes as ir
from backend.ir.function import Function
from backend.ir.instruction import Sync
from backend.isa.instruction import Instruction, Option
from backend.isa.messages import Kind, Message
from backend.isa.opcodes import Opcode
from backend.isa.operands import Destination, Register, RegisterFile, Source
from backend.isa.types import Type
from backend.select.dag import Node
from backend.select.patterns.memory import emit_send
from backend.select.selector import Patterns, Selector, immediate, null

THREAD = Patterns()

_CONTROL = Register(RegisterFile.CONTROL)
_NOTIFICATION = Register(RegisterFile.NOTIFICATION)
_FLUSH_ONLY_FLOATS = 0x440  # both are bits of cr0.0
_KEEP_ALL_DENORMALS = 0x4C0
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
