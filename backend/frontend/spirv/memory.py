"""Variables, pointers, loads and stores."""

from backend.frontend.spirv.arithmetic import cast_pointer
from backend.frontend.spirv.binary import Keyword, SpirvInstruction
from backend.frontend.spirv.built_ins import load_built_in, point_into
from backend.frontend.spirv.constants import POINTER_CASTS, VARIABLES, element_address
from backend.frontend.spirv.data_types import (
    ADDRESS_SPACES,
    BOOL,
    GENERIC,
    GLOBAL,
    INT,
    LOCAL,
    SIZE,
    VOID,
    DataType,
    TypeKind,
    pointer,
)
from backend.frontend.spirv.module import invalid
from backend.frontend.spirv.values import BuiltinArgument, LlvmValue, literal
from backend.frontend.spirv.writer import Effect, FunctionWriter, ModuleWriter, Translators

MEMORY = Translators()

_MAX_ALIGNMENT = 1 << 16
_TO_SPACE = {0: "__to_private", GLOBAL: "__to_global", LOCAL: "__to_local"}


def _valid_alignment(alignment: int) -> int:
    if alignment.bit_count() != 1 or alignment > _MAX_ALIGNMENT:
        raise invalid(f"an alignment must be a power of two up to 64 KiB, not {alignment}")
    return alignment


def declared_alignment(shared: ModuleWriter, id: int) -> int | None:
    if decoration := shared.module.decoration(id, "Alignment"):
        return _valid_alignment(decoration.numbers[0])
    if decoration := shared.module.decoration(id, "AlignmentId"):
        return _valid_alignment(shared.constants.number(decoration.ids[1]))
    return None


def _variable_parts(shared: ModuleWriter, i: SpirvInstruction) -> tuple[DataType, int, list[int]]:
    """What it holds, its alignment, and its initializer, if any."""
    type = shared.types[i.type]
    if type.kind is not TypeKind.POINTER or ADDRESS_SPACES.get(i.keywords[0]) != type.space:
        raise invalid(f"the variable's type must be a pointer to {i.keywords[0]}")
    ids = [*i.ids]
    is_untyped = i.opcode != "OpVariable" and ids
    content = shared.types.sized(ids.pop(0)) if is_untyped else shared.types.pointee(type)
    return content, declared_alignment(shared, i.result) or content.layout.alignment, [*ids]


def define_variable(shared: ModuleWriter, i: SpirvInstruction) -> str:
    """One that is outside all functions."""
    content, alignment, initializers = _variable_parts(shared, i)
    space = shared.types[i.type].space
    is_constant = shared.constants.is_constant(i) and space != LOCAL
    kind = f"addrspace({space}) {'constant' if is_constant else 'global'}"
    symbol = shared.constants.symbol(i.result)
    linkage = shared.module.linkage(i.result)[1]
    if linkage == "Import":
        return f"{symbol} = external {kind} {content}, align {alignment}"
    value = f"{content} {'undef' if space == LOCAL else 'zeroinitializer'}"
    for id in initializers:
        if shared.constants[id].type != content:
            raise invalid(f"the initializer is {shared.constants[id].type}, not {content}")
        value = str(shared.constants[id])
    shared.count_text(value)
    visibility = {"": "internal", "LinkOnceODR": "linkonce_odr"}.get(linkage, "")
    described = shared.metadata.global_variable(i.result, content)
    return f"{symbol} = {visibility} {kind} {value}, align {alignment}, !dbg {described}"


@MEMORY.of(*VARIABLES)
def _variable(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    content, alignment, initializers = _variable_parts(w.shared, i)
    name = w.allocate(content, alignment)
    w.declare(i.result, content, name)
    for id in initializers:
        w.do(f"store {w.typed(id, content)}, ptr {name}, align {alignment}")
    return LlvmValue(pointer(0), name)


def _alignments(i: SpirvInstruction) -> list[int]:
    """For each mask of memory operands, what it gives; 0 if nothing."""
    masks = ((n, each) for n, each in enumerate(i.operands) if isinstance(each, Keyword))
    return [_valid_alignment(int(i.operands[n + 1])) if "Aligned" in m else 0 for n, m in masks]


def _access_ending(w: FunctionWriter, i: SpirvInstruction, type: DataType) -> str:
    """Unless the access says otherwise, what may lie in a packed struct is not aligned."""
    given = max(_alignments(i), default=0) or declared_alignment(w.shared, i.ids[0])
    may_be_packed = "CPacked" in w.module.decorations_used
    return f"align {given or (1 if may_be_packed else type.layout.alignment)}"


def _volatile(i: SpirvInstruction) -> str:
    return "volatile " if "Volatile" in i.keywords else ""


@MEMORY.of("OpLoad")
def _load(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    type = w.types.sized(i.type)
    source = w.of_kind(i.ids[0], TypeKind.POINTER)
    if source.built_in:
        return load_built_in(w, source, type)
    return w.emit(type, f"load {_volatile(i)}{type}, {source}, {_access_ending(w, i, type)}")


@MEMORY.of("OpStore")
def _store(w: FunctionWriter, i: SpirvInstruction) -> None:
    to = w.of_kind(i.ids[0], TypeKind.POINTER)
    value = w.value(i.ids[1])
    w.do(f"store {_volatile(i)}{value}, {to}, {_access_ending(w, i, value.type)}")


@MEMORY.of("OpCopyMemory", "OpCopyMemorySized")
def _copy(w: FunctionWriter, i: SpirvInstruction) -> None:
    to, source = (w.of_kind(id, TypeKind.POINTER) for id in i.ids[:2])
    if i.opcode == "OpCopyMemory":
        size = literal(w.types.pointee(to.type if to.type.id else source.type).layout.size, SIZE)
    else:
        size = w.integer(i.ids[2], 64)
    alignments = [alignment or 1 for alignment in _alignments(i)] or [1]
    symbol = f"@llvm.memcpy.p{to.type.space}.p{source.type.space}.i64"
    w.shared.declarations[symbol] = f"declare void {symbol}({to.type}, {source.type}, i64, i1)"
    ends = zip((to, source), (alignments[0], alignments[-1]), strict=True)
    pointers = ", ".join(f"{end.type} align {align} {end.operand}" for end, align in ends)
    w.do(f"call void {symbol}({pointers}, {size}, {literal(bool(_volatile(i)), BOOL)})")


@MEMORY.of(
    *(
        f"Op{untyped}{bounds}{element}AccessChain{'KHR' if untyped else ''}"
        for untyped in ("", "Untyped")
        for bounds in ("", "InBounds")
        for element in ("", "Ptr")
    )
)
def _access_chain(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    base, whole, indexes = element_address(w.types, i, w.value)
    if base.built_in:
        return point_into(base, whole, indexes)
    if all(index.number == 0 for index in indexes):  # so that a string stays a literal
        return base
    bounds = "inbounds " if "InBounds" in i.opcode else ""
    operands = ", ".join(map(str, (whole, base, *indexes)))
    return w.emit(base.type, f"getelementptr {bounds}{operands}")


@MEMORY.of(*POINTER_CASTS, "OpConvertPtrToU", "OpConvertUToPtr")
def _cast(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    return cast_pointer(w, w.value(i.ids[0]), w.result_type())


@MEMORY.of("OpGenericCastToPtrExplicit")
def _checked_cast(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    type = w.result_type(TypeKind.POINTER)
    if type.space not in _TO_SPACE:
        raise invalid(f"a generic pointer cannot be cast to {type}")
    return w.call(_TO_SPACE[type.space], type, [w.typed(i.ids[0], pointer(GENERIC))], Effect.NONE)


@MEMORY.of("OpGenericPtrMemSemantics")
def _semantics_of(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    generic = BuiltinArgument(w.typed(i.ids[0], pointer(GENERIC)), ("P", "U3AS4", "v"))
    return w.binary("shl", w.builtin("get_fence", INT, generic), 8)


@MEMORY.of("OpSizeOf")
def _size(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    return w.shared.constants.size_of(i)


@MEMORY.of("OpPtrEqual", "OpPtrNotEqual", "OpPtrDiff")
def _compare_pointers(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    left = w.of_kind(i.ids[0], TypeKind.POINTER)
    right = w.typed(i.ids[1], left.type)
    if i.opcode != "OpPtrDiff":
        return w.binary("icmp eq" if i.opcode == "OpPtrEqual" else "icmp ne", left, right)
    distance = w.binary("sub", *(w.cast("ptrtoint", each, SIZE) for each in (left, right)))
    stride = w.types.pointee(left.type).layout.size if left.type.id else 1
    count = w.binary("sdiv", distance, max(stride, 1))
    return w.resize(count, w.result_type(TypeKind.INTEGER).bits, is_signed=True)


@MEMORY.of(
    "OpLifetimeStart",
    "OpLifetimeStop",
    "OpAssumeTrueKHR",
    "OpUntypedPrefetchKHR",
    "OpSubgroupBlockPrefetchINTEL",
)
def _hint(_: FunctionWriter, __: SpirvInstruction) -> LlvmValue:
    return LlvmValue(VOID, "")
