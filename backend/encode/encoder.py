"""Code to bytes, in the encoding that its target names."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate, count
from typing import NamedTuple

from backend.abi.interface import Relocation
from backend.base.errors import Error
from backend.encode import words
from backend.encode.bitfield import UnencodableError
from backend.encode.encoding import Encoding, WordFormat
from backend.encode.gen8.format import GENERATIONS, Gen8Format
from backend.encode.words import COMPACT_BYTES, NATIVE_BYTES
from backend.isa.instruction import (
    BranchTarget,
    Code,
    Instruction,
    Label,
    Option,
    instructions_of,
    label_positions,
)
from backend.isa.literals import immediate_width
from backend.isa.opcodes import Form, Opcode
from backend.isa.operands import Immediate
from backend.isa.printer import format_instruction
from backend.isa.targets import Target


class EncodingError(Error):
    """An instruction that no bits can express. `instruction` is its position."""

    def __init__(self, reason: str, position: int, culprit: Instruction) -> None:
        detail = f"    {format_instruction(culprit)}"
        super().__init__(f"no encoding: {reason}", culprit.origin.location, detail)
        self.args = (reason, position, culprit)  # what pickle and copy rebuild it from
        self.reason = reason
        self.instruction = position


class PlacedRelocation(NamedTuple):
    offset: int  # of the immediate's first byte in the code
    relocation: Relocation


@dataclass(frozen=True, slots=True)
class Encoded:
    data: bytes
    offsets: tuple[int, ...]  # of each instruction, and then the end
    relocations: tuple[PlacedRelocation, ...] = ()


class _CompactedCode(tuple[Instruction | Label, ...]):
    """Code with the bytes that compaction made of it, so that encoding need not pack it again.

    Any edit gives a plain tuple, so the bytes cannot go stale.
    """

    target: Target
    pieces: dict[int, bytes]  # by the instruction's position


@cache
def encoding_of(target: Target) -> Encoding:
    return Encoding(_format_of(target), target.messages)


def _format_of(target: Target) -> WordFormat:
    if target.encoding in GENERATIONS:
        return Gen8Format(target)
    from backend.encode.gen12.format import Gen12Format  # late, to keep Gen9's start quick

    return Gen12Format(target)


def encode(code: Code, target: Target) -> Encoded:
    """Compacts exactly the instructions that have Option.COMPACTED."""
    pieces = []
    for piece in encode_each(code, target):
        if isinstance(piece, EncodingError):
            raise piece
        pieces.append(piece)
    offsets = tuple(accumulate(map(len, pieces), initial=0))
    relocations = tuple(
        # An immediate fills the last bytes of its instruction.
        PlacedRelocation(offset + NATIVE_BYTES - source.relocation.size, source.relocation)
        for offset, instruction in zip(offsets, instructions_of(code), strict=False)
        for source in instruction.sources
        if isinstance(source, Immediate) and source.relocation
    )
    return Encoded(b"".join(pieces), offsets, relocations)


def encode_each(code: Code, target: Target) -> list[bytes | EncodingError]:
    """An instruction without an encoding still takes up its room, as far as branches go."""
    encoding = encoding_of(target)
    packed = code.pieces if isinstance(code, _CompactedCode) and code.target is target else {}
    offsets = instruction_offsets(code)
    addresses = {label: offsets[position] for label, position in label_positions(code).items()}

    def encode_one(position: int, instruction: Instruction) -> bytes | EncodingError:
        try:
            _check_relocations(instruction)
            resolved = _with_field_values(instruction, offsets[position], addresses, encoding)
            return encoding.to_bytes(resolved)
        except UnencodableError as problem:
            return EncodingError(str(problem), position, instruction)

    return [packed.get(n) or encode_one(n, each) for n, each in enumerate(instructions_of(code))]


def compact(code: Code, target: Target, start: int = 0) -> Code:
    """Adds Option.COMPACTED wherever a form of 8 bytes exists, from byte `start` on.

    Code that jumps by a number of bytes is left as it is, since its targets would move.
    """
    if any(map(_counts_bytes, instructions_of(code))):
        return code
    encoding = encoding_of(target)
    items: list[Instruction | Label] = []
    pieces = {}
    positions = count()
    for item in code:
        if isinstance(item, Instruction):
            position = next(positions)
            is_settled = Option.COMPACTED in item.options or _is_relocated(item)
            if start > 0:
                start -= words.size_of(item)
            elif not is_settled and (piece := encoding.shortest_bytes(item)):
                pieces[position] = piece
                if len(piece) == COMPACT_BYTES:
                    item = replace(item, options=item.options | {Option.COMPACTED})
        items.append(item)
    compacted = _CompactedCode(items)
    compacted.target = target
    compacted.pieces = pieces
    return compacted


def _is_relocated(instruction: Instruction) -> bool:
    return any(isinstance(each, Immediate) and each.relocation for each in instruction.sources)


def _counts_bytes(instruction: Instruction) -> bool:
    if instruction.opcode.form is not Form.BRANCH or instruction.opcode is Opcode.RET:
        return False
    return not isinstance(instruction.jip, Label) or isinstance(instruction.uip, int)


def instruction_offsets(code: Code) -> tuple[int, ...]:
    """Where each instruction would start, and then the end, even if some have no encoding."""
    return tuple(accumulate(map(words.size_of, instructions_of(code)), initial=0))


def _check_relocations(instruction: Instruction) -> None:
    for source in instruction.sources:
        if isinstance(source, Immediate) and source.relocation:
            width = 8 * source.relocation.size
            if immediate_width(source.type) != width:
                raise UnencodableError(f"this relocation needs an immediate of {width} bits")
            if Option.COMPACTED in instruction.options:
                raise UnencodableError("a compacted immediate has no room for an address")


def _with_field_values(
    instruction: Instruction, offset: int, addresses: dict[Label, int], encoding: Encoding
) -> Instruction:
    if instruction.jip is None and instruction.uip is None:
        return instruction

    def field_value(target: BranchTarget | None) -> int | None:
        if target is None:
            return None
        if isinstance(target, int):
            address = words.numeric_base(instruction, offset) + target
        elif target in addresses:
            address = addresses[target]
        else:
            raise UnencodableError(f"the label {target.name} is not defined")
        return address - encoding.branch_base(instruction, offset)

    return replace(instruction, jip=field_value(instruction.jip), uip=field_value(instruction.uip))
