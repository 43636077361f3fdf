"""One line of GBE IR as an instruction."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeVar

from backend.abi.interface import Segment
from backend.base.errors import Error
from backend.base.provenance import Origin
from backend.ir.instruction import Access, Instruction, Space, Sync
from backend.ir.opcodes import ACCESSES, Opcode
from backend.ir.types import Family, Type
from backend.ir.values import FALSE, TRUE, Constant, Register, Value, constant
from backend.ir.verifier import expected_families
from backend.isa.messages import AtomicOperation

Choice = TypeVar("Choice")
RegisterLookup = Callable[[str, Family], Register]

_TYPES = {type.text: type for type in Type}
_OPERATIONS = {operation.name.lower(): operation for operation in AtomicOperation}
_SYNCS = {str(part.name).lower(): part for part in Sync}
_BRANCH = re.compile(r"BRA(?:<(\S+)> -> label\$(\d+) else| ->) label\$(\d+)")
_PHI = re.compile(r"(\S+)((?: \[\S+ label\$\d+\])+)")
_BITCAST = re.compile(r"\{(.+?)\} \{(.+)\}")
_ACCESS = re.compile(
    r"(?:\{(?P<dsts>.+?)\} )?(?P<address>[^{\s]+) (?:\{(?P<data>.+)\} )?"
    r"(?:a64|bti:(?P<surface>\d+)|bti:(?P<index>[^(\s]+)\((?P<surfaces>\d+(?:,\d+)+)\))"
)


def choose(word: str, choices: Mapping[str, Choice], what: str) -> Choice:
    if word not in choices:
        raise Error(f"unknown {what} {word!r}")
    return choices[word]


def _matched(pattern: re.Pattern[str], text: str, form: str) -> re.Match[str]:
    if found := pattern.fullmatch(text):
        return found
    raise Error(f"expected {form}")


def parse_instruction(text: str, origin: Origin, register: RegisterLookup) -> Instruction:
    """The opcode and type decide the family of each operand, so registers need no declaration."""
    shape, dsts, sources = _shape(" ".join(text.split()), origin)
    shape = replace(
        shape, dsts=(Register("", Family.BOOL),) * len(dsts), sources=(FALSE,) * len(sources)
    )
    dst_families, families = expected_families(shape)
    if (len(dst_families), len(families)) != (len(dsts), len(sources)):
        counts = f"{len(dst_families)} results and {len(families)} sources"
        raise Error(f"{shape.opcode.name} takes {counts} here")
    type = shape.source_type or shape.type
    first_typed = len(sources) - len(shape.data) if shape.access else 0

    def value(position: int, word: str, family: Family) -> Value:
        if word.startswith("%"):
            return register(word, family)
        return _constant(word, family, type if position >= first_typed else Type.UINT64)

    return replace(
        shape,
        dsts=tuple(map(register, dsts, dst_families)),
        sources=tuple(map(value, range(len(sources)), sources, families)),
    )


def _shape(text: str, origin: Origin) -> tuple[Instruction, list[str], list[str]]:
    """The instruction without its operands, and the words for those."""
    if text.startswith("BRA"):
        form = "BRA -> label$N, or BRA<%c> -> label$N else label$M"
        condition, *targets = _matched(_BRANCH, text, form).groups()
        labels = tuple(int(target) for target in targets if target)
        branch = Instruction(Opcode.BRA, Type.BOOL, (), (), origin, labels=labels)
        return branch, [], [condition] if condition else []
    head, _, rest = text.partition(" ")
    name, *suffixes = head.split(".")
    opcode = choose(name, Opcode.__members__, "opcode")
    if opcode in (Opcode.RET, Opcode.SYNC):
        parts = [choose(suffix, _SYNCS if name == "SYNC" else {}, "suffix") for suffix in suffixes]
        sync = Sync(sum(part.value for part in set(parts))) if name == "SYNC" else None
        return Instruction(opcode, Type.BOOL, (), (), origin, sync=sync), [], rest.split()

    suffixes.reverse()

    def suffix(choices: Mapping[str, Choice], what: str) -> Choice:
        if not suffixes:
            raise Error(f"{head} lacks its {what}")
        return choose(suffixes.pop(), choices, what)

    def flag(word: str) -> bool:
        return suffixes[-1:] == [word] and bool(suffixes.pop())

    i = Instruction(opcode, suffix(_TYPES, "type"), (), (), origin)
    dsts = rest.split()[:1]
    sources = rest.split()[1:]
    if opcode in (Opcode.CVT, Opcode.SAT_CVT, Opcode.BITCAST):
        i = replace(i, source_type=suffix(_TYPES, "source type"))
    if opcode is Opcode.BITCAST:
        dsts, sources = map(str.split, _matched(_BITCAST, rest, "{results} {sources}").groups())
    elif opcode is Opcode.PHI:
        words = _matched(_PHI, rest, "a result, then [value label$N] for each way in")[2].split()
        sources = [word[1:] for word in words[::2]]
        i = replace(i, labels=tuple(int(word[len("label$") : -1]) for word in words[1::2]))
    elif opcode is Opcode.LOADI:
        segments = {f"@{segment}": segment for segment in Segment}
        i = replace(i, segment=choose(" ".join(sources), segments, "segment"))
        sources = []
    elif opcode in ACCESSES:
        found = _matched(_ACCESS, rest, "{results} address {data}, then bti:N or a64")
        surfaces = (found["surface"] or found["surfaces"] or "").replace(",", " ").split()
        space = suffix({space.value: space for space in Space}, "address space")
        operation = suffix(_OPERATIONS, "operation") if opcode is Opcode.ATOMIC else None
        aligned = bool(operation) or suffix({"aligned": True, "unaligned": False}, "alignment")
        is_block = flag("block")
        volatile = flag("volatile")
        indexes = tuple(map(int, surfaces))
        access = Access(space, aligned, volatile, indexes, operation, is_block=is_block)
        i = replace(i, access=access)
        dsts = (found["dsts"] or "").split()
        sources = " ".join(filter(None, found.group("address", "index", "data"))).split()
    i = replace(i, fusable=i.type.is_float and flag("fusable"))
    if suffixes:
        raise Error(f"unknown suffix {suffixes[-1]!r}")
    return i, dsts, sources


def _constant(word: str, family: Family, type: Type) -> Constant:
    """Hexadecimal gives the bits, whatever the type."""
    if family is Family.BOOL:
        return choose(word, {"true": TRUE, "false": FALSE}, "bool")
    try:
        if type.is_float and type.family is family and not word.startswith("0x"):
            return constant(float(word), type)
        number = int(word, 0)
    except ValueError:
        raise Error(f"{word!r} is neither a register nor a number of this type") from None
    if not -(1 << family - 1) <= number <= family.mask:
        raise Error(f"{word} does not fit {family.value} bits")
    return Constant(number & family.mask, family)
