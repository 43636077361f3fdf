"""The builtins that read, write and query images, with Intel's workarounds for its sampler."""

import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from backend.abi.interface import PLAIN_IMAGE_READ, PayloadKind
from backend.abi.samplers import ADDRESS_CODES, AddressingMode, Sampler
from backend.abi.signature import ImageAccess, ImageKind
from backend.base.errors import Error, UnsupportedError
from backend.frontend.builtins.call import Call
from backend.frontend.llvm import types
from backend.frontend.translate.datum import Datum, leaves_of
from backend.frontend.translate.emitter import Emitter
from backend.frontend.translate.handles import SAMPLER_INITIALIZER, handle_of
from backend.ir.function import Input
from backend.ir.instruction import MAX_COMPONENTS, ImageUse, Instruction
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type, integer
from backend.ir.values import Constant, Value, constant

Choice = TypeVar("Choice", bound=int | Sampler)
Values = Sequence[Value]

_TEXELS = re.compile(r"(read|write)_image(f|h|i|ui)")
_BLOCKS = re.compile(r"intel_sub_group_block_(read|write)(?:_u[csil])?\d*")
_TYPES = {"f": Type.FLOAT, "h": Type.FLOAT, "i": Type.INT32, "ui": Type.UINT32}
_EXTENTS = (PayloadKind.IMAGE_WIDTH, PayloadKind.IMAGE_HEIGHT, PayloadKind.IMAGE_DEPTH)
_QUERIES = {
    "get_image_width": _EXTENTS[:1],
    "get_image_height": _EXTENTS[1:2],
    "get_image_depth": _EXTENTS[2:],
    "get_image_dim": _EXTENTS,
    "get_image_array_size": (PayloadKind.IMAGE_LAYERS,),
    "get_image_channel_order": (PayloadKind.IMAGE_ORDER,),
    "get_image_channel_data_type": (PayloadKind.IMAGE_TYPE,),
}
_ADDRESS_CODE_MASK = 7


def translate_image_call(call: Call) -> Datum | None:
    """None if the call has nothing to do with images."""
    if call.name == SAMPLER_INITIALIZER:
        bits = call.value(0)
        if not isinstance(bits, Constant):
            raise Error("a sampler must be made from a constant")
        return call.result(handle_of(Sampler.from_bits(bits.bits)))
    handles = call.b.handles
    if not (call.arguments and handles.is_image_type(call.arguments[0].type)):
        return None
    if texels := _TEXELS.fullmatch(call.name):
        action = partial(_read if texels[1] == "read" else _write, type=_TYPES[texels[2]])
    elif block := _BLOCKS.fullmatch(call.name):
        if isinstance(call.arguments[0].type, types.Pointer):  # it may as well be a buffer's
            return None
        action = partial(_read_block if block[1] == "read" else _write_block)
    elif call.name in _QUERIES:
        action = partial(_query)
    else:
        return None
    handle = call.value(0)
    images = handles.possible_images(handle, call.arguments[0].type)
    results = [leaf.type for leaf in leaves_of(call.type)]
    return call.result(
        *_for_each(call.b, handle, images, results, lambda n: action(_Image(call, n)))
    )


def _for_each(
    b: Emitter,
    handle: Value,
    choices: Sequence[Choice],
    results: Sequence[Type],
    emit: Callable[[Choice], Values],
) -> Values:
    """Emits code for each image or sampler that the handle may be."""
    if not choices:
        raise Error("an image or a sampler must be an argument of the kernel, or a constant")
    if len(choices) == 1:
        return emit(choices[0])
    first, *others = choices
    is_first = b.op(Opcode.EQ, Type.UINT32, b.resize(handle, Family.DWORD), handle_of(first).bits)
    otherwise = partial(_for_each, b, handle, others, results, emit)
    return _either(b, is_first, results, partial(emit, first), otherwise)


def _either(
    b: Emitter,
    condition: Value,
    results: Sequence[Type],
    if_true: Callable[[], Values],
    if_false: Callable[[], Values],
) -> Values:
    arms = b.new_block(), b.new_block()
    after = b.new_block(results)
    b.branch(condition, (arms[0], ()), (arms[1], ()))
    for block, emit in zip(arms, (if_true, if_false), strict=True):
        b.enter(block)
        b.jump(after, emit())
    return b.enter(after)


class _Image:
    """One image, in one call."""

    def __init__(self, call: Call, parameter: int) -> None:
        self.call = call
        self.b = call.b
        self.parameter = parameter
        self.type = call.b.handles.images[parameter]

    def require(self, condition: bool) -> None:
        if not condition:
            name = self.call.name
            raise UnsupportedError(f"the builtin {name} is not supported for these arguments")

    def field(self, kind: PayloadKind, parameter: int | None = None) -> Value:
        """Of the payload: one that describes the image, or else that parameter."""
        parameter = self.parameter if parameter is None else parameter
        name = f"{kind.name.lower()}{parameter}"
        return self.b.input(Input(kind, parameter), Family.DWORD, name)

    def coordinates(self, position: int) -> Values:
        leaves = self.call.arguments[position].datum().leaves[: self.type.kind.coordinates]
        are_dwords = all(leaf.family is Family.DWORD for leaf in leaves)
        self.require(are_dwords and len(leaves) == self.type.kind.coordinates)
        return leaves

    def emit(
        self,
        opcode: Opcode,
        type: Type,
        sources: Values,
        results: int = 0,
        sampler: int | Sampler | None = None,
        has_pairs: bool = False,
    ) -> Values:
        b = self.b
        refused = ImageAccess.WRITE_ONLY if results else ImageAccess.READ_ONLY
        self.require(self.type.access is not refused)
        may_change = self.type.access is not ImageAccess.READ_ONLY
        use = ImageUse(self.parameter, self.type.kind.coordinates, may_change, sampler, has_pairs)
        dsts = tuple(b.new_register(type.family) for _ in range(results))
        return b.add(Instruction(opcode, type, dsts, tuple(sources), b.new_origin(), image=use))


def _query(image: _Image) -> Values:
    """`get_image_dim` has a zero after the third extent."""
    leaves = leaves_of(image.call.type)
    fields = [image.field(kind) for kind in _QUERIES[image.call.name][: len(leaves)]]
    fields += [Constant(0, Family.DWORD)] * (len(leaves) - len(fields))
    pairs = zip(fields, leaves, strict=True)
    return [image.b.resize(field, leaf.type.family) for field, leaf in pairs]


def _write(image: _Image, type: Type) -> Values:
    image.require(len(image.call.arguments) == 3)
    data = image.call.arguments[2].datum().leaves
    image.require(len(data) in (1, MAX_COMPONENTS))
    if data[0].family is Family.WORD:
        data = tuple(image.b.convert(Type.FLOAT, Type.HALF, each) for each in data)
    zeros = [constant(0, type)] * (MAX_COMPONENTS - len(data))
    return image.emit(Opcode.TEXEL_STORE, type, [*image.coordinates(1), *data, *zeros])


def _read(image: _Image, type: Type) -> Values:
    call = image.call
    b = image.b
    leaves = leaves_of(call.type)
    count = len(leaves)
    image.require(len(call.arguments) in (2, 3) and count in (1, MAX_COMPONENTS))
    if len(call.arguments) == 2:
        outer = b.builtin
        b.builtin = outer or PLAIN_IMAGE_READ
        values = image.emit(Opcode.TEXEL_LOAD, type, image.coordinates(1), count)
        b.builtin = outer
    else:
        handle = call.value(1)
        samplers = b.handles.possible_samplers(handle)
        read = partial(_read_by_sampler, image, type, count)
        values = _for_each(b, handle, samplers, [type] * count, read)
    if leaves[0].type is Type.HALF:
        return [b.convert(Type.HALF, Type.FLOAT, each) for each in values]
    return values


def _read_by_sampler(image: _Image, type: Type, count: int, sampler: int | Sampler) -> Values:
    """The sampler has no border colour for integers, so with that mode they are loaded."""
    b = image.b
    sample = partial(_sample, image, type, count, sampler)
    load = partial(_load_with_border, image, type, count, sampler)
    image.require(image.type.kind is not ImageKind.BUFFER)
    if type.is_float:
        return sample()
    if isinstance(sampler, Sampler):
        return load() if sampler.addressing is AddressingMode.CLAMP else sample()
    code = image.field(PayloadKind.SAMPLER_ADDRESS, sampler)
    code = b.op(Opcode.AND, Type.UINT32, code, _ADDRESS_CODE_MASK)
    has_border = b.op(Opcode.EQ, Type.UINT32, code, ADDRESS_CODES[AddressingMode.CLAMP])
    return _either(b, has_border, [type] * count, load, sample)


def _has_float_coordinates(image: _Image) -> bool:
    return isinstance(types.element_of(image.call.arguments[2].type), types.Float)


def _sample(image: _Image, type: Type, count: int, sampler: int | Sampler) -> Values:
    b = image.b
    coordinates = [*image.coordinates(2)]
    if not _has_float_coordinates(image):
        coordinates = [b.convert(Type.FLOAT, Type.INT32, each) for each in coordinates]
    elif type.is_float and (not isinstance(sampler, Sampler) or sampler.needs_snap):
        dimensions = image.type.kind.dimensions
        coordinates[:dimensions] = _snapped(image, sampler, coordinates[:dimensions])
    return image.emit(Opcode.SAMPLE, type, coordinates, count, sampler)


def _snapped(image: _Image, sampler: int | Sampler, coordinates: Values) -> Values:
    """The sampler would round a slightly negative coordinate to 0. At -1, it gives the border."""
    b = image.b
    outer = b.rule
    b.rule = "snap_to_border"
    limit: Value = constant(0, Type.FLOAT)
    if not isinstance(sampler, Sampler):
        snaps = b.op(Opcode.NE, Type.INT32, image.field(PayloadKind.SAMPLER_SNAP, sampler), 0)
        limit = b.op(Opcode.SEL, Type.FLOAT, snaps, limit, -math.inf)
    tests = [b.op(Opcode.LT, Type.FLOAT, each, limit) for each in coordinates]
    pairs = zip(tests, coordinates, strict=True)
    snapped = [b.op(Opcode.SEL, Type.FLOAT, is_before, -1, each) for is_before, each in pairs]
    b.rule = outer
    return snapped


def _load_with_border(image: _Image, type: Type, count: int, sampler: int | Sampler) -> Values:
    """Does the sampler's addressing by hand. A load outside the image gives the border."""
    b = image.b
    outer = b.rule
    b.rule = "load_integer_border"
    dimensions = image.type.kind.dimensions
    indexes = [*image.coordinates(2)]
    if _has_float_coordinates(image):
        for axis, coordinate in enumerate(indexes):
            if axis < dimensions:
                scaled = _in_texels(image, sampler, axis, coordinate)
                whole = b.op(Opcode.RNDD, Type.FLOAT, scaled)
            else:
                whole = b.op(Opcode.RNDE, Type.FLOAT, coordinate)
            indexes[axis] = b.saturate(Type.INT32, Type.FLOAT, whole)
    if image.type.kind.is_array:
        last = b.op(Opcode.SUB, Type.INT32, image.field(PayloadKind.IMAGE_LAYERS), 1)
        layer = b.op(Opcode.MAX, Type.INT32, indexes[dimensions], 0)
        indexes[dimensions] = b.op(Opcode.MIN, Type.INT32, layer, last)
    values = image.emit(Opcode.TEXEL_LOAD, type, indexes, count, sampler)
    b.rule = outer
    return values


def _in_texels(image: _Image, sampler: int | Sampler, axis: int, coordinate: Value) -> Value:
    b = image.b
    if isinstance(sampler, Sampler) and not sampler.normalized:
        return coordinate
    scale = b.convert(Type.FLOAT, Type.UINT32, image.field(_EXTENTS[axis]))
    if not isinstance(sampler, Sampler):
        code = image.field(PayloadKind.SAMPLER_NORMALIZED, sampler)
        scale = b.op(Opcode.SEL, Type.FLOAT, b.op(Opcode.NE, Type.INT32, code, 0), scale, 1)
    return b.op(Opcode.MUL, Type.FLOAT, coordinate, scale)


def _read_block(image: _Image) -> Values:
    """A qword travels as a pair of dwords."""
    leaves = leaves_of(image.call.type)
    image.require(image.type.kind is ImageKind.TWO_D and len(image.call.arguments) == 2)
    has_pairs = leaves[0].type.family is Family.QWORD
    type = integer(min(leaves[0].type.family, Family.DWORD), signed=False)
    count = len(leaves) * (1 + has_pairs)
    values = image.emit(Opcode.MEDIA_LOAD, type, image.coordinates(1), count, has_pairs=has_pairs)
    return [image.b.join(values[n : n + 2]) for n in range(0, count, 2)] if has_pairs else values


def _write_block(image: _Image) -> Values:
    image.require(image.type.kind is ImageKind.TWO_D and len(image.call.arguments) == 3)
    data = image.call.arguments[2].datum().leaves
    has_pairs = data[0].family is Family.QWORD
    if has_pairs:
        data = tuple(half for each in data for half in image.b.split(each, Family.DWORD))
    type = integer(data[0].family, signed=False)
    sources = [*image.coordinates(1), *data]
    return image.emit(Opcode.MEDIA_STORE, type, sources, has_pairs=has_pairs)
