"""Which scoreboard annotations an instruction has room for."""

from collections.abc import Iterable

from backend.isa.instruction import Annotation, Instruction, Pipe, TokenUse
from backend.isa.opcodes import Form, Opcode
from backend.isa.operands import Operand
from backend.isa.targets import Target
from backend.isa.types import Type

Pairing = tuple[Pipe | None, TokenUse]

_ON_SENDS = tuple((pipe, TokenUse.TAKE) for pipe in (Pipe.ALL, Pipe.FLOAT, Pipe.INTEGER))
_ON_MATRICES = tuple((None, use) for use in (TokenUse.TAKE, TokenUse.SOURCES, TokenUse.RESULT))
_IN_ORDER = ((None, TokenUse.RESULT), (None, TokenUse.SOURCES), (Pipe.ALL, TokenUse.RESULT))


def takes_token(instruction: Instruction, target: Target) -> bool:
    """Whether it finishes out of order, so that others wait for it by a token."""
    return _takes_token(instruction.opcode, (instruction.dst, *instruction.sources), target)


def _takes_token(opcode: Opcode, operands: Iterable[Operand | None], target: Target) -> bool:
    if opcode.form in (Form.SEND, Form.MATRIX):
        return True
    if opcode is Opcode.MATH:
        return Pipe.MATH not in target.pipes
    return target.doubles_take_tokens and any(each and each.type is Type.DF for each in operands)


def pairings(
    opcode: Opcode, operands: Iterable[Operand | None], target: Target
) -> tuple[Pairing, ...]:
    """The ways in which an instruction holds both a distance and a token, in their codes' order."""
    ways: tuple[Pairing, ...] = _IN_ORDER
    if opcode.form is Form.SEND and target.pipes:
        ways = _ON_SENDS
    elif _takes_token(opcode, operands, target):
        ways = _ON_MATRICES
    return ways[: target.annotation_pairings]


def lacks_needed_token(annotation: Annotation, instruction: Instruction, target: Target) -> bool:
    if not (target.sends_wait_only_with_token and instruction.opcode.form is Form.SEND):
        return False
    if annotation.token is None:
        return annotation.distance > 0
    return annotation.token_use is not TokenUse.TAKE


def has_room_for(annotation: Annotation, instruction: Instruction, target: Target) -> bool:
    """Whether that annotation has an encoding on that instruction."""
    if not target.has_scoreboard or annotation.pipe not in (None, *target.pipes):
        return False
    if lacks_needed_token(annotation, instruction, target):
        return False
    if annotation.token is None:
        return True
    if annotation.token >= target.token_count:
        return False
    if annotation.distance:
        ways = pairings(instruction.opcode, (instruction.dst, *instruction.sources), target)
        return (annotation.pipe, annotation.token_use) in ways
    # iga64 also puts `$t` on a sync.nop, to wait for a token that the next instruction takes.
    may_take = takes_token(instruction, target) or instruction.opcode is Opcode.SYNC
    return annotation.token_use is not TokenUse.TAKE or may_take
