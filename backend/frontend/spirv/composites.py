"""Building vectors, arrays and structs, taking them apart, and copying any value."""

from backend.frontend.spirv.binary import SpirvInstruction
from backend.frontend.spirv.built_ins import component_of
from backend.frontend.spirv.data_types import DataType, TypeKind
from backend.frontend.spirv.module import invalid
from backend.frontend.spirv.values import LlvmValue, literal
from backend.frontend.spirv.writer import FunctionWriter, Translators

COMPOSITES = Translators()

_UNDEFINED_COMPONENT = 0xFFFFFFFF


def _vector(w: FunctionWriter, id: int) -> LlvmValue:
    value = w.value(id)
    if value.type.kind is not TypeKind.VECTOR:
        raise invalid(f"{w.module.name(id)} is {value.type}, but a vector is needed")
    return value


def _part_of(w: FunctionWriter, whole: LlvmValue, index: int) -> LlvmValue:
    if whole.built_in and whole.type.width == 3:
        return component_of(w, whole, literal(index))
    type = whole.type.part(index)
    if whole.type.kind is TypeKind.VECTOR:
        return w.emit(type, f"extractelement {whole}, i32 {index}")
    return w.emit(type, f"extractvalue {whole}, {index}")


@COMPOSITES.of("OpUndef")
def _undefined(w: FunctionWriter, _: SpirvInstruction) -> LlvmValue:
    return LlvmValue(w.result_type(), "undef" if w.result_type().is_sized else "")


@COMPOSITES.of("OpCopyObject", "OpExpectKHR")
def _copy(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    return w.typed(i.ids[0], w.result_type())


@COMPOSITES.of("OpArithmeticFenceEXT")
def _fence(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    type = w.result_type(TypeKind.FLOAT)
    return w.emit(type, f"freeze {w.typed(i.ids[0], type)}")


@COMPOSITES.of("OpCopyLogical")
def _copy_by_parts(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    def copied(value: LlvmValue, type: DataType) -> LlvmValue:
        if value.type == type:
            return value
        if type.kind not in (TypeKind.ARRAY, TypeKind.STRUCT) or value.type.kind is not type.kind:
            raise invalid(f"{value.type} does not match {type}")
        indexes = range(value.type.part_count)
        return w.assemble(type, [copied(_part_of(w, value, n), type.part(n)) for n in indexes])

    return copied(w.value(i.ids[0]), w.result_type())


@COMPOSITES.of("OpCompositeConstruct")
def _construct(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    type = w.result_type()
    parts = [*map(w.value, i.ids)]
    if type.kind is TypeKind.VECTOR:  # it may be made of shorter ones
        parts = [component for part in parts for component in w.components(part)]
    elif type.kind not in (TypeKind.ARRAY, TypeKind.STRUCT):
        raise invalid(f"{type} has no parts")
    return w.assemble(type, parts)


@COMPOSITES.of("OpCompositeExtract")
def _extract(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    value = w.value(i.ids[0])
    for index in i.numbers:
        value = _part_of(w, value, index)
    return value


@COMPOSITES.of("OpCompositeInsert")
def _insert(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    path = [w.value(i.ids[1])]
    for index in i.numbers[:-1]:
        path.append(_part_of(w, path[-1], index))
    if not i.numbers:
        raise invalid("OpCompositeInsert needs an index")
    value = w.typed(i.ids[0], path[-1].type.part(i.numbers[-1]))
    for whole, index in zip(reversed(path), reversed(i.numbers), strict=True):
        if whole.type.kind is TypeKind.VECTOR:
            value = w.emit(whole.type, f"insertelement {whole}, {value}, i32 {index}")
        else:
            value = w.emit(whole.type, f"insertvalue {whole}, {value}, {index}")
    return value


@COMPOSITES.of("OpVectorExtractDynamic")
def _extract_dynamic(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    vector = _vector(w, i.ids[0])
    index = w.of_kind(i.ids[1], TypeKind.INTEGER, width=1)
    if vector.built_in:
        return component_of(w, vector, index)
    return w.emit(vector.type.scalar, f"extractelement {vector}, {index}")


@COMPOSITES.of("OpVectorInsertDynamic")
def _insert_dynamic(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    vector = _vector(w, i.ids[0])
    component = w.typed(i.ids[1], vector.type.scalar)
    index = w.of_kind(i.ids[2], TypeKind.INTEGER, width=1)
    return w.emit(vector.type, f"insertelement {vector}, {component}, {index}")


@COMPOSITES.of("OpVectorShuffle")
def _shuffle(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    """LLVM's two vectors must be equally long, so the shorter one is padded."""
    first, second = (_vector(w, id) for id in i.ids)
    type = w.result_type()
    if first.type.scalar != second.type.scalar or len(i.numbers) != type.part_count:
        raise invalid("the vectors and the indexes do not match the result")
    count = first.type.width + second.type.width
    if any(count <= index < _UNDEFINED_COMPONENT for index in i.numbers):
        raise invalid(f"an index is past the {count} components of the two vectors")
    width = max(first.type.width, second.type.width)

    def shuffled(left: LlvmValue, right: LlvmValue, indexes: list[int]) -> LlvmValue:
        mask = ", ".join(f"i32 {n if n < 2 * left.type.width else 'poison'}" for n in indexes)
        text = f"shufflevector {left}, {right}, <{len(indexes)} x i32> <{mask}>"
        return w.emit(left.type.scalar.times(len(indexes)), text)

    def padded(vector: LlvmValue) -> LlvmValue:
        indexes = [n % vector.type.width for n in range(width)]
        return vector if vector.type.width == width else shuffled(vector, vector, indexes)

    if type.kind is not TypeKind.VECTOR:
        raise invalid(f"OpVectorShuffle cannot give {type}")
    gap = width - first.type.width
    indexes = [n + gap if n >= first.type.width else n for n in i.numbers]
    return shuffled(padded(first), padded(second), indexes)
