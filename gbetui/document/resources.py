"""What a kernel's code takes of the GPU, read from the code alone, whoever compiled it."""

from collections import Counter
from typing import NamedTuple

from backend.base.errors import Location
from backend.isa.messages import Kind, Message
from gbetui.document.model import Unit
from gbetui.document.registers import accesses

_SPILLS = (Kind.SCRATCH_WRITE, Kind.LSC_BLOCK_STORE)
_FILLS = (Kind.SCRATCH_READ, Kind.LSC_BLOCK_LOAD)


class Resources(NamedTuple):
    simd: int
    registers: int  # that an instruction touches
    register_limit: int
    spilled_bytes: int  # for one thread
    spills: int  # instructions, not executions
    fills: int
    reserved_bytes: int  # for one thread's spills and private arrays, wherever they are kept
    local_bytes: int  # that the kernel declares
    instructions: int
    code_bytes: int


def resources_of(unit: Unit) -> Resources:
    target = unit.target
    operands = {each for i in unit.instructions for _, _, each in accesses(i, target)}
    touched = {address // target.grf_bytes for addresses in operands for address in addresses}
    messages = [each.message for each in unit.instructions if each.message]
    spills = [each for each in messages if _is_spill(each)]
    interface = unit.interface
    return Resources(
        simd=unit.build.simd,
        registers=len(touched),
        register_limit=target.grf_count,
        spilled_bytes=_written_bytes(spills, target.grf_bytes),
        spills=len(spills),
        fills=sum(each.kind in _FILLS and each.is_for_scratch for each in messages),
        reserved_bytes=(
            interface.scratch_memory + interface.private_memory * interface.simd if interface else 0
        ),
        local_bytes=interface.local_memory if interface else 0,
        instructions=len(unit.instructions),
        code_bytes=sum(len(word.data) for word in unit.words),
    )


def busiest_spill_line(unit: Unit) -> Location | None:
    """The source line with the most spills."""
    places = (i.origin.location for i in unit.instructions if i.message and _is_spill(i.message))
    lines = Counter(Location(each.file, each.line) for each in places if each)
    return lines.most_common(1)[0][0] if lines else None


def _is_spill(message: Message) -> bool:
    return message.kind in _SPILLS and message.is_for_scratch


def _written_bytes(spills: list[Message], register_bytes: int) -> int:
    """Not the size of scratch memory: ocloc also keeps private arrays there, and rounds it up."""
    offsets: set[int] = set()
    for message in spills:
        start = message.scratch_offset + message.displacement
        offsets.update(range(start, start + message.element_size, register_bytes))
    return len(offsets) * register_bytes
