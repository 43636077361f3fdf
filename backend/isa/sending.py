"""The instruction that carries a message."""

from collections.abc import Sequence

from backend.isa.opcodes import Opcode
from backend.isa.operands import NULL, Source
from backend.isa.targets import Target
from backend.isa.types import Type

_NO_PAYLOAD = Source(NULL, Type.UD)


def send_form(target: Target, payloads: Sequence[Source]) -> tuple[Opcode, tuple[Source, ...]]:
    """The opcode and the sources. From Xe on there is one opcode, which always has two."""
    if target.shared_functions:
        return Opcode.SEND, (*payloads, _NO_PAYLOAD)[:2]
    return Opcode.SENDS if len(payloads) == 2 else Opcode.SEND, tuple(payloads)
