"""The LLVM instructions that only compute. Each works on a vector element by element."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from backend.base.errors import UnsupportedError
from backend.frontend.llvm import types
from backend.frontend.llvm.syntax import Statement
from backend.frontend.llvm.tokens import INTEGER_OPERATIONS
from backend.frontend.translate.datum import (
    FLOAT_TYPES,
    Datum,
    Leaves,
    from_elements,
    leaves_of,
    repack,
)
from backend.frontend.translate.emitter import Emitter
from backend.frontend.translate.integers import Integers
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type, integer
from backend.ir.values import FALSE, TRUE, Constant, Value

Entry = TypeVar("Entry")


class Registry(dict[str, Entry]):
    """Functions by name. The decorator `of` enters one under several."""

    def of(self, *names: str) -> Callable[[Entry], Entry]:
        def register(entry: Entry) -> Entry:
            self.update(dict.fromkeys(names, entry))
            return entry

        return register


Operation = Callable[[Emitter, Statement, Sequence[Datum]], Datum]
OPERATIONS = Registry[Operation]()

_SHIFTS = {"shl": Opcode.SHL, "lshr": Opcode.SHR, "ashr": Opcode.ASR}
_OPPOSITES = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt", "eq": "ne"}


def rows(operands: Sequence[Datum]) -> list[tuple[Leaves, ...]]:
    """The operands' elements side by side. A scalar beside vectors goes with every element."""
    count = max(types.count_of(operand.type) for operand in operands)
    columns = (operand.elements() * (count // types.count_of(operand.type)) for operand in operands)
    return list(zip(*columns, strict=True))


@OPERATIONS.of(*INTEGER_OPERATIONS)
def _integer_arithmetic(b: Emitter, s: Statement, operands: Sequence[Datum]) -> Datum:
    n = Integers(b, operands[0].element.bits)

    def compute(x: Leaves, y: Leaves) -> Leaves:
        if s.opcode in _SHIFTS:
            return n.shifted(_SHIFTS[s.opcode], x, y)
        if s.opcode in ("add", "sub"):
            return n.add(x, y, Opcode[s.opcode.upper()])
        if "disjoint" in s.keywords and all(isinstance(part, Constant) for part in y):
            return n.add(x, y, Opcode.ADD)  # 4*i | 1 was 4*i + 1, and addresses compare as sums
        if s.opcode == "mul":
            return n.multiply(x, y)
        if s.opcode in ("and", "or", "xor"):
            return n.logic(Opcode[s.opcode.upper()], x, y)
        return n.divide(Opcode[s.opcode[1:].upper()], x, y, signed=s.opcode[0] == "s")

    return from_elements(operands[0].type, (compute(*row) for row in rows(operands)))


@OPERATIONS.of("fadd", "fsub", "fmul")
def _float_arithmetic(b: Emitter, s: Statement, operands: Sequence[Datum]) -> Datum:
    opcode = Opcode[s.opcode[1:].upper()]
    type = FLOAT_TYPES[operands[0].element.bits]
    may_contract = "contract" in s.keywords or "fast" in s.keywords
    results = (b.op(opcode, type, *x, *y, fusable=may_contract) for x, y in rows(operands))
    return from_elements(operands[0].type, results)


@OPERATIONS.of("fneg")
def _negate(b: Emitter, _: Statement, operands: Sequence[Datum]) -> Datum:
    (x,) = operands
    return from_elements(x.type, (b.negate(FLOAT_TYPES[x.element.bits], v) for v in x.leaves))


@OPERATIONS.of("freeze")
def _freeze(_: Emitter, __: Statement, operands: Sequence[Datum]) -> Datum:
    return operands[0]


@OPERATIONS.of("icmp")
def _compare_integers(b: Emitter, s: Statement, operands: Sequence[Datum]) -> Datum:
    predicate = s.keywords[-1]
    n = Integers(b, operands[0].element.bits)
    opcode = Opcode[predicate[-2:].upper()]
    signed = predicate[0] == "s"
    results = (n.compare(opcode, x, y, signed) for x, y in rows(operands))
    return from_elements(types.shaped_like(operands[0].type, types.BOOL), results)


@OPERATIONS.of("fcmp")
def _compare_floats(b: Emitter, s: Statement, operands: Sequence[Datum]) -> Datum:
    predicate = s.keywords[-1]
    type = FLOAT_TYPES[operands[0].element.bits]
    if {"nnan", "fast"}.intersection(s.keywords) and predicate[1:] in {*_OPPOSITES, "ne"}:
        predicate = "une" if predicate[1:] == "ne" else f"o{predicate[1:]}"
    results = (float_comparison(b, predicate, type, *x, *y) for x, y in rows(operands))
    return from_elements(types.shaped_like(operands[0].type, types.BOOL), results)


def float_comparison(b: Emitter, predicate: str, type: Type, x: Value, y: Value) -> Value:
    """A predicate that starts with `u` also holds if either side is a NaN."""
    match predicate:
        case "true" | "false":
            return TRUE if predicate == "true" else FALSE
        case "one":
            sides = (b.op(opcode, type, x, y) for opcode in (Opcode.LT, Opcode.GT))
            return b.op(Opcode.OR, Type.BOOL, *sides)
        case "uno":
            return b.op(Opcode.OR, Type.BOOL, _is_nan(b, type, x), _is_nan(b, type, y))
        case "ord":
            return b.invert(float_comparison(b, "uno", type, x, y))
        case _ if predicate[0] == "o" or predicate == "une":
            return b.op(Opcode[predicate[1:].upper()], type, x, y)
    return b.invert(float_comparison(b, f"o{_OPPOSITES[predicate[1:]]}", type, x, y))


def _is_nan(b: Emitter, type: Type, value: Value) -> Value:
    if isinstance(value, Constant):
        return TRUE if value.real != value.real else FALSE
    return b.op(Opcode.NE, type, value, value)


@OPERATIONS.of("select")
def _select(b: Emitter, _: Statement, operands: Sequence[Datum]) -> Datum:
    condition, x, y = operands
    repeats = len(x.leaves) // len(condition.leaves)
    conditions = [each for each in condition.leaves for _ in range(repeats)]
    columns = zip(leaves_of(x.type), conditions, x.leaves, y.leaves, strict=True)
    return from_elements(x.type, (b.op(Opcode.SEL, leaf.type, *rest) for leaf, *rest in columns))


@OPERATIONS.of("trunc", "zext", "sext", "ptrtoint", "ptrtoaddr", "inttoptr", "addrspacecast")
def _resize(b: Emitter, s: Statement, operands: Sequence[Datum]) -> Datum:
    n = Integers(b, operands[0].element.bits)
    bits = types.element_of(s.type).bits
    results = (n.resized(x, bits, signed=s.opcode == "sext") for x in operands[0].elements())
    return from_elements(s.type, results)


@OPERATIONS.of("fptrunc", "fpext")
def _change_precision(b: Emitter, s: Statement, operands: Sequence[Datum]) -> Datum:
    old = FLOAT_TYPES[operands[0].element.bits]
    new = FLOAT_TYPES[types.element_of(s.type).bits]
    return from_elements(s.type, (b.convert(new, old, x) for x in operands[0].leaves))


def _convertible(b: Emitter, type: types.Type) -> Integers:
    bits = types.element_of(type).bits
    if bits > Family.QWORD:
        raise UnsupportedError(f"converting between floats and {bits}-bit integers is unsupported")
    return Integers(b, bits)


@OPERATIONS.of("uitofp", "sitofp")
def _integer_to_float(b: Emitter, s: Statement, operands: Sequence[Datum]) -> Datum:
    n = _convertible(b, operands[0].type)
    signed = s.opcode == "sitofp"
    new = FLOAT_TYPES[types.element_of(s.type).bits]

    def convert(x: Leaves) -> Value:
        if n.family is Family.BOOL:
            return b.op(Opcode.SEL, new, *x, -1 if signed else 1, 0)
        return b.convert(new, integer(n.family, signed), *n.filled(x, signed))

    return from_elements(s.type, map(convert, operands[0].elements()))


@OPERATIONS.of("fptoui", "fptosi")
def _float_to_integer(b: Emitter, s: Statement, operands: Sequence[Datum]) -> Datum:
    n = _convertible(b, s.type)
    old = FLOAT_TYPES[operands[0].element.bits]
    new = integer(max(n.family, Family.BYTE), signed=s.opcode == "fptosi")
    converted = (b.resize(b.convert(new, old, x), n.family) for x in operands[0].leaves)
    return from_elements(s.type, (n.wrapped([x]) for x in converted))


@OPERATIONS.of("bitcast")
def _bitcast(b: Emitter, s: Statement, operands: Sequence[Datum]) -> Datum:
    (x,) = operands
    return Datum(s.type, repack(b, x.leaves, leaves_of(x.type), leaves_of(s.type)))


def pick(b: Emitter, elements: Sequence[Leaves], index: Value) -> Leaves:
    """An index past the end gives the first element; LLVM leaves that case undefined."""
    if isinstance(index, Constant):
        return elements[index.bits if index.bits < len(elements) else 0]
    result = elements[0]
    for position, element in enumerate(elements[1:], start=1):
        result = _replaced_if(b, _equals(b, index, position), result, element)
    return result


def _equals(b: Emitter, index: Value, position: int) -> Value:
    return b.op(Opcode.EQ, Type.UINT32, b.resize(index, Family.DWORD), position)


def _replaced_if(b: Emitter, condition: Value, old: Leaves, new: Leaves) -> Leaves:
    pairs = zip(new, old, strict=True)
    return tuple(b.op(Opcode.SEL, integer(x.family), condition, x, y) for x, y in pairs)


@OPERATIONS.of("extractelement")
def _extract_element(b: Emitter, _: Statement, operands: Sequence[Datum]) -> Datum:
    vector, index = operands
    return Datum(vector.element, pick(b, vector.elements(), index.leaves[0]))


@OPERATIONS.of("insertelement")
def _insert_element(b: Emitter, _: Statement, operands: Sequence[Datum]) -> Datum:
    vector = operands[0]
    new = operands[1].leaves
    index = operands[2].leaves[0]
    elements = vector.elements()
    for position, old in enumerate(elements):
        if not isinstance(index, Constant):
            elements[position] = _replaced_if(b, _equals(b, index, position), old, new)
        elif index.bits == position:
            elements[position] = new
    return from_elements(vector.type, elements)


@OPERATIONS.of("shufflevector")
def _shuffle(b: Emitter, _: Statement, operands: Sequence[Datum]) -> Datum:
    first, second, mask = operands
    elements = first.elements() + second.elements()
    type = types.shaped_like(mask.type, first.element)
    return from_elements(type, (pick(b, elements, index) for index in mask.leaves))


@OPERATIONS.of("extractvalue", "insertvalue")
def _member(_: Emitter, s: Statement, operands: Sequence[Datum]) -> Datum:
    whole = operands[0]
    type = operands[0].type
    start = 0
    for index in s.indexes:
        assert not isinstance(type, types.Scalar)
        parts = [member for _, member in types.members(type)]
        start += sum(len(leaves_of(earlier)) for earlier in parts[:index])
        type = parts[index]
    end = start + len(leaves_of(type))
    if s.opcode == "extractvalue":
        return Datum(type, whole.leaves[start:end])
    return Datum(whole.type, whole.leaves[:start] + operands[1].leaves + whole.leaves[end:])


def split_offset(type: types.Type, indexes: Sequence[Datum]) -> tuple[int, list[tuple[Datum, int]]]:
    """A getelementptr's constant offset, and each variable index with its stride in bytes."""
    fixed = 0
    scaled = []
    type = types.Array(0, type)
    for index in indexes:
        value = index.leaves[0]
        if isinstance(type, types.Struct):
            assert isinstance(value, Constant)
            fixed = fixed + type.offsets[value.bits]
            type = type.fields[value.bits]
            continue
        assert not isinstance(type, types.Scalar)
        type = type.element
        if isinstance(value, Constant) and index.element.bits == value.family:
            fixed += value.signed * type.size
        else:
            scaled.append((index, type.size))
    return fixed, scaled


@OPERATIONS.of("getelementptr")
def _element_address(b: Emitter, s: Statement, operands: Sequence[Datum]) -> Datum:
    if any(isinstance(operand.type, types.Vector) for operand in operands):
        raise UnsupportedError("getelementptr on vectors is not supported")
    base, *indexes = operands
    pointer = base.value
    fixed, scaled = split_offset(s.type, indexes)
    for index, stride in scaled:
        wide = Integers(b, index.element.bits).resized(index.leaves, 64, signed=True)
        offset = b.op(Opcode.MUL, Type.INT64, *wide, stride)
        pointer = b.op(Opcode.ADD, Type.POINTER, pointer, offset)
    return Datum(base.type, (b.op(Opcode.ADD, Type.POINTER, pointer, fixed),))
