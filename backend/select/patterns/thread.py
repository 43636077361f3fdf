"""Patterns that steer the whole thread: fences, barriers and its end."""

from dataclasses import replace
from typing import Any

from backend.ir import opcodes as ir
from backend.ir.instruction import Instruction, Space, Sync
from backend.isa.instruction import Option
from backend.isa.messages import LOCAL_MEMORY_INDEX, Kind, Message
from backend.isa.opcodes import Opcode, SyncFunction
from backend.isa.operands import NULL, Destination, Register, RegisterFile, Source
from backend.isa.types import Type
from backend.select.dag import Node
from backend.select.patterns.images import emit_image_fence, emit_typed_fence
from backend.select.selector import Patterns, Selector, immediate, null
from backend.select.sends import emit_send
from backend.select.slices import RegisterSlice

THREAD = Patterns()

_NOTIFICATION = Register(RegisterFile.NOTIFICATION)
_REPLY_DWORDS = 8  # that are read of a fence's reply
_BARRIER_DWORD = 2  # of the barrier's message; its high bytes count those who signal and who wait
_GLOBAL_FENCE = Message(Kind.FENCE, replies=True)
_LOCAL_FENCE = replace(_GLOBAL_FENCE, surface=LOCAL_MEMORY_INDEX)


def _whole_register(s: Selector) -> dict[str, Any]:
    return {"exec_size": s.new.register_dwords, "no_mask": True}


def _emit_fences(s: Selector, fences: list[Message], reason: str = "") -> None:
    """All are sent before the thread waits for any."""
    replies = [s.new.blocks(1, 4, s.new.register_dwords)[0] for _ in fences]
    lanes = 1 if s.target.has_load_store_cache else s.new.register_dwords
    for fence, reply in zip(fences, replies, strict=True):
        emit_send(s, fence, reply, s.payload.header, exec_size=lanes, no_mask=True, reason=reason)
    why = "reading the fence's reply is what makes the thread wait for it"
    for reply in replies:
        source = reply.source(Type.UD, _REPLY_DWORDS)
        s.emit(Opcode.MOV, null(Type.UD), source, exec_size=_REPLY_DWORDS, no_mask=True, reason=why)


def _barrier_message(s: Selector) -> RegisterSlice:
    target = s.target
    (message,) = s.new.blocks(1, 4, s.new.register_dwords)
    barrier = s.payload.header.moved(4 * target.barrier_id_dword)
    if target.barrier_flags is None:
        mask = immediate(target.barrier_id_mask, Type.UD)
        source = barrier.source(Type.UD, 1)
        s.emit(Opcode.AND, message.destination(Type.UD), source, mask, **_whole_register(s))
        return message
    fields = message.element(4 * _BARRIER_DWORD)
    flags = immediate(target.barrier_flags, Type.UD)
    s.emit(Opcode.MOV, fields.destination(Type.UD), flags, exec_size=1)
    counts = fields.moved(2).destination(Type.UB)
    threads = barrier.moved(3).source(Type.UB, 1)
    reason = "all threads of the group signal the barrier, and all wait for it"
    s.emit(Opcode.MOV, counts, threads, exec_size=2, no_mask=True, reason=reason)
    return message


def _emit_barrier(s: Selector) -> None:
    message = _barrier_message(s)
    s.lanes = 1
    if s.target.resets_notification:
        arrivals = Destination(_NOTIFICATION, Type.UD)
        s.emit(Opcode.MOV, arrivals, immediate(0, Type.UD), options=frozenset({Option.SWITCH}))
    emit_send(s, Message(Kind.BARRIER), None, message)
    if Opcode.WAIT in s.target.opcodes:
        s.emit(Opcode.WAIT, None, Source(_NOTIFICATION, Type.UD))
    else:
        number = immediate(0, Type.UD) if s.target.barrier_flags else Source(NULL, Type.UD)
        s.emit(Opcode.SYNC, None, number, subfunction=SyncFunction.BAR)


@THREAD.on(ir.Opcode.SYNC)
def synchronise(s: Selector, node: Node) -> None:
    sync = node.instruction.sync or Sync(0)
    fences = []
    if Sync.GLOBAL_FENCE in sync:
        fences.append(replace(_GLOBAL_FENCE, flushes=s.target.fence_flushes))
    if Sync.LOCAL_FENCE in sync and not s.target.orders_local_memory:
        fences.append(_LOCAL_FENCE)
    _emit_fences(s, fences)
    if Sync.IMAGE_FENCE in sync:
        emit_image_fence(s)
    if Sync.BARRIER in sync:
        _emit_barrier(s)


def _is_write(i: Instruction) -> bool:
    return i.opcode in ir.EFFECTS and i.opcode not in (*ir.TERMINATORS, ir.Opcode.SYNC)


def _last_fences(s: Selector) -> list[Message]:
    """One for each kind of memory that the kernel writes. The LSC's global fence covers both."""
    writes = filter(_is_write, s.function.instructions())
    kinds = {bool(i.access and i.access.space is Space.LOCAL) for i in writes}
    fences = [_LOCAL_FENCE if is_local else _GLOBAL_FENCE for is_local in sorted(kinds)]
    return fences[:1] if s.target.has_load_store_cache else fences


@THREAD.on(ir.Opcode.RET)
def end_thread(s: Selector, _: Node) -> None:
    """The last message must come from the top of the file: a new thread may be filling the rest."""
    target = s.target
    message = s.payload.whole_register("end", target.grf_count - 1, pitch=4)
    header = replace(s.payload.header, pitch=4).source(Type.UD, s.new.register_dwords)
    s.emit(Opcode.MOV, message.destination(Type.UD), header, **_whole_register(s))
    if target.needs_fence_before_end:
        reason = f"on {target.name} Intel's compiler lets no thread end while a write is pending"
        _emit_fences(s, _last_fences(s), reason)
        writes_images = any(i.opcode in ir.IMAGE_WRITES for i in s.function.instructions())
        if writes_images and target.has_load_store_cache:
            emit_typed_fence(s, reason)
    lanes = 1 if target.has_load_store_cache else s.new.register_dwords
    fields = {"exec_size": lanes, "no_mask": True, "options": frozenset({Option.END_OF_THREAD})}
    emit_send(s, Message(Kind.END_OF_THREAD), None, message, **fields)
