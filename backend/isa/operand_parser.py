"""Reading one operand of an instruction."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from backend.abi.interface import AddressPart, Relocation, Segment
from backend.isa.instruction import FULL_WRITE_MASK, IDENTITY_SWIZZLE, MAX_TOKEN, Instruction
from backend.isa.literals import float_bits, immediate_width, is_scalar_float, nan_bits
from backend.isa.opcodes import Form, Opcode
from backend.isa.operands import (
    NO_MACRO_REGISTER,
    NULL,
    PACKED_TERNARY,
    SCALAR,
    Destination,
    Immediate,
    Indirect,
    Region,
    Register,
    RegisterFile,
    Source,
    macro_region,
    ternary_region,
)
from backend.isa.printer import CHANNEL_NAMES
from backend.isa.scanner import Scanner
from backend.isa.targets import TARGETS, Target
from backend.isa.types import COMMON_TYPES, SUB_BYTE_TYPES, Type

# Far past what the hardware allows, so that illegal code parses, yet small enough to draw.
_MAX_REGISTER = 4095
_MAX_ELEMENTS = 255
_MAX_INDIRECT_OFFSET = 1 << 16

_NUMBERED_FILES = "r|acc|a|mme|f|msg|sr|cr|n|tdr|tm|fc|dbg"
_REGISTER = re.compile(rf"({_NUMBERED_FILES})([0-9]{{1,9}})\b|(null|ce|sp|ip)([0-9]{{0,2}})\b")
_INDIRECT = re.compile(r"r *\[")
_STARTS_REGISTER = re.compile(rf"[-~]? *(?:\(abs\)|{_INDIRECT.pattern}|{_REGISTER.pattern})")
_NEGATION = re.compile(r"[-~]")
_SUBREGISTER_DOT = re.compile(r"\.(?=[0-9])")
_MACRO_REGISTER = re.compile(r"\.(?:mme([0-7])|acc([2-9])|nomme|noacc)\b")
_WRITE_MASK = re.compile(r"\.(none|(?=[xyzw])x?y?z?w?)\b")
_SWIZZLE = re.compile(r"\.([xyzw]{4})\b")
_TYPE_NAME = re.compile(r"\w+")
_TYPES = {type.suffix: type for type in Type}
_MATRIX_BYTES = {"u8": Type.UB, "s8": Type.B}  # other names, on `dpas`
_LENGTH = re.compile(r":(?= *[0-9])")
_TOKEN_SET = re.compile(r"\((?= *[$)])")

_FLOAT = re.compile(
    r"([-+]?) *(?:(?P<hexadecimal>0[xX](?:[0-9a-fA-F]*\.)?[0-9a-fA-F]+[pP][-+]?[0-9]{1,4})"
    r"|(?P<decimal>[0-9]+(?:\.[0-9]+(?:[eE][-+]?[0-9]+)?|[eE][-+]?[0-9]+)|inf)"
    r"|(?P<nan>[qs]?nan))(?!\w)"
)
_OPENING = re.compile(r"\(")
_DECIMAL_INTEGER = re.compile(r"[-+]? *[0-9]+ *:")
_RELOCATION = re.compile(r"/\*@(?:(low|high) )?([.a-z]+)([-+][0-9]{1,18})\*/")

# A register operand without spaces, comments or channel selects.
_PLAIN_OPERAND = re.compile(r"[-~a-z][-.a-z0-9]*<[0-9;,]+>:[a-z]+\b")

_FIRST_MACRO_SUFFIX = 2  # `.acc2` to `.acc9` are older names of `.mme0` to `.mme7`


class _Place(NamedTuple):
    register: Register | Indirect
    subregister: int | None  # None if the text gives none


T = TypeVar("T")

# Long code names the same few operands again and again, so each text is parsed once.
KnownOperands = dict[tuple[object, ...], Any]


class OperandParser:
    """Reads the operands of one instruction, filling in what IGA lets the text leave out."""

    def __init__(
        self, scanner: Scanner, head: Instruction, target: Target, known: KnownOperands
    ) -> None:
        form = head.opcode.form
        self._target = target
        self._scanner = scanner
        self._known = known
        self._form = form
        self._exec_size = head.exec_size
        self._is_macro = head.is_macro
        self._is_align1_ternary = head.align1_ternary
        self._has_types = form not in (Form.SEND, Form.BRANCH) and head.opcode is not Opcode.SYNC
        self._has_regions = self._has_types and form is not Form.MATRIX
        self.write_mask = FULL_WRITE_MASK
        self.swizzles: list[int] = []
        self.selects_channels = False

    def at_register(self) -> bool:
        return bool(self._scanner.peek(_STARTS_REGISTER))

    def destination(self) -> Destination:
        return self._recall("dst", self._destination)

    def source(self) -> Source | Immediate:
        self.swizzles.append(IDENTITY_SWIZZLE)
        return self._recall("src", self._source)

    def payload(self) -> tuple[Source, int | None]:
        """A send's src1 from Xe on, with the length that may follow it."""
        scanner = self._scanner
        register, subregister = self._place("a register or null")
        if scanner.take(_LENGTH):
            length = scanner.bounded("a payload's length", _MAX_ELEMENTS)
            return Source(register, Type.UD, subregister or 0), length
        return Source(register, self._type(), subregister or 0), None

    def sync_source(self) -> Source | Immediate:
        """null, a set of tokens such as `($1,$3)`, or a number."""
        scanner = self._scanner
        if self.at_register():
            source = self._source()
            assert isinstance(source, Source)
            return Source(NULL, Type.UD) if source.register == NULL else source
        mask = 0
        if scanner.take(_TOKEN_SET):
            while not scanner.accept(")"):
                if mask:
                    scanner.expect(",")
                scanner.expect("$")
                mask |= 1 << scanner.bounded("a token", MAX_TOKEN)
        else:
            mask = scanner.bounded("null, or tokens such as ($1,$3)", 0xFFFF_FFFF)
            self._type()
        return Immediate(mask, Type.UD)

    def _recall(self, role: str, parse: Callable[[], T]) -> T:
        plain = self._scanner.peek(_PLAIN_OPERAND)
        if plain is None or self._is_macro or not self._has_regions:
            return parse()
        key = (plain[0], role, self._form is Form.TERNARY)
        if key in self._known:
            self._scanner.take(_PLAIN_OPERAND)
        else:
            self._known[key] = parse()
        operand: T = self._known[key]
        return operand

    def _destination(self) -> Destination:
        scanner = self._scanner
        register, subregister = self._place("a destination register")
        macro_register = self._macro_register()
        stride = 1
        if scanner.accept("<"):
            stride = scanner.bounded("a stride", _MAX_ELEMENTS)
            scanner.expect(">")
        if mask := scanner.take(_WRITE_MASK):
            self.selects_channels = True
            self.write_mask = sum(1 << n for n, name in enumerate(CHANNEL_NAMES) if name in mask[1])
        stride = stride if self._has_regions else 1
        return Destination(register, self._type(), subregister or 0, stride, macro_register)

    def _source(self) -> Source | Immediate:
        if not self.at_register():
            return self._immediate()
        scanner = self._scanner
        negate = bool(scanner.take(_NEGATION))
        absolute = scanner.accept("(abs)")
        place = self._place("a register")
        macro_register = self._macro_register()
        region = self._region(place) if scanner.accept("<") else None
        if swizzle := scanner.take(_SWIZZLE):
            self.selects_channels = True
            channels = map(CHANNEL_NAMES.index, swizzle[1])
            self.swizzles[-1] = sum(channel << 2 * n for n, channel in enumerate(channels))
        type = self._type()
        if region is None or self._form in (Form.SEND, Form.MATRIX):
            region = self._default_region(place, type)
        subregister = place.subregister or 0
        return Source(place.register, type, subregister, region, negate, absolute, macro_register)

    def descriptor(self, what: str) -> int | Source:
        scanner = self._scanner
        if scanner.peek(_REGISTER) or scanner.peek(_INDIRECT):
            register, subregister = self._place(what)
            if scanner.accept("<"):
                self._region(_Place(register, subregister))
            return Source(register, self._type(), subregister or 0)
        start = scanner.position
        value = scanner.term(what)
        if not 0 <= value < 1 << 32:
            raise scanner.error("a descriptor is an unsigned number of 32 bits", start)
        return value

    def _place(self, what: str) -> _Place:
        scanner = self._scanner
        if scanner.take(_INDIRECT):
            return _Place(self._indirect(), None)
        match = scanner.need(_REGISTER, what)
        file = RegisterFile(match[1] or match[3])
        number = int(match[2] or match[4] or 0)
        if number > _MAX_REGISTER:
            raise scanner.error(f"there is no register {match[0]}", match.start())
        if file is RegisterFile.ACCUMULATOR and number >= self._target.first_macro_accumulator:
            file = RegisterFile.MATH_MACRO
            number -= self._target.first_macro_accumulator
        if scanner.take(_SUBREGISTER_DOT):
            return _Place(Register(file, number), scanner.bounded("a subregister", _MAX_ELEMENTS))
        return _Place(Register(file, number), None)

    def _indirect(self) -> Indirect:
        scanner = self._scanner
        scanner.expect("a0.")
        address = scanner.bounded("a word of a0", _MAX_ELEMENTS)
        if scanner.accept("]"):
            return Indirect(address)
        scanner.accept(",")
        start = scanner.position
        offset = scanner.expression("an offset or ']'")
        if abs(offset) > _MAX_INDIRECT_OFFSET:
            raise scanner.error("this offset is far outside the register file", start)
        scanner.expect("]")
        return Indirect(address, offset)

    def _macro_register(self) -> int | None:
        if not self._is_macro:
            return None
        match = self._scanner.need(_MACRO_REGISTER, "a macro register, .mme0 to .mme7 or .nomme")
        if match[2]:
            return int(match[2]) - _FIRST_MACRO_SUFFIX
        return int(match[1]) if match[1] else NO_MACRO_REGISTER

    def _region(self, place: _Place) -> Region:
        """After the `<`: `V;W,H`, `W,H` if indirect, and with three sources `V;H` or `H`."""
        scanner = self._scanner
        is_ternary = self._form is Form.TERNARY
        first = scanner.bounded("a stride", _MAX_ELEMENTS)
        if is_ternary and scanner.accept(">"):
            if self._is_align1_ternary:
                return Region(first, 1, 0)
            return Region(2 * first, 2, first) if first else SCALAR
        if isinstance(place.register, Indirect) and scanner.accept(","):
            vstride = None
            width = first
        else:
            scanner.expect(";")
            vstride = first
            width = scanner.bounded("a width", _MAX_ELEMENTS)
            if is_ternary and scanner.accept(">"):
                return ternary_region(first, hstride=width)
            scanner.expect(",")
        hstride = scanner.bounded("a stride", _MAX_ELEMENTS)
        scanner.expect(">")
        return Region(vstride, width, hstride)

    def _default_region(self, place: _Place, type: Type) -> Region:
        """As in IGA, a subregister without a region means that one element."""
        if self._is_macro:
            return macro_region(type)
        is_one_element = place.subregister is not None or self._exec_size == 1
        if not self._has_regions or is_one_element:
            return SCALAR
        is_align16 = self._form is Form.TERNARY and not self._is_align1_ternary
        return PACKED_TERNARY if is_align16 else Region(1, 1, 0)

    def _type(self) -> Type:
        if self._has_types or self._scanner.text.startswith(":", self._scanner.position):
            type = self._written_type()
            return Type.D if self._form is Form.BRANCH and type is Type.UD else type
        return Type.D if self._form is Form.BRANCH else Type.UD

    def _written_type(self) -> Type:
        scanner = self._scanner
        if not scanner.accept(":"):
            raise scanner.expected("a type, such as :d or :f")
        name = scanner.need(_TYPE_NAME, "a type")
        type = _TYPES.get(name[0])
        if self._form is Form.MATRIX and (found := type or _MATRIX_BYTES.get(name[0])):
            return found
        if type is None:
            known = (each for each in Type if each in COMMON_TYPES or each in self._target.types)
            names = ", ".join(each.suffix for each in known)
            message = f"unknown type {name[0][:20]!r}; the types are {names}"
            raise scanner.error(message, name.start())
        if type in SUB_BYTE_TYPES:
            raise scanner.error(f"only dpas takes :{type.suffix}", name.start())
        if type not in COMMON_TYPES and not self._has_bits_for(type):
            raise scanner.error(f"{self._target.name} has no :{type.suffix}", name.start())
        return type

    def _has_bits_for(self, type: Type) -> bool:
        """A type that only a neighbour with the same encoding has is left to the rules."""
        encoding = self._target.encoding
        return any(type in each.types for each in TARGETS.values() if each.encoding == encoding)

    def _immediate(self) -> Immediate:
        literal = self._scanner.take(_FLOAT)
        bits, type = self._float(literal) if literal else self._integer()
        return Immediate(bits, type, self._relocation())

    def _integer(self) -> tuple[int, Type]:
        scanner = self._scanner
        start = scanner.position
        is_decimal = scanner.peek(_DECIMAL_INTEGER)
        value = scanner.expression("a source operand")
        type = self._written_type()
        if type.is_float and not type.is_vector and is_decimal and value:
            message = f"write {value}.0 for that value, or hexadecimal for the bits of a float"
            raise scanner.error(message, start)
        width = immediate_width(type)
        if not -(1 << width - 1) <= value < 1 << width:
            raise scanner.error(f"{value} does not fit the {width} bits of :{type.suffix}", start)
        return value % (1 << width), type

    def _float(self, literal: re.Match[str]) -> tuple[int, Type]:
        scanner = self._scanner
        negative = literal[1] == "-"
        payload = scanner.term("a payload") if literal["nan"] and scanner.peek(_OPENING) else 0
        type = self._written_type()
        if not is_scalar_float(type):
            what = "written as its bits" if type not in COMMON_TYPES else "an integer"
            raise scanner.error(f"an immediate of :{type.suffix} is {what}", literal.start())
        if literal["nan"]:
            bits = nan_bits(payload, type, quiet=literal["nan"] != "snan", negative=negative)
        elif (magnitude := _magnitude(literal)) is None:
            bits = None
        else:
            bits = float_bits(-magnitude if negative else magnitude, type)
        if bits is None:
            raise scanner.error(f"this value does not fit :{type.suffix}", literal.start())
        return bits, type

    def _relocation(self) -> Relocation | None:
        match = self._scanner.take(_RELOCATION)
        if match is None:
            return None
        if match[2] not in list(Segment):
            message = f"unknown segment {match[2][:30]!r}; the segments are {', '.join(Segment)}"
            raise self._scanner.error(message, match.start(2))
        part = AddressPart[match[1].upper()] if match[1] else AddressPart.WHOLE
        return Relocation(Segment(match[2]), int(match[3]), part)


def _magnitude(literal: re.Match[str]) -> float | None:
    """None if a finite literal is too large even for a double."""
    try:
        value = float(literal["decimal"] or float.fromhex(literal["hexadecimal"]))
    except OverflowError:
        return None
    return value if math.isfinite(value) or literal["decimal"] == "inf" else None
