"""Instructions that show no destination: nop, illegal and wait."""

from dataclasses import replace

from backend.encode import layout
from backend.encode.bitfield import UnencodableError
from backend.encode.operand_bits import Word, pack_destination, pack_source, unpack_source
from backend.isa.instruction import Instruction
from backend.isa.operands import Destination, Source


def pack(instruction: Instruction) -> int:
    if not instruction.sources:
        return 0
    source = instruction.sources[0]
    if not isinstance(source, Source):
        raise UnencodableError("wait takes a notification register, and no immediate")
    # It counts the notification down, so the same register is its destination.
    dst = Destination(source.register, source.type, source.subregister)
    return pack_destination(dst) | pack_source(layout.SOURCES[0], source)


def unpack(word: Word, head: Instruction) -> Instruction:
    if not head.opcode.source_count:
        return head
    return replace(head, sources=(unpack_source(word, layout.SOURCES[0]),))
