"""The statements in a half-typed line, and their fields. A nudge changes only its field."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from backend.base.errors import Error
from backend.isa.instruction import MAX_DISTANCE, Instruction, Pipe, instructions_of
from backend.isa.opcodes import Form, Opcode
from backend.isa.operands import RegisterFile
from backend.isa.parser import parse_assembly
from backend.isa.printer import format_instruction
from backend.isa.regions import HORIZONTAL_STRIDES, VERTICAL_STRIDES, WIDTHS
from backend.isa.targets import Target
from backend.isa.types import COMMON_TYPES, SUB_BYTE_TYPES, Type
from gbetui.model.legality import judge

_FORMS = {opcode.mnemonic: opcode.form for opcode in Opcode}
_TYPES = {each.suffix: each for each in Type}

# `/*@...*/` is a part of its operand. A lone `*/` ends a comment from an earlier line.
_COMMENT = re.compile(r"^(?:(?!/[/*]).)*?\*/|//.*|/\*(?!@).*?(?:\*/|$)")
_STATEMENT = re.compile(r"\s*(?:[A-Za-z_]\w* *:\s*)*((?:<[\d\s;,]*>|[^;])*)")
_MAX_COLUMNS = 1000
_HEAD = re.compile(
    r"(?:\([^)]*\)\s*)?(?P<opcode>\w+)(?:\.\w+|\.\(\S*\))?\s*"
    r"\(\s*(?P<size>\d+)\s*(?:\|\s*M(?P<offset>\d+)\s*)?\)"
    r"(?:\s*\[?\s*\(\s*(?!sat|abs)[a-z]+\s*\)\s*f[\d.]+\s*\]?)?"
)
_FILES = "|".join(RegisterFile)
_OPERAND = re.compile(
    rf"(?<![\w.])(?:r *\[[^\]]*\]|r(?P<register>\d+)\b|(?:{_FILES})\d*\b)"
    r"(?:\.(?P<subregister>\d+))?(?:\.\w+)?(?: *<(?P<region>[\d ;,]*)>)?(?:\.\w+)?"
    r"(?: *: *(?P<type>\w+))?"
    r"|: *(?P<immediate>\w+)|/\*.*?\*/"
)

_OPTIONS = re.compile(r"\{[^}]*")
_ANNOTATION = re.compile(
    r"(?P<pipe>[A-Z])?@(?P<distance>\d+)|\$(?P<token>\d+)(?:\.(?P<use>src|dst))?"
)

_VERTICAL = "vertical stride", VERTICAL_STRIDES, "elements from one row's start to the next"
_WIDTH = "width", WIDTHS, "lanes in a row"
_HORIZONTAL = "horizontal stride", HORIZONTAL_STRIDES, "elements from lane to lane in a row"
_STRIDE = "stride", HORIZONTAL_STRIDES, "elements from lane to lane"
_REGION_PARTS = {  # by the signs between the numbers
    "": (_STRIDE,),
    ";": (_VERTICAL, _HORIZONTAL),
    ",": (_WIDTH, _HORIZONTAL),
    ";,": (_VERTICAL, _WIDTH, _HORIZONTAL),
}


class EditableField(NamedTuple):
    start: int
    end: int
    operand: str  # such as "src0"; empty for a field of the whole instruction
    name: str
    values: tuple[str, ...]  # all that the field's bits can hold, legal or not
    meaning: str


def without_comments(line: str) -> str:
    """Blanks take their place, so that the columns stay."""
    return _COMMENT.sub(lambda comment: " " * len(comment[0]), line)


def statements_in(line: str) -> list[range]:
    """The columns of each, without its labels and comments."""
    if len(line) > _MAX_COLUMNS:
        return []
    found = _STATEMENT.finditer(without_comments(line))
    return [range(m.start(1), m.start(1) + len(m[1].rstrip())) for m in found if m[1].strip()]


def statement_at(line: str, column: int) -> range | None:
    statements = statements_in(line)
    begun = [each for each in statements if each.start <= column]
    return begun[-1] if begun else next(iter(statements), None)


@lru_cache(maxsize=512)
def parsed(statement: str, target: Target) -> Instruction | None:
    """None if it has an error, or names a label."""
    try:
        return next(iter(instructions_of(parse_assembly(statement, "", target))), None)
    except Error:
        return None


def fields_in(line: str, target: Target) -> list[EditableField]:
    statements = statements_in(line)
    code = without_comments(line) if statements else ""
    finders = (_fields, _annotation_fields) if target.has_scoreboard else (_fields,)
    return [field for each in statements for find in finders for field in find(code, each, target)]


def _annotation_fields(code: str, statement: range, target: Target) -> Iterator[EditableField]:
    options = _OPTIONS.search(code, statement.start, statement.stop)
    if options is None:
        return
    pipes = [each.value for each in target.pipes or Pipe]
    groups = {
        "pipe": ("pipe", pipes, "whose instructions count; A is every pipe"),
        "distance": ("distance", range(1, MAX_DISTANCE + 1), "instructions back in the pipe"),
        "token": ("token", range(target.token_count), "held by what finishes out of order"),
        "use": ("token use", ("src", "dst"), "until its holder has read its sources, or finished"),
    }
    for part in _ANNOTATION.finditer(code, *options.span()):
        for group, (name, values, meaning) in groups.items():
            if part[group]:
                yield EditableField(*part.span(group), "", name, _texts(values), meaning)


def _fields(code: str, statement: range, target: Target) -> Iterator[EditableField]:
    head = _HEAD.match(code, statement.start, statement.stop)
    if head is None:
        return
    sizes = _texts(1 << n for n in range(target.channel_count.bit_length()))
    yield EditableField(*head.span("size"), "", "execution size", sizes, "the number of lanes")
    if head["offset"]:
        offsets = _texts(range(0, target.channel_count, target.channel_group))
        yield EditableField(
            *head.span("offset"),
            "",
            "lane offset",
            offsets,
            "which of the thread's lanes comes first",
        )
    form = _FORMS.get(head["opcode"])
    if form is Form.BRANCH:
        return
    operands = _OPERAND.finditer(code, head.end(), statement.stop)
    for number, operand in enumerate(each for each in operands if not each[0].startswith("/*")):
        yield from _operand_fields(operand, f"src{number - 1}" if number else "dst", form, target)


def _operand_fields(
    operand: re.Match[str], name: str, form: Form | None, target: Target
) -> Iterator[EditableField]:
    if operand["register"]:
        numbers = _texts(range(target.grf_count))
        meaning = f"each holds {target.grf_bytes} bytes"
        yield EditableField(*operand.span("register"), name, "register", numbers, meaning)
    if form is Form.SEND:
        return
    if operand["subregister"]:
        elements = _texts(range(target.grf_bytes // _TYPES.get(operand["type"], Type.D).size))
        yield EditableField(
            *operand.span("subregister"), name, "subregister", elements, "lane 0's element"
        )
    if region := operand["region"]:
        parts = _REGION_PARTS.get(re.sub(r"[\d ]", "", region), ())
        start = operand.start("region")
        for number, (part, values, meaning) in zip(
            re.finditer(r"\d+", region), parts, strict=False
        ):
            place = start + number.start(), start + number.end()
            yield EditableField(*place, name, part, _texts(values), meaning)
    known = [each for each in Type if each in COMMON_TYPES or each in target.types]
    usual = (each for each in known if form is Form.MATRIX or each not in SUB_BYTE_TYPES)
    scalars = [each.suffix for each in usual if not each.is_vector]
    immediates = [each.suffix for each in known if each not in SUB_BYTE_TYPES]
    for group, types in (("type", scalars), ("immediate", immediates)):
        if operand[group]:
            meaning = _describe(_TYPES.get(operand[group]))
            yield EditableField(*operand.span(group), name, "type", _texts(types), meaning)


def _texts(values: Iterable[object]) -> tuple[str, ...]:
    return tuple(map(str, values))


def _describe(type: Type | None) -> str:
    if type is None:
        return ""
    if type in SUB_BYTE_TYPES:
        return "several to a byte, for dpas"
    kind = "float" if type.is_float else "signed" if type.is_signed else "unsigned"
    return f"{kind}, {'one for each lane' if type.is_vector else f'{8 * type.size} bits'}"


def field_at(line: str, column: int, target: Target) -> EditableField | None:
    """The one that the caret touches."""
    fields = fields_in(line, target)
    return next((field for field in fields if field.start <= column <= field.end), None)


def nudged(line: str, field: EditableField, direction: int, target: Target) -> str | None:
    """The field's next value, past any that would be a syntax error. None at the end."""
    now = line[field.start : field.end]
    values = field.values[::direction]
    if now in values:
        values = values[values.index(now) + 1 :]
    elif now.isdecimal() and values[0].isdecimal():
        values = tuple(each for each in values if (int(each) - int(now)) * direction > 0)
    before, after = _text_around(line, field)
    was_right = parsed(before + now + after, target)
    valid = (each for each in values if not was_right or parsed(before + each + after, target))
    return next(valid, None)


def illegal_values(
    line: str, field: EditableField, values: Sequence[str], target: Target
) -> set[str]:
    """Those of the values that break a rule which another of them obeys, or do not parse."""
    before, after = _text_around(line, field)
    if parsed(before + line[field.start : field.end] + after, target) is None:
        return set()
    variants = [parsed(before + value + after, target) for value in values]
    verdicts = judge(variants, target).are_legal
    return {value for value, is_legal in zip(values, verdicts, strict=True) if not is_legal}


def _text_around(line: str, field: EditableField) -> tuple[str, str]:
    """The rest of its statement."""
    statement = next(each for each in statements_in(line) if field.start in each)
    return line[statement.start : field.start], line[field.end : statement.stop]


def spelled_out(statement: str, target: Target) -> str | None:
    """The instruction in full, if its text leaves out a region or a subregister."""
    instruction = parsed(statement, target)
    full = format_instruction(instruction) if instruction else ""
    return full if len(fields_in(full, target)) > len(fields_in(statement, target)) else None


def with_destination_fields(statement: str, suffix: str, stride: int, target: Target) -> str | None:
    """The statement with that type and stride for dst. None if its text has no such fields."""
    text = spelled_out(statement, target) or statement
    values = {"type": suffix, "stride": str(stride)}
    own = [f for f in fields_in(text, target) if f.operand == "dst" and f.name in values]
    for field in reversed(own):
        text = text[: field.start] + values[field.name] + text[field.end :]
    return text if len(own) == len(values) else None
