"""Where each GBE IR register lives among the virtual registers, and in what shape."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from backend.ir import types as ir_types
from backend.ir.analysis.flow import Loop, innermost_loops
from backend.ir.function import Block, Function
from backend.ir.instruction import Access, Instruction
from backend.ir.opcodes import BINARY, LOGIC, MEDIA_BLOCKS, Opcode
from backend.ir.passes.identities import resizes
from backend.ir.types import Family
from backend.ir.values import Constant, Register, Value
from backend.isa.image_messages import TYPED_LANES
from backend.isa.messages import BLOCK_OFFSET_DWORD, Kind
from backend.isa.operands import PACKED_ROWS, Destination, Source, VirtualRegister
from backend.isa.regions import TERNARY_DST_BYTES, strided_region
from backend.isa.targets import Target
from backend.isa.types import Type

SLOT_BYTES = 4  # a message gives each lane a dword, however few of its bytes it uses

_WITH_REPLIES = (Opcode.LOAD, Opcode.ATOMIC, Opcode.SAMPLE, Opcode.TEXEL_LOAD)
_WRITING_WITH_STRIDES = LOGIC | {Opcode.ADD, Opcode.SUB, Opcode.SHL, Opcode.SHR, Opcode.ASR}


@dataclass(frozen=True, slots=True)
class RegisterSlice:
    """Where a value lies in a virtual register.

    Every region is derived from a slice, so a vector cannot be taken for a scalar by accident.
    """

    target: Target
    register: VirtualRegister
    offset: int = 0  # bytes
    pitch: int = 0  # bytes from one lane's element to the next; 0 if all lanes share one

    def moved(self, offset: int) -> "RegisterSlice":
        return RegisterSlice(self.target, self.register, self.offset + offset, self.pitch)

    def from_lane(self, lane: int) -> "RegisterSlice":
        return self.moved(lane * self.pitch)

    def element(self, offset: int) -> "RegisterSlice":
        """The one element that starts this many bytes into the same register."""
        return RegisterSlice(self.target, self.register, offset)

    def source(self, type: Type, exec_size: int) -> Source:
        region = strided_region(type, self.pitch // type.size, exec_size, self.target)
        if self.target.packs_by_rows and region.is_packed:
            region = PACKED_ROWS
        return Source(self.register, type, self.offset // type.size, region)

    def destination(self, type: Type) -> Destination:
        stride = self.pitch // type.size or 1
        return Destination(self.register, type, self.offset // type.size, stride)


class Temporaries:
    """New virtual registers, named `%t0`, `%t1` and so on."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.register_dwords = target.grf_bytes // SLOT_BYTES
        self.numbers = itertools.count()

    def shaped(self, pitch: int, lanes: int, name: str = "", alignment: int = 0) -> RegisterSlice:
        """One element of `pitch` bytes for each lane."""
        size = max(pitch * lanes, SLOT_BYTES)
        if lanes > 1 and self.target.has_align1_ternary:  # rules there ask for equal offsets
            alignment = self.target.grf_bytes
        register = self._register(name, size, min(max(size, alignment), self.target.grf_bytes))
        return RegisterSlice(self.target, register, 0, pitch if lanes > 1 else 0)

    def like(self, register: VirtualRegister) -> VirtualRegister:
        return self._register("", register.size, register.alignment)

    def blocks(self, count: int, pitch: int, lanes: int, name: str = "") -> list[RegisterSlice]:
        """Adjacent whole registers, as a message needs. Even one lane takes a register."""
        return self.run_of_blocks([pitch] * count, lanes, name)

    def run_of_blocks(
        self, pitches: Sequence[int], lanes: int, name: str = ""
    ) -> list[RegisterSlice]:
        room = max(lanes, self.register_dwords)
        register = self._register(name, sum(pitches) * room, self.target.grf_bytes)
        starts = itertools.accumulate(pitches, initial=0)
        return [
            RegisterSlice(self.target, register, start * room, pitch if lanes > 1 else 0)
            for start, pitch in zip(starts, pitches, strict=False)
        ]

    def packed(self, count: int, name: str = "") -> list[RegisterSlice]:
        """Uniform dwords side by side in whole registers, as a block message leaves them."""
        (block,) = self.blocks(1, SLOT_BYTES, count, name)
        return [block.element(index * SLOT_BYTES) for index in range(count)]

    def rows(self, count: int, pitch: int, lanes: int, name: str = "") -> list[RegisterSlice]:
        """Vectors with no gap between them, as a sub-group's block has them."""
        size = count * pitch * lanes
        grf = self.target.grf_bytes
        first = RegisterSlice(self.target, self._register(name, size + -size % grf, grf), 0, pitch)
        return [first.moved(index * pitch * lanes) for index in range(count)]

    def _register(self, name: str, size: int, alignment: int) -> VirtualRegister:
        return VirtualRegister(name or f"t{next(self.numbers)}", size, alignment)


def header_slot(header: RegisterSlice) -> RegisterSlice:
    """Where a block message wants its offset."""
    dword = 0 if header.target.has_load_store_cache else BLOCK_OFFSET_DWORD
    return header.element(SLOT_BYTES * dword)


def max_texel_lanes(target: Target, writes: bool) -> int:
    """Of one message to an image."""
    is_typed_write = writes and Kind.TYPED_STORE not in target.messages.kinds
    return TYPED_LANES if is_typed_write else 2 * target.grf_bytes // SLOT_BYTES


def pitch_of(family: Family) -> int:
    """A bool is a dword of zeros or ones. Bytes lie apart, since Gen computes them as words."""
    return SLOT_BYTES if family is Family.BOOL else max(family.size, 2)


class RegisterSlices:
    def __init__(
        self,
        function: Function,
        simd: int,
        inputs: Mapping[Register, RegisterSlice],
        new: Temporaries,
    ) -> None:
        self._uniforms = function.uniforms
        self._simd = simd
        self._new = new
        self._function = function
        self._slices = dict(inputs)
        self._writes = Counter(dst for i in function.instructions() for dst in i.dsts)
        self._views: dict[Register, tuple[Register, int]] = {}
        self._alignments = _scalar_alignments(function)
        self._replies: set[Instruction] = set()
        self._headers: set[Register] = set()
        self._rows: dict[Instruction, list[RegisterSlice]] = {}
        self.payloads: dict[tuple[Value, ...], list[RegisterSlice]] = {}  # by what a store sends
        for instruction in function.instructions():
            self._find_views(instruction)
            if instruction.access and instruction.access.is_sub_group:
                self._place_read_rows(instruction)
            elif instruction.opcode in _WITH_REPLIES:
                self._place_response(instruction)
        for block in function.blocks:
            local = {dst for instruction in block.instructions for dst in instruction.dsts}
            for instruction in block.instructions:
                if instruction.access and instruction.access.is_sub_group:
                    self._place_written_rows(instruction, local)
                    continue
                if instruction.opcode is Opcode.STORE:
                    self._place_payload(instruction, local)
                if instruction.image:
                    self._place_texel_operands(instruction, instruction.image.coordinates, local)
                if instruction.access:
                    self._place_uniform_operands(instruction, instruction.access, local)
        for block in function.blocks:
            self._place_parts(block)
        if not function.target.has_all_qword_operations:
            self._place_halves(function)

    def lanes(self, register: Register) -> int:
        return 1 if register in self._uniforms else self._simd

    def is_view(self, register: Register) -> bool:
        """It is some bytes of another register, and takes no instruction to compute."""
        return register in self._views

    def is_header(self, value: Value) -> bool:
        """It lies where a block message wants its offset, in a register of its own."""
        return value in self._headers

    def has_own_reply(self, load: Instruction) -> bool:
        """Its results lie where its message leaves them."""
        return load in self._replies

    def rows_for(self, store: Instruction) -> list[RegisterSlice] | None:
        """Where the data of a sub-group's block goes, if some of it lies there already."""
        return self._rows.get(store)

    def __getitem__(self, register: Register) -> RegisterSlice:
        offset = 0
        while register in self._views:
            register, inner = self._views[register]
            offset += inner
        if register not in self._slices:
            pitch = pitch_of(register.family)
            lanes = self.lanes(register)
            alignment = self._alignments.get(register, 0)
            self._slices[register] = self._new.shaped(pitch, lanes, register.name, alignment)
        return self._slices[register].moved(offset) if offset else self._slices[register]

    def _find_views(self, i: Instruction) -> None:
        """A part of a register that is written only once stays as it is."""
        if i.opcode is not Opcode.BITCAST and not resizes(i):
            return
        whole = i.sources[0]
        if isinstance(whole, Register) and i.dst.family < whole.family and self._writes[whole] <= 1:
            for index, part in enumerate(i.dsts):
                if self._writes[part] == 1 and self.lanes(part) == self.lanes(whole):
                    self._views[part] = whole, index * part.family.size

    def _place_response(self, i: Instruction) -> None:
        if len(i.dsts) > 1 and self._is_sent_in_parts(i, self.lanes(i.dst)):
            return
        if i.dsts and not any(dst in self._slices for dst in i.dsts):
            pitch = max(i.dst.family.size, SLOT_BYTES)
            name = "_".join(dst.name for dst in i.dsts)
            if i.access and i.access.is_block:
                slices = self._new.packed(len(i.dsts), f"{i.dst.name}_to_{i.dsts[-1].name}")
            else:
                slices = self._new.blocks(len(i.dsts), pitch, self.lanes(i.dst), name)
            self._replies.add(i)
            self._slices.update(zip(i.dsts, slices, strict=True))

    def _fills_rows(self, i: Instruction) -> bool:
        """Whether a row of its block can be a value's home: whole registers, and not of bytes."""
        size = i.type.family.size
        return size > 1 and size * self._simd % self._new.target.grf_bytes == 0

    def _place_read_rows(self, i: Instruction) -> None:
        """The message ignores the mask, so no other lane may keep a value in its results."""
        are_free = all(self._writes[dst] == 1 and dst not in self._slices for dst in i.dsts)
        if i.dsts and are_free and self._fills_rows(i) and not self._outlive_their_block(i.dsts):
            name = "_".join(dst.name for dst in i.dsts)
            rows = self._new.rows(len(i.dsts), i.type.family.size, self._simd, name)
            self._slices.update(zip(i.dsts, rows, strict=True))
            self._replies.add(i)

    def _outlive_their_block(self, registers: Sequence[Register]) -> bool:
        """Only in a loop does that matter: lanes that have left it keep what they read last."""
        label = self._defining_blocks[registers[0]]
        if self._loops[label] is None:
            return False
        own = set(self._function.blocks[label].instructions)
        return not all(own.issuperset(self._users.get(each, ())) for each in registers)

    def _place_written_rows(self, i: Instruction, local: set[Register]) -> None:
        if not i.data or not self._fills_rows(i):
            return
        size = i.type.family.size
        homes = [self._slices.get(each) if isinstance(each, Register) else None for each in i.data]
        first = homes[0]
        if first and first.pitch == size and first.offset % self._new.target.grf_bytes == 0:
            rows = [first.moved(index * size * self._simd) for index in range(len(homes))]
            if homes == rows and first.register.alignment == self._new.target.grf_bytes:
                self._rows[i] = rows
                return
        if movable := self._movable(i.data, local):
            name = "_".join(register.name for register in movable)
            rows = self._rows[i] = self._new.rows(len(i.data), size, self._simd, name)
            self._slices.update({register: rows[index] for register, index in movable.items()})

    def _movable(
        self, values: Sequence[Value], local: set[Register], first: int = 0
    ) -> dict[Register, int]:
        """Those that can be computed in a payload, with their places among the values."""
        return {
            value: index
            for index, value in enumerate(values[first:], first)
            if isinstance(value, Register) and value in local and self._writes[value] == 1
            if self._is_unplaced(value) and self.lanes(value) > 1
        }

    @cached_property
    def _defining_blocks(self) -> Mapping[Register, int]:
        return self._function.defining_blocks()

    @cached_property
    def _loops(self) -> Sequence[Loop | None]:
        return innermost_loops(self._function)

    def _is_sent_in_parts(self, i: Instruction, lanes: int) -> bool:
        """Each such message has its own lanes of all components side by side."""
        is_a64 = i.address.family is Family.QWORD and not self._new.target.has_load_store_cache
        kind = Kind.A64_UNTYPED_READ if is_a64 else Kind.UNTYPED_READ
        return lanes > self._new.target.max_message_lanes(kind)

    @cached_property
    def _users(self) -> Mapping[Register, list[Instruction]]:
        return self._function.users()

    def _place_payload(self, store: Instruction, local: set[Register]) -> None:
        """What a block computes for a store is computed where the message wants it."""
        is_joined = not self._new.target.has_split_send
        values = (store.address, *store.data) if is_joined else store.data
        if len(values) > 1 and self._is_sent_in_parts(store, self._simd):
            return
        # An address that others use too would keep the whole payload's registers for longer.
        address = store.address
        is_shared = is_joined and isinstance(address, Register) and len(self._users[address]) > 1
        self._place_side_by_side(values, local, first=int(is_shared))

    def _place_side_by_side(
        self, values: tuple[Value, ...], local: set[Register], first: int = 0
    ) -> None:
        """Those before the `first` are copied there."""
        movable = self._movable(values, local, first)
        if movable:
            name = "_".join(register.name for register in movable)
            pitches = [max(value.family.size, SLOT_BYTES) for value in values]
            slices = self._new.run_of_blocks(pitches, self._simd, name)
            self._slices.update({register: slices[index] for register, index in movable.items()})
            self.payloads[values] = slices

    def _place_texel_operands(self, i: Instruction, count: int, local: set[Register]) -> None:
        """Unless they will be cut up for narrower messages. The first `count` are coordinates."""
        if i.opcode in MEDIA_BLOCKS or self._simd > max_texel_lanes(self._new.target, i.has_effect):
            return
        self._place_side_by_side(i.sources[:count], local)
        self._place_side_by_side(i.sources[count:], local)

    def _is_unplaced(self, register: Register) -> bool:
        return register not in self._slices and not self.is_view(register)

    def _place_uniform_operands(self, i: Instruction, access: Access, local: set[Register]) -> None:
        """The operands of a one-lane message are computed in place too, each in a register."""
        read = i.registers_read()
        if access.operation or not self._uniforms.issuperset([*read, *i.dsts]):
            return
        most = 1 if self._new.target.has_split_send else 0
        for value in read if len(i.data) <= most else ():
            if value in local and self._is_unplaced(value):
                (slice,) = self._new.blocks(1, max(value.family.size, SLOT_BYTES), 1, value.name)
                self._slices[value] = header_slot(slice) if access.is_block else slice
                if access.is_block:
                    self._headers.add(value)

    def _place_parts(self, block: Block) -> None:
        """Bytes and words that the block joins into a dword are computed in their places there."""
        movable: dict[Value, Instruction] = {}
        for i in block.instructions:
            if _is_narrow_result(i) and self._is_unplaced(i.dst) and self.lanes(i.dst) > 1:
                if i.source_type:  # a conversion leaves a dword's room for each result
                    self._slices[i.dst] = self._new.shaped(SLOT_BYTES, self._simd, i.dst.name)
                if self._writes[i.dst] == 1:
                    movable[i.dst] = i
            elif i.opcode is Opcode.BITCAST and i.dst.family is Family.DWORD and len(i.sources) > 1:
                whole = self[i.dst]
                is_fixed = self._writes[i.dst] == 1 and whole.pitch == SLOT_BYTES
                for index, part in enumerate(i.sources if is_fixed else ()):
                    offset = index * part.family.size
                    maker = movable.pop(part, None)
                    # To an integer, it writes at the start of that dword, or a byte one higher.
                    if maker and (offset < 2 or not maker.source_type or maker.type.is_float):
                        self._slices[maker.dst] = whole.moved(offset)

    def _place_halves(self, function: Function) -> None:
        """A half that only a join reads is computed in its place in the qword."""
        reads = Counter(r for i in function.instructions() for r in i.registers_read())
        for block in function.blocks:
            movable: set[Value] = set()
            for i in block.instructions:
                if i.opcode in _WRITING_WITH_STRIDES and i.type.is_integer:
                    is_alone = reads[i.dst] == self._writes[i.dst] == 1
                    if is_alone and self._is_unplaced(i.dst) and self.lanes(i.dst) > 1:
                        movable.add(i.dst)
                elif i.opcode is Opcode.BITCAST and i.dst.family is Family.QWORD:
                    for index, half in enumerate(i.sources if self._writes[i.dst] == 1 else ()):
                        if isinstance(half, Register) and half in movable:
                            self._slices[half] = self[i.dst].moved(index * half.family.size)


def _scalar_alignments(function: Function) -> dict[Register, int]:
    """For the uniform values whose likely writer cannot put its result just anywhere."""
    target = function.target
    alignments: dict[Register, int] = {}
    for i in () if target.multiplies_dwords else function.instructions():
        if i.opcode in (Opcode.ADD, Opcode.SUB, Opcode.MAD) and target.aligns_ternary_dst:
            alignments.setdefault(i.dst, TERNARY_DST_BYTES)
        elif i.opcode in (Opcode.MUL, Opcode.MUL_HI) and not i.type.is_float:
            factor = i.sources[1]
            is_word = isinstance(factor, Constant) and factor.bits < 1 << 16
            if i.opcode is Opcode.MUL_HI or not is_word:
                alignments[i.dst] = target.grf_bytes  # as the accumulator is
    return alignments


def _is_narrow_result(i: Instruction) -> bool:
    """It is arithmetic on bytes or words, or converts a dword to one of those or to a half."""
    if (i.source_type, i.type) == (ir_types.Type.FLOAT, ir_types.Type.HALF):
        return True
    if not i.type.is_integer or i.type.family >= Family.DWORD:
        return False
    if i.opcode in (Opcode.CVT, Opcode.SAT_CVT):
        return i.source_type is not None and i.source_type.family is Family.DWORD
    return i.opcode in BINARY or i.opcode is Opcode.SEL
