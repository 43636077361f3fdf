"""The field that holds an instruction's scoreboard annotation."""

from functools import cache

from backend.encode.bitfield import Enumerated, UnencodableError
from backend.encode.gen12.layout import Gen12Layout
from backend.isa.annotations import Pairing, lacks_needed_token, pairings
from backend.isa.instruction import MAX_DISTANCE, Annotation, Instruction, Option, Pipe, TokenUse
from backend.isa.printer import format_annotation

# On Xe2 one value of the field stands for an option instead.
ScoreboardField = Enumerated[Annotation | Option | None]

# The first code of each run of distances, and of tokens. They go by the field's width.
_LOW_PIPE_CODES = {None: 0x00, Pipe.ALL: 0x08, Pipe.FLOAT: 0x10, Pipe.INTEGER: 0x18}
_PIPE_CODES = {
    8: _LOW_PIPE_CODES | {Pipe.LONG: 0x50},
    10: _LOW_PIPE_CODES | {Pipe.LONG: 0x20, Pipe.MATH: 0x28},
}
_TOKEN_CODES = {
    8: {TokenUse.RESULT: 0x20, TokenUse.SOURCES: 0x30, TokenUse.TAKE: 0x40},
    10: {TokenUse.RESULT: 0x80, TokenUse.SOURCES: 0xA0, TokenUse.TAKE: 0xC0},
}
_TOKEN_BITS = {8: 4, 10: 5}
_OPTION_CODES = {8: {}, 10: {0xF0: Option.NO_ACCUMULATOR_DEPENDENCY}}
_DISTANCE_BITS = 3
_DISTANCES = range(1, MAX_DISTANCE + 1)


@cache
def scoreboard_field(layout: Gen12Layout, ways: tuple[Pairing, ...]) -> ScoreboardField:
    """The codes that hold both a distance and a token mean what `ways` says."""
    high, low = layout.scoreboard_bits
    width = high - low + 1
    token_bits = _TOKEN_BITS[width]
    values: dict[int, Annotation | Option | None] = {0: None, **_OPTION_CODES[width]}
    for pipe in (None, *layout.target.pipes):
        values |= {_PIPE_CODES[width][pipe] + n: Annotation(n, pipe) for n in _DISTANCES}
    for token in range(1 << token_bits):
        for use, first in _TOKEN_CODES[width].items():
            values[first + token] = Annotation(token=token, token_use=use)
        for way, (pipe, use) in enumerate(ways, 1):
            for distance in _DISTANCES:
                code = (way << _DISTANCE_BITS | distance) << token_bits | token
                values[code] = Annotation(distance, pipe, token, use)
    return Enumerated("scoreboard", (high, low), values=values, show=_show)


def _show(value: Annotation | Option | None) -> str:
    return format_annotation(value) if isinstance(value, Annotation) else value or "no wait"


def pack(layout: Gen12Layout, instruction: Instruction) -> int:
    annotation = instruction.annotation
    value: Annotation | Option | None = annotation
    if Option.NO_ACCUMULATOR_DEPENDENCY in instruction.options:
        if annotation:
            raise UnencodableError("NoAccSBSet and an annotation are two values of one field")
        value = Option.NO_ACCUMULATOR_DEPENDENCY
    if value is None or annotation == Annotation():
        return 0
    target = layout.target
    if annotation and lacks_needed_token(annotation, instruction, target):
        message = f"on {target.name} a send waits only while it takes a token, as in {{A@1,$0}}"
        raise UnencodableError(f"{message}; put any other wait on a sync.nop")
    ways = pairings(instruction.opcode, (instruction.dst, *instruction.sources), target)
    try:
        return scoreboard_field(layout, ways).place(value)
    except UnencodableError:
        raise UnencodableError(_refusal(value, ways, layout)) from None


def _refusal(value: Annotation | Option, ways: tuple[Pairing, ...], layout: Gen12Layout) -> str:
    target = layout.target
    is_pair = isinstance(value, Annotation) and value.distance and value.token is not None
    if isinstance(value, Option) or not is_pair or value.pipe not in (None, *target.pipes):
        return f"{target.name} has no {{{_show(value)}}}"
    pairs = " or ".join(f"{{{pipe or ''}@n,$t{use}}}" for pipe, use in ways)
    return f"a distance and a token fit this instruction only as {pairs}; put one on a sync.nop"
