"""Images and samplers."""

from backend.base.errors import UnsupportedError
from backend.frontend.spirv.binary import SpirvInstruction
from backend.frontend.spirv.data_types import FLOAT, INT, SAMPLER, SIZE, VOID, DataType, TypeKind
from backend.frontend.spirv.groups import block_name
from backend.frontend.spirv.module import invalid
from backend.frontend.spirv.values import BuiltinArgument, LlvmValue, by_value, literal
from backend.frontend.spirv.writer import Effect, FunctionWriter, Translators

IMAGES = Translators()

_NUMBERS = (TypeKind.INTEGER, TypeKind.FLOAT)
# OpenCL C's CLK_ constants.
_ADDRESSING = {"None": 0, "ClampToEdge": 2, "Clamp": 4, "Repeat": 6, "RepeatMirrored": 8}
_FILTERS = {"Nearest": 0x10, "Linear": 0x20}
# Each query's function, and the constant from which SPIR-V counts.
_FORMAT_QUERIES = {
    "OpImageQueryFormat": ("get_image_channel_data_type", 0x10D0),
    "OpImageQueryOrder": ("get_image_channel_order", 0x10B0),
}
_HARMLESS_OPERANDS = ("None", "Lod", "SignExtend", "ZeroExtend", "Nontemporal")


def _extents(image: DataType) -> list[str]:
    dimensions = int(image.name.removeprefix("ocl_image")[0])
    return ["width", "height", "depth"][:dimensions] + ["array_size"] * ("array" in image.name)


@IMAGES.of("OpConstantSampler")
def _constant_sampler(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    addressing, filter = i.keywords
    if addressing not in _ADDRESSING or filter not in _FILTERS:
        raise invalid(f"a sampler cannot have the modes {addressing} and {filter}")
    bits = literal(_ADDRESSING[addressing] | _FILTERS[filter] | (i.numbers[0] != 0))
    return w.call("__translate_sampler_initializer", SAMPLER, [bits], Effect.NONE)


@IMAGES.of("OpSampledImage")
def _pair_up(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    parts = w.of_kind(i.ids[0], TypeKind.IMAGE), w.typed(i.ids[1], SAMPLER)
    return LlvmValue(w.result_type(TypeKind.SAMPLED_IMAGE), "", parts=parts)


def _sampled(w: FunctionWriter, id: int) -> tuple[LlvmValue, ...]:
    """The image and the sampler."""
    pair = w.of_kind(id, TypeKind.SAMPLED_IMAGE)
    if not pair.parts:
        raise UnsupportedError("a sampled image is supported only where OpSampledImage made it")
    return pair.parts


@IMAGES.of("OpImage")
def _image_of(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    return _sampled(w, i.ids[0])[0]


def _require_first_level(w: FunctionWriter, i: SpirvInstruction, levels: list[int]) -> None:
    for word in i.keywords:
        if word not in _HARMLESS_OPERANDS:
            raise UnsupportedError(f"the image operand {word} is not supported")
    if any(w.value(id).number != 0 for id in levels):
        raise UnsupportedError("mipmaps are not supported: the level must be the constant 0")


def _coordinates(w: FunctionWriter, id: int, image: LlvmValue, *kinds: TypeKind) -> BuiltinArgument:
    """As many as OpenCL C passes, which has four where three are needed."""
    given = w.of_kind(id, *kinds)
    needed = len(_extents(image.type))
    if given.type.width < needed:
        raise invalid(f"the image needs {needed} coordinates, not {given.type.width}")
    if given.type.scalar.kind is TypeKind.INTEGER:
        given = w.resize(given, 32, is_signed=True)
    elif given.type.scalar != FLOAT:
        raise invalid(f"coordinates cannot be {given.type}")
    type = given.type.scalar.times(4 if needed == 3 else needed)
    if given.type != type:
        padding = [literal(0, type.scalar)] * (type.width - needed)
        given = w.assemble(type, w.components(given)[:needed] + padding)
    return by_value(given, is_signed=True)


def _texel_suffix(i: SpirvInstruction, image: LlvmValue, texel: DataType) -> str:
    """The image's format decides the sign of its integers, so a module need not give it."""
    suffixes = {"float": "f", "half": "h", "i32": "i" if "SignExtend" in i.keywords else "ui"}
    width = 1 if "depth" in image.type.name else 4
    if texel.scalar.llvm not in suffixes or texel.width != width:
        raise invalid(f"a texel of this image cannot be {texel}")
    return suffixes[texel.scalar.llvm]


@IMAGES.of("OpImageRead", "OpImageFetch", "OpImageSampleExplicitLod")
def _read(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    _require_first_level(w, i, [*i.ids[2:]])
    is_sampled = i.opcode == "OpImageSampleExplicitLod"
    image, *sampler = _sampled(w, i.ids[0]) if is_sampled else [w.of_kind(i.ids[0], TypeKind.IMAGE)]
    if image.type.name.endswith("_wo"):
        raise invalid("a WriteOnly image cannot be read")
    place = _coordinates(w, i.ids[1], image, *(_NUMBERS if is_sampled else [TypeKind.INTEGER]))
    type = w.result_type()
    texel = type.scalar if "depth" in image.type.name else type
    name = f"read_image{_texel_suffix(i, image, texel)}"
    value = w.builtin(name, texel, image, *sampler, place, effect=Effect.READS)
    return value if texel == type else w.assemble(type, [value] * type.width)


@IMAGES.of("OpImageWrite")
def _write(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    _require_first_level(w, i, [*i.ids[3:]])
    image = w.of_kind(i.ids[0], TypeKind.IMAGE)
    if image.type.name.endswith("_ro"):
        raise invalid("a ReadOnly image cannot be written")
    place = _coordinates(w, i.ids[1], image, TypeKind.INTEGER)
    texel = w.value(i.ids[2])
    suffix = _texel_suffix(i, image, texel.type)
    data = by_value(texel, is_signed=suffix == "i")
    return w.builtin(f"write_image{suffix}", VOID, image, place, data, effect=Effect.ANY)


@IMAGES.of("OpImageQuerySize", "OpImageQuerySizeLod")
def _size(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    _require_first_level(w, i, [*i.ids[1:]])
    image = w.of_kind(i.ids[0], TypeKind.IMAGE)
    type = w.result_type(TypeKind.INTEGER)
    sizes = (
        w.builtin(f"get_image_{name}", SIZE if name == "array_size" else INT, image)
        for name in _extents(image.type)
    )
    return w.assemble(type, [w.resize(size, type.bits) for size in sizes])


@IMAGES.of(*_FORMAT_QUERIES)
def _format(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    name, first = _FORMAT_QUERIES[i.opcode]
    number = w.binary("sub", w.builtin(name, INT, w.of_kind(i.ids[0], TypeKind.IMAGE)), first)
    return w.resize(number, w.result_type(TypeKind.INTEGER).bits)


@IMAGES.of("OpSubgroupImageBlockReadINTEL", "OpSubgroupImageMediaBlockReadINTEL")
def _read_block(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    type = w.result_type(*_NUMBERS)
    image = w.of_kind(i.ids[0], TypeKind.IMAGE)
    corner = w.typed(i.ids[1], INT.times(2))
    sides = [w.integer(id, 32) for id in i.ids[2:]]
    name, moved = block_name("read", type, is_media=bool(sides))
    arguments = (corner, *sides, image) if sides else (image, corner)
    block = w.builtin(name, moved, *arguments, effect=Effect.ANY, is_signed=True)
    return w.cast("bitcast", block, type)


@IMAGES.of("OpSubgroupImageBlockWriteINTEL", "OpSubgroupImageMediaBlockWriteINTEL")
def _write_block(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    image = w.of_kind(i.ids[0], TypeKind.IMAGE)
    corner = w.typed(i.ids[1], INT.times(2))
    sides = [w.integer(id, 32) for id in i.ids[2:-1]]
    data = w.of_kind(i.ids[-1], *_NUMBERS)
    name, moved = block_name("write", data.type, is_media=bool(sides))
    block = w.cast("bitcast", data, moved)
    arguments = (corner, *sides, block, image) if sides else (image, corner, block)
    coded = (by_value(each, is_signed=each is not block) for each in arguments)
    return w.builtin(name, VOID, *coded, effect=Effect.ANY)
