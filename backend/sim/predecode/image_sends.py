"""Messages to images as micro-ops."""

from collections.abc import Sequence
from typing import NamedTuple

from backend.abi.interface import PLAIN_IMAGE_READ
from backend.abi.samplers import AddressingMode, Sampler
from backend.abi.signature import ImageKind, TexelValues
from backend.isa import image_messages
from backend.isa.image_messages import (
    COMPONENTS,
    FILTERING_KINDS,
    HEADER_DISABLED,
    MAX_BLOCK_BYTES,
    MAX_BLOCK_WIDTH,
    SAMPLER_CONTROL_DWORD,
    SAMPLER_STATE_BYTES,
    SAMPLER_STATES_DWORD,
    SAMPLER_STATES_MASK,
)
from backend.isa.messages import Kind, Layout, Message
from backend.sim.layout import LANES, FaultKind
from backend.sim.predecode.micro_ops import LaneBuilder, MicroOp, NotSimulated, Value, constant
from backend.sim.predecode.sampling import Sampling
from backend.sim.predecode.send_operands import SendOperands
from backend.sim.predecode.texels import Texels, to_half
from backend.sim.routines import F32, I8, I16, I32, OpAction

_LEVEL_ZERO_KINDS = (Kind.SAMPLE, Kind.TEXEL_LOAD)


class HeaderField(NamedTuple):
    """Bits of a header that decide what the micro-ops are."""

    dword: int
    mask: int = -1


def deciding_fields(message: Message) -> list[HeaderField]:
    if message.kind.layout is Layout.MEDIA:
        header = image_messages.block_header(message.kind)
        return [HeaderField(header.size_dword, header.last_byte.mask | header.last_row.mask)]
    if message.kind.layout is not Layout.SAMPLER or not message.has_header:
        return []
    fields = [HeaderField(SAMPLER_CONTROL_DWORD)]
    if message.kind in FILTERING_KINDS:
        fields.append(HeaderField(SAMPLER_STATES_DWORD, SAMPLER_STATES_MASK))
    return fields


class ImageSend:
    """`header` has the value of each of the message's `deciding_fields`."""

    def __init__(self, operands: SendOperands, message: Message, header: Sequence[int]) -> None:
        self._operands = operands
        self._ops = operands.ops
        self._message = message
        self._header = header
        self._state = operands.ops.context.images
        self._target = operands.lanes.target
        image = self._state.images.get(message.surface)
        if image is None:
            raise NotSimulated(f"surface {message.surface} is no image")
        self._image = image
        self._block_bytes = message.lanes * I32.size

    def lower(self) -> None:
        kind = self._message.kind
        if kind in _LEVEL_ZERO_KINDS and not self._target.has_level_zero_messages:
            raise NotSimulated(f"{self._target.name} has no such message")
        if kind.layout is Layout.MEDIA:
            self._lower_block()
        elif kind.writes:
            for lanes in self._halves():
                self._write(Texels(lanes, self._message.surface, self._image))
        else:
            self._lower_read()

    def _halves(self) -> list[LaneBuilder]:
        instruction = self._operands.instruction
        count = min(instruction.exec_size, self._message.lanes)
        firsts = range(0, count, LANES)
        return [LaneBuilder(self._ops, instruction, n, min(count - n, LANES)) for n in firsts]

    def _enabled(self, lanes: LaneBuilder) -> MicroOp:
        if self._message.has_header and self._message.kind.layout is Layout.TYPED:
            return self._operands.masked_by_header() | {"lanes": lanes.all}
        return lanes.enabled

    def _block(self, lanes: LaneBuilder, number: int) -> Value:
        """Of those after the header."""
        start = self._message.has_header * self._operands.grf_bytes + number * self._block_bytes
        return Value(I32, self._operands.payload(start, self._block_bytes) + lanes.first * I32.size)

    def _coordinates(self, lanes: LaneBuilder) -> tuple[list[Value], Value | None]:
        """Those that the image has, and the level if one is sent. What is not sent is 0."""
        message = self._message
        given = [self._block(lanes, number) for number in range(min(message.coordinates, 4))]
        position = image_messages.level_position(message.kind, self._target.has_level_zero_messages)
        level = given.pop(position) if position is not None and position < len(given) else None
        missing = self._image.kind.coordinates - len(given)
        given += [lanes.apply("move", constant(I32, 0)) for _ in range(missing)]
        return given[: self._image.kind.coordinates], level

    def _inside(self, texels: Texels, fault: FaultKind | None) -> tuple[MicroOp, list[Value]]:
        """The lanes whose texel exists, and its indexes."""
        indexes, level = self._coordinates(texels.lanes)
        enabled = self._enabled(texels.lanes)
        for axis, index in enumerate(indexes):
            if fault is not None:
                texels.note_outside(enabled, axis, index, fault)
            enabled = texels.inside(enabled, axis, index)
        return texels.below(enabled, level, 1) if level else enabled, indexes

    def _write(self, texels: Texels) -> None:
        message = self._message
        rgba = [constant(I32, 0)] * len(COMPONENTS)
        for number, component in enumerate(message.components, message.coordinates):
            rgba[component] = self._block(texels.lanes, number)
        texels.write(*self._inside(texels, FaultKind.WRITE_OUTSIDE), rgba)

    def _lower_read(self) -> None:
        """The observer may restart it after any read, so the response is written last."""
        message = self._message
        components = self._components()
        size = message.element_size
        pitch = max(message.lanes * size, self._operands.grf_bytes)
        response = self._operands.response(pitch * len(components))
        results = []
        for lanes in self._halves():
            values = self._read(Texels(lanes, message.surface, self._image), components)
            for start, value in zip(response[::pitch], values, strict=False):
                result = lanes.resize(to_half(lanes, value), I16) if size == 2 else value
                results.append((lanes, result, start + lanes.first * size))
        self._ops.newest = None  # a value may serve several components
        for lanes, result, place in results:
            lanes.store(result, place, lanes.enabled)

    def _components(self) -> tuple[int, ...]:
        if not self._header:
            is_short = len(self._message.components) < len(COMPONENTS)
            is_sampler = self._message.kind.layout is Layout.SAMPLER
            if is_short and is_sampler and not self._target.shortens_samples:
                raise NotSimulated(f"on {self._target.name} only a header can shorten the response")
            return self._message.components
        control = self._header[0]
        if control & ~HEADER_DISABLED.mask:
            raise NotSimulated(f"its header has 0x{control:X}, and only components can be chosen")
        chosen = image_messages.components_in(~HEADER_DISABLED.read(control))
        return chosen[: len(self._message.components)]

    def _read(self, texels: Texels, components: Sequence[int]) -> list[Value]:
        kind = self._message.kind
        lanes = texels.lanes
        if kind is Kind.IMAGE_SIZE:
            sizes = self._sizes()
            return [constant(I32, sizes[each]) for each in components]
        if kind in FILTERING_KINDS:
            coordinates = [each.viewed_as(F32) for each in self._coordinates(lanes)[0]]
            return Sampling(texels, self._sampler(), lanes.enabled).sample(coordinates, components)
        fault = None if self._may_fetch_border() else FaultKind.READ_OUTSIDE
        return texels.read(*self._inside(texels, fault), components)

    def _may_fetch_border(self) -> bool:
        """Compilers get the border by a load outside the image, so then that is no fault."""
        is_plain = self._operands.instruction.origin.builtin == PLAIN_IMAGE_READ
        if is_plain or self._message.kind.layout is not Layout.SAMPLER:
            return False
        modes = (each.addressing for each in self._state.samplers.values())
        has_integers = self._image.format.values is not TexelValues.FLOAT
        return AddressingMode.CLAMP in modes or (has_integers and self._state.may_load_borders)

    def _sizes(self) -> list[int]:
        """The extents, and the number of mipmap levels."""
        extents = self._image.extents
        levels = int(self._image.kind is not ImageKind.BUFFER)
        return [*extents, *[0] * (3 - len(extents)), levels]

    def _sampler(self) -> Sampler:
        states = self._header[1] if self._header else 0
        slot = states // SAMPLER_STATE_BYTES + self._message.sampler
        if slot not in self._state.samplers:
            raise NotSimulated(f"the kernel has no sampler {slot}")
        return self._state.samplers[slot]

    def _lower_block(self) -> None:
        """Byte by byte. A read repeats the texels at the edges, and a write stops there."""
        operands = self._operands
        kind = self._message.kind
        header = image_messages.block_header(kind)
        width = header.last_byte.read(self._header[0]) + 1
        rows = header.last_row.read(self._header[0]) + 1
        pitch = image_messages.block_pitch(width)
        size = pitch * rows
        if self._image.kind is not ImageKind.TWO_D:
            raise NotSimulated("a media block needs a 2D image")
        if width > MAX_BLOCK_WIDTH or size > MAX_BLOCK_BYTES:
            raise NotSimulated(f"a block of {width}x{rows} bytes is too large for one message")
        response = operands.response(size, kind.reads)
        data = self._ops.temporary(size + LANES) if kind.reads else self._block_data(size)
        whole = operands.for_whole_thread()
        lanes = LaneBuilder.for_block(self._ops, operands.instruction)
        texels = Texels(lanes, self._message.surface, self._image)
        x = operands.header_dword(header.x_dword)
        y = operands.header_dword(header.y_dword)
        move = self._read_bytes if kind.reads else self._write_bytes
        pieces = []
        for start in range(0, width, LANES):
            columns = lanes.apply("add", lanes.table([*range(start, start + LANES)]), x)
            enabled = whole | {"lanes": (1 << min(width - start, LANES)) - 1}
            for row in range(rows):
                offset = row * pitch + start
                pieces.append((offset, enabled))
                with self._ops.passing_temporaries():
                    line = lanes.with_constant("add", y, row)
                    move(texels, enabled, columns, line, Value(I8, data + offset))
        self._ops.newest = None
        for offset, enabled in pieces if kind.reads else ():
            lanes.store(Value(I8, data + offset), response.start + offset, enabled)

    def _block_data(self, size: int) -> int:
        return self._operands.payload(self._operands.grf_bytes, size)

    def _split(self, texels: Texels, columns: Value) -> tuple[Value, Value]:
        """Bytes of a row, as texels and the bytes within them."""
        size = self._image.format.texel_bytes
        index = texels.lanes.with_constant("asr", columns, size.bit_length() - 1)
        return index, texels.lanes.with_constant("and", columns, size - 1)

    def _read_bytes(
        self, texels: Texels, enabled: MicroOp, columns: Value, line: Value, data: Value
    ) -> None:
        lanes = texels.lanes
        index, within = self._split(texels, columns)
        indexes = [texels.clamped(0, index), texels.clamped(1, line)]
        offset = lanes.apply("add", texels.offset(indexes), within)
        slots = Value(I32, self._ops.temporary(LANES * I32.size))
        texels.access(OpAction.READ, enabled, offset, 1, slots.place)
        lanes.store(lanes.resize(slots, I8), data.place, {"lanes": enabled["lanes"]})

    def _write_bytes(
        self, texels: Texels, enabled: MicroOp, columns: Value, line: Value, data: Value
    ) -> None:
        """Hardware checks x in dwords, so a write outside is harmless only for large texels."""
        lanes = texels.lanes
        index, within = self._split(texels, columns)
        enabled = texels.inside(enabled, 1, line)
        if self._image.format.texel_bytes < I32.size:
            texels.note_outside(enabled, 0, index, FaultKind.WRITE_OUTSIDE)
        offset = lanes.apply("add", texels.offset([index, line]), within)
        slots = lanes.resize(data, I32)
        texels.access(OpAction.WRITE, texels.inside(enabled, 0, index), offset, 1, slots.place)
