"""Reading GBE IR's text form, which `printer.py` writes."""

import itertools
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from backend.abi.interface import (
    IMAGE_FIELDS,
    SAMPLER_FIELDS,
    DataPointer,
    PayloadKind,
    Relocation,
    Segment,
)
from backend.abi.signature import (
    SCALAR_TYPES,
    Parameter,
    ParameterKind,
    image_parameter,
    require_room_for,
    usual_parameter,
)
from backend.base import limits
from backend.base.errors import Error, InternalError, Location
from backend.base.provenance import Origin
from backend.base.wording import counted
from backend.ir.analysis.flow import live_on_entry
from backend.ir.function import Block, Function, Input, ThreadInput, binding_table
from backend.ir.image_parser import parse_image_type, parse_image_use, with_access
from backend.ir.instruction import Access, Instruction, Space, Sync
from backend.ir.opcodes import ACCESSES, IMAGE_READS, IMAGE_WRITES, Opcode
from backend.ir.passes.order_blocks import order_blocks
from backend.ir.printer import FORMAT_VERSION
from backend.ir.types import Family, Type
from backend.ir.values import FALSE, TRUE, Constant, Register, Value, constant
from backend.ir.verifier import expected_families, verify, verify_blocks
from backend.isa.messages import AtomicOperation
from backend.isa.targets import Target

_WORD = re.compile(r'"(?:[^"\\]|\\.)*"|//.*|\S+')
_REGISTER = re.compile(r"%[\w.]+", re.ASCII)
_FAMILIES = {family.name.lower(): family for family in Family}
_SEGMENTS = {segment.value: segment for segment in Segment}
_DTYPES: dict[str, str | None] = {dtype: dtype for dtype, _ in SCALAR_TYPES.values()} | {"": None}

# What can be an input: its family, how many dimensions it has, and the parameters it belongs to.
_INPUTS: dict[PayloadKind | ThreadInput, tuple[Family | None, int, tuple[ParameterKind, ...]]] = {
    ThreadInput.LOCAL_ID: (Family.WORD, 3, ()),
    ThreadInput.GROUP_ID: (Family.DWORD, 3, ()),
    ThreadInput.THREAD_INDEX: (Family.DWORD, 1, ()),
    ThreadInput.THREAD_SLOT: (Family.DWORD, 1, ()),
    PayloadKind.GLOBAL_OFFSET: (Family.DWORD, 3, ()),
    PayloadKind.GLOBAL_SIZE: (Family.DWORD, 3, ()),
    PayloadKind.GROUP_COUNT: (Family.DWORD, 3, ()),
    PayloadKind.LOCAL_SIZE: (Family.DWORD, 3, ()),
    PayloadKind.ENQUEUED_LOCAL_SIZE: (Family.DWORD, 3, ()),
    PayloadKind.WORK_DIMENSIONS: (Family.DWORD, 1, ()),
    PayloadKind.PRIVATE_BASE: (Family.QWORD, 1, ()),
    PayloadKind.PRINTF_BUFFER: (Family.QWORD, 1, ()),
    PayloadKind.BUFFER_ADDRESS: (Family.QWORD, 1, (ParameterKind.GLOBAL, ParameterKind.CONSTANT)),
    PayloadKind.LOCAL_OFFSET: (Family.DWORD, 1, (ParameterKind.LOCAL,)),
    PayloadKind.VALUE: (None, 0, (ParameterKind.VALUE,)),
    **dict.fromkeys(IMAGE_FIELDS, (Family.DWORD, 1, (ParameterKind.IMAGE,))),
    **dict.fromkeys(SAMPLER_FIELDS, (Family.DWORD, 1, (ParameterKind.SAMPLER,))),
}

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


def parse_functions(text: str, path: str, target: Target) -> list[Function]:
    """The text does not name a target, so it opens for any."""
    if len(text) > limits.MAX_PREPROCESSED_BYTES:
        limit = limits.MAX_PREPROCESSED_BYTES >> 20
        raise Error(f"the file is larger than the limit of {limit} MiB")
    readers: dict[str, _FunctionParser] = {}
    for number, line in enumerate(text.split("\n"), start=1):
        words = [word for word in _WORD.findall(line) if not word.startswith("//")]
        place = Location(path, number)
        try:
            if words[:1] == [".version"]:
                if words[1:] != [str(FORMAT_VERSION)]:
                    raise Error(f"this gbetui reads version {FORMAT_VERSION} of GBE IR")
            elif words[:1] == [".decl_function"]:
                (name,) = map(_unquoted, _exactly(1, words[1:]))
                if name in readers:
                    raise Error(f"two functions are named {name}")
                readers[name] = _FunctionParser(name, place, target)
            elif words and not readers:
                raise Error("expected .decl_function NAME")
            elif words:
                next(reversed(readers.values())).read(words, place)
        except Error as error:
            raise Error(error.message, place) from None
    return [reader.function() for reader in readers.values()]


def _exactly(count: int, words: list[str]) -> list[str]:
    if len(words) != count:
        raise Error(f"expected {counted(count, 'value')}, not {len(words)}")
    return words


def _unquoted(word: str) -> str:
    try:
        return str(json.loads(word)) if word.startswith('"') else word
    except ValueError:
        raise Error(f"{word} is no well-formed string") from None


def _number(word: str, most: int, least: int = 0) -> int:
    if not re.fullmatch(r"-?[0-9]{1,19}", word) or not least <= int(word) <= most:
        raise Error(f"expected a number from {least} to {most}, not {word!r}")
    return int(word)


# By directive: the function's field, and how to read its one word for a target.
_ATTRIBUTES: dict[str, tuple[str, Callable[[str, Target], Any]]] = {
    ".local_memory": ("local_memory", lambda word, t: _number(word, t.max_local_memory)),
    ".private_memory": ("private_memory", lambda word, _: _number(word, limits.MAX_PRIVATE_BYTES)),
    ".groups": (
        "has_uniform_groups",
        lambda word, _: _choose(word, {"non_uniform": False}, "kind"),
    ),
    ".simd": ("required_simd", lambda word, t: _number(word, t.channel_count, 1)),
    ".denormals": ("keeps_denormals", lambda word, _: _choose(word, {"flushed": False}, "mode")),
    ".addressing": ("buffers", lambda word, _: _choose(word, {"a64": ()}, "addressing")),
    ".form": ("is_ssa", lambda word, _: _choose(word, {"final": False, "ssa": True}, "form")),
}
_DETAILS: dict[str, Callable[[str], Any]] = {
    "dtype": lambda word: _choose(word, _DTYPES, "dtype"),
    "components": lambda word: _number(word, 16, 1),
    "size": lambda word: _number(word or "0", 1 << 31),
    "alignment": lambda word: _choose(word, {str(1 << n): 1 << n for n in range(17)}, "alignment"),
}


class _FunctionParser:
    def __init__(self, name: str, place: Location, target: Target) -> None:
        self._target = target
        self._name = name
        self._place = place
        self._attributes: dict[str, Any] = {}
        self._parameters: list[Parameter] = []
        self._registers: dict[str, Register] = {}
        self._inputs: dict[Register, Input] = {}
        self._uniforms: set[Register] = set()
        self._blocks: dict[int, list[Instruction]] = {}
        self._segments: dict[Segment, bytearray] = {}
        self._pointers: list[DataPointer] = []

    def _register(self, word: str, family: Family) -> Register:
        if not _REGISTER.fullmatch(word):
            raise Error(f"expected a register, not {word!r}")
        register = self._registers.setdefault(word, Register(word[1:], family))
        if register.family is not family:
            names = (each.name.lower() for each in (register.family, family))
            raise Error("{} is a {}, and here it must be a {}".format(word, *names))
        return register

    def read(self, words: list[str], place: Location) -> None:
        head, *rest = words
        directive, _, suffix = head[1:].partition(".")
        if head == "LABEL":
            label = _number(_exactly(1, rest)[0].removeprefix("$"), 1 << 30)
            if label in self._blocks:
                raise Error(f"two blocks have the label ${label}")
            self._blocks[label] = []
        elif not head.startswith("."):
            if not self._blocks:
                raise Error("expected LABEL $0 before the first instruction")
            origin = Origin("given", (), place)
            instruction = _parse_instruction(" ".join(words), origin, self._register)
            instruction = with_access(instruction, self._parameters)
            next(reversed(self._blocks.values())).append(instruction)
        elif head in _ATTRIBUTES:
            field, parse = _ATTRIBUTES[head]
            self._attributes[field] = parse(_exactly(1, rest)[0], self._target)
        elif head == ".group_size":
            most = self._target.max_work_group_size
            sizes = (_number(word, most, 1) for word in _exactly(3, rest))
            self._attributes["required_group_size"] = tuple(sizes)
        elif directive == "decl":
            family = _choose(suffix.removesuffix(".uniform"), _FAMILIES, "family")
            registers = [self._register(word, family) for word in rest]
            self._uniforms.update(registers if suffix.endswith(".uniform") else ())
        else:
            readers = {"decl_arg": self._parameter, "decl_input": self._input}
            readers |= {"bytes": self._bytes, "zeros": self._zeros, "pointer": self._pointer}
            _choose(directive, readers, "directive")(suffix, rest)

    def _parameter(self, kind: str, words: list[str]) -> None:
        name, type_name = map(_unquoted, _exactly(2, words[:2]))
        kinds = {each.value: each for each in ParameterKind}
        parameter = usual_parameter(name, _choose(kind, kinds, "kind of argument"), type_name)
        details = dict(word.partition(":")[::2] for word in words[2:] if word != "const")
        if parameter.kind is ParameterKind.IMAGE:
            self._parameters.append(image_parameter(name, parse_image_type(type_name, details)))
            return
        values = {key: _choose(key, _DETAILS, "detail")(word) for key, word in details.items()}
        self._parameters.append(replace(parameter, read_only="const" in words[2:], **values))
        if self._parameters[-1].kind is ParameterKind.VALUE and not self._parameters[-1].size:
            raise Error(f"{name} needs a size, such as size:8")
        require_room_for(self._parameters)

    def _input(self, family_name: str, words: list[str]) -> None:
        name, source = _exactly(2, words[:2])
        register = self._register(name, _choose(family_name, _FAMILIES, "family"))
        kind = _choose(source, {each.value: each for each in _INPUTS}, "input")
        family, dimensions, owners = _INPUTS[kind]
        details = dict(word.partition(":")[::2] for word in words[2:])
        index = _number(details.pop("arg", ""), len(self._parameters) - 1) if owners else None
        if index is not None and self._parameters[index].kind not in owners:
            raise Error(f"{self._parameters[index].name} has no {source}")
        if register.family is not (family or max(register.family, Family.BYTE)):
            raise Error(f"{source} does not fit a {family_name}")
        size = register.family.size
        last = dimensions - 1 if family else self._parameters[index or 0].size - size
        position = _number(details.pop("at", "0"), last)
        if details or (family is None and position % size):
            raise Error("expected arg:N and at:N, with the position aligned")
        self._inputs[register] = Input(kind, index, position)

    def _bytes(self, _: str, words: list[str]) -> None:
        segment = _choose("".join(words[:1]), _SEGMENTS, "segment")
        data = self._segments.setdefault(segment, bytearray())
        try:
            data += bytes.fromhex("".join(words[1:]))
        except ValueError:
            raise Error("expected pairs of hexadecimal digits") from None

    def _zeros(self, _: str, words: list[str]) -> None:
        name, count = _exactly(2, words)
        data = self._segments.setdefault(_choose(name, _SEGMENTS, "segment"), bytearray())
        data += bytes(_number(count, limits.MAX_GLOBAL_BYTES - len(data)))

    def _pointer(self, _: str, words: list[str]) -> None:
        known = {segment.value: segment for segment in self._segments}
        holder, target = (_choose(word, known, "segment") for word in _exactly(4, words)[::2])
        offset = _number(words[1], len(self._segments[holder]) - 8)
        addend = _number(words[3], 1 << 62, -1 << 62)
        self._pointers.append(DataPointer(holder, offset, Relocation(target, addend)))

    def function(self) -> Function:
        if not self._blocks or not all(self._blocks.values()):
            raise Error(f"{self._name} has no block, or an empty one", self._place)
        taken = (int(r.name) for r in self._registers.values() if re.fullmatch(r"\d{1,9}", r.name))
        function = Function(
            self._name,
            self._target,
            tuple(self._parameters),
            self._inputs,
            tuple(Block(label, tuple(body)) for label, body in self._blocks.items()),
            self._place,
            segments={segment: bytes(data) for segment, data in self._segments.items()},
            pointers=tuple(self._pointers),
            register_numbers=itertools.count(max(taken, default=0) + 1),
            **{"buffers": binding_table(self._parameters), **self._attributes},
        )
        shared = {r for r, input in self._inputs.items() if input.kind is not ThreadInput.LOCAL_ID}
        try:
            return _verified(function, frozenset(self._uniforms - self._inputs.keys() | shared))
        except InternalError as error:  # here the verifier judges the user's work, not ours
            raise Error(error.message, error.location) from None


def _verified(function: Function, uniforms: frozenset[Register]) -> Function:
    for i in function.instructions():
        if i.segment and i.segment not in function.segments:
            raise Error(f"no .bytes fill {i.segment}", i.origin.location)
        if not function.inputs.keys().isdisjoint(i.dsts):
            raise Error("an input cannot be written", i.origin.location)
        if i.opcode is Opcode.PHI and not function.is_ssa:
            raise Error("the final form has no PHI", i.origin.location)
    verify_blocks(function)
    function = order_blocks(function) if function.is_ssa else replace(function, uniforms=uniforms)
    verify(function)
    if not function.is_ssa and (unset := live_on_entry(function, function.definitions())[0]):
        name = min(register.name for register in unset)
        raise Error(f"%{name} may be read before it is written", function.location)
    return function


Chosen = TypeVar("Chosen")
RegisterLookup = Callable[[str, Family], Register]


def _choose(word: str, choices: Mapping[str, Chosen], what: str) -> Chosen:
    if word not in choices:
        raise Error(f"unknown {what} {word!r}")
    return choices[word]


def _matched(pattern: re.Pattern[str], text: str, form: str) -> re.Match[str]:
    if found := pattern.fullmatch(text):
        return found
    raise Error(f"expected {form}")


def _parse_instruction(text: str, origin: Origin, register: RegisterLookup) -> Instruction:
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
    first_typed = shape.image.coordinates if shape.image else first_typed
    address_type = Type.FLOAT if shape.opcode is Opcode.SAMPLE else Type.UINT64

    def value(position: int, word: str, family: Family) -> Value:
        if word.startswith("%"):
            return register(word, family)
        return _constant(word, family, type if position >= first_typed else address_type)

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
    opcode = _choose(name, Opcode.__members__, "opcode")
    if opcode in (Opcode.RET, Opcode.SYNC):
        parts = [_choose(suffix, _SYNCS if name == "SYNC" else {}, "suffix") for suffix in suffixes]
        sync = Sync(sum(part.value for part in set(parts))) if name == "SYNC" else None
        return Instruction(opcode, Type.BOOL, (), (), origin, sync=sync), [], rest.split()

    suffixes.reverse()

    def suffix(choices: Mapping[str, Chosen], what: str) -> Chosen:
        if not suffixes:
            raise Error(f"{head} lacks its {what}")
        return _choose(suffixes.pop(), choices, what)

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
        i = replace(i, segment=_choose(" ".join(sources), segments, "segment"))
        sources = []
    elif opcode in IMAGE_READS | IMAGE_WRITES:
        use, dsts, sources = parse_image_use(rest, flag("pairs"))
        i = replace(i, image=use)
    elif opcode in ACCESSES:
        found = _matched(_ACCESS, rest, "{results} address {data}, then bti:N or a64")
        surfaces = (found["surface"] or found["surfaces"] or "").replace(",", " ").split()
        space = suffix({space.value: space for space in Space}, "address space")
        operation = suffix(_OPERATIONS, "operation") if opcode is Opcode.ATOMIC else None
        aligned = bool(operation) or suffix({"aligned": True, "unaligned": False}, "alignment")
        is_block = flag("block")
        is_sub_group = flag("sub_group")
        volatile = flag("volatile")
        indexes = tuple(map(int, surfaces))
        access = Access(
            space,
            aligned,
            volatile,
            indexes,
            operation,
            is_block=is_block,
            is_sub_group=is_sub_group,
        )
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
        return _choose(word, {"true": TRUE, "false": FALSE}, "bool")
    try:
        if type.is_float and type.family is family and not word.startswith("0x"):
            return constant(float(word), type)
        number = int(word, 0)
    except ValueError:
        raise Error(f"{word!r} is neither a register nor a number of this type") from None
    if not -(1 << family - 1) <= number <= family.mask:
        raise Error(f"{word} does not fit {family.value} bits")
    return Constant(number & family.mask, family)
