"""Patterns in which lanes read each other's values, through regions or through `a0`."""

import math
from dataclasses import replace
from typing import Any

from backend.ir import opcodes as ir
from backend.ir.values import Constant, constant
from backend.isa.instruction import Condition
from backend.isa.opcodes import Opcode
from backend.isa.operands import (
    SCALAR,
    Destination,
    Immediate,
    Indirect,
    Region,
    Register,
    RegisterFile,
    Source,
)
from backend.isa.regions import DST_STRIDES, WIDTHS
from backend.isa.types import Type
from backend.select.dag import Node
from backend.select.selector import Patterns, Selector, gen_type, immediate
from backend.select.slices import RegisterSlice

LANES = Patterns()

_ADDRESSES = Destination(Register(RegisterFile.ADDRESS), Type.UW)
_ONE_ADDRESS_EACH = Region(None, 1, 0)
_MAX_DST_PITCH = 16  # bytes
_WHY_BY_BLOCK = (
    "Mesa says that the hardware cannot write 64-bit elements with stride 4, "
    "so each block of four takes an instruction of its own"
)
_CONDITIONS = {"MIN": Condition.LT, "MAX": Condition.GE}


@LANES.on(ir.Opcode.SIMD_SHUFFLE)
def broadcast(s: Selector, node: Node) -> str | None:
    """A scalar region gives one lane's element to all."""
    value, lane = node.sources
    if isinstance(value.value, Constant) or s.slices.lanes(value.value) == 1:
        s.emit(Opcode.MOV, s.result(Type.UD), s.only_operand(value, Type.UD))
    elif isinstance(lane.value, Constant):
        slice = s.slice_of(value)
        element = slice.moved(lane.value.bits % s.simd * slice.pitch).source(Type.UD, 1)
        s.emit(Opcode.MOV, s.result(Type.UD), element)
    else:
        return "the lane is not a constant"
    return None


@LANES.on(ir.Opcode.SIMD_SHUFFLE)
def shuffle_indirectly(s: Selector, node: Node) -> None:
    """Each lane puts in its word of a0 where its source lies. Allocation adds the base to that."""
    value, lane = node.sources
    slice = s.slice_of(value)
    words = s.temporary(Type.UW)
    dst = words.destination(Type.UW)
    source = words.source(Type.UW, s.lanes)
    every_lane: dict[str, Any] = {}
    if s.target.reads_idle_addresses and s.lanes > 1:
        every_lane = {"no_mask": True, "reason": "lanes that are off need valid addresses too"}
    last = immediate(s.simd - 1, Type.UW)
    s.emit(Opcode.AND, dst, s.register(lane, Type.UW), last, **every_lane)
    s.emit(Opcode.SHL, dst, source, immediate(slice.pitch.bit_length() - 1, Type.UW), **every_lane)
    result = s.slices[node.instruction.dst]
    is_own_source = result.register is slice.register
    gathered = s.temporary(Type.UD) if is_own_source else result
    lanes = min(s.lanes, s.target.address_words)
    region = _ONE_ADDRESS_EACH if lanes > 1 else SCALAR
    elements = Source(Indirect(0, base=slice.register), Type.UD, region=region)
    for first in range(0, s.lanes, lanes):
        channels = {"exec_size": lanes, "channel_offset": first}
        offsets = words.from_lane(first).source(Type.UW, lanes)
        start = immediate(slice.offset, Type.UW)
        s.emit(Opcode.ADD, _ADDRESSES, offsets, start, **channels, **every_lane)
        s.emit(Opcode.MOV, gathered.from_lane(first).destination(Type.UD), elements, **channels)
    if is_own_source:
        s.emit(Opcode.MOV, s.result(Type.UD), gathered.source(Type.UD, s.lanes))


class _LaneVector:
    """A temporary with an element for each lane, worked on with no regard to the mask."""

    def __init__(self, s: Selector, node: Node) -> None:
        self._s = s
        self.type = gen_type(node.instruction.type)
        self._operation = node.instruction.opcode.name.rpartition("_")[2]
        self._identity = Immediate(_identity(self._operation, node).bits, self.type)
        self.slice = self._filled()
        lanes = s.lanes
        s.lanes = s.simd
        # Only this move obeys the mask, so lanes that are off keep the identity.
        s.emit(Opcode.MOV, self._dst(self.slice, 0), s.only_operand(node.sources[0], self.type))
        s.lanes = lanes

    def _filled(self) -> RegisterSlice:
        s = self._s
        slice = s.new.shaped(self.type.size, s.simd)
        s.emit(Opcode.MOV, self._dst(slice, 0), self._identity, exec_size=s.simd, no_mask=True)
        return slice

    def _dst(self, slice: RegisterSlice, first: int, stride: int = 1) -> Destination:
        return Destination(slice.register, self.type, first, stride)

    def _source(self, first: int, stride: int, count: int) -> Source:
        region = Region(stride, 1, 0) if count > 1 else SCALAR
        return Source(self.slice.register, self.type, first, region)

    def _fits(self, first: int, stride: int, count: int) -> bool:
        """An operand may touch two registers."""
        ends = (first * self.type.size, (first + (count - 1) * stride) * self.type.size)
        return ends[1] // self._s.target.grf_bytes - ends[0] // self._s.target.grf_bytes < 2

    def combine(
        self, count: int, first: int, stride: int, other: int, other_stride: int, reason: str = ""
    ) -> None:
        """Combines `count` elements from `other` on into as many from `first` on."""
        if not (self._fits(first, stride, count) and self._fits(other, other_stride, count)):
            half = count // 2
            self.combine(half, first, stride, other, other_stride)
            self.combine(
                half, first + half * stride, stride, other + half * other_stride, other_stride
            )
            return
        fields: dict[str, Any] = {"exec_size": count, "no_mask": True, "reason": reason}
        if self._operation in _CONDITIONS:
            fields |= {"condition": _CONDITIONS[self._operation], "flag": self._s.new_flag()}
        sources = self._source(other, other_stride, count), self._source(first, stride, count)
        opcode = Opcode.SEL if "condition" in fields else Opcode.ADD
        self._s.emit(opcode, self._dst(self.slice, first, stride), *sources, **fields)

    def shift_up(self) -> None:
        """Moves all up by one element, in aligned pieces that each read one register."""
        shifted = self._filled()
        first = 1
        while first < self._s.simd:
            count = first % (self._s.target.grf_bytes // self.type.size) or 1
            source = self._source(first - 1, 1, count)
            self._s.emit(
                Opcode.MOV, self._dst(shifted, first), source, exec_size=count, no_mask=True
            )
            first += count
        self.slice = shifted


def _identity(operation: str, node: Node) -> Constant:
    type = node.instruction.type
    if operation == "ADD":
        return constant(0, type)
    if type.is_float:
        return constant(math.inf if operation == "MIN" else -math.inf, type)
    largest = (1 << type.family - type.is_signed) - 1
    return constant(largest if operation == "MIN" else largest + 1, type)  # the second wraps


@LANES.on(*ir.REDUCTIONS)
def reduce_by_halves(s: Selector, node: Node) -> None:
    row = _LaneVector(s, node)
    count = s.simd
    while count := count // 2:
        row.combine(count, 0, 1, count, 1)
    s.emit(Opcode.MOV, s.result(row.type), replace(row.slice, pitch=0).source(row.type, 1))


@LANES.on(*ir.SCANS | ir.PRESCANS)
def scan_by_doubling(s: Selector, node: Node) -> None:
    """In blocks of 2, 4, 8 and so on, the upper half takes in the lower half's last element."""
    row = _LaneVector(s, node)
    if node.instruction.opcode in ir.PRESCANS:
        row.shift_up()
    for half in (width for width in WIDTHS if width < s.simd):
        block = 2 * half
        if block <= max(DST_STRIDES) and block * row.type.size <= _MAX_DST_PITCH:
            for element in range(half, block):  # a stride reaches it in all blocks at once
                row.combine(s.simd // block, element, block, half - 1, block)
            continue
        reason = _WHY_BY_BLOCK if block in DST_STRIDES else ""
        for first in range(half, s.simd, block):
            row.combine(half, first, 1, first - 1, 0, reason)
    s.emit(Opcode.MOV, s.result(row.type), row.slice.source(row.type, s.lanes))
