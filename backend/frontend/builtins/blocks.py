"""Intel's block reads and writes of buffers and local memory.

A block holds the first element of every lane, then the second of every lane, and so on.
"""

from dataclasses import replace

from backend.base.marks import Mark, Purpose
from backend.frontend.builtins.call import Call, Handlers
from backend.frontend.builtins.work_items import lane_id, simd_width
from backend.frontend.llvm import types
from backend.frontend.translate import memory
from backend.frontend.translate.datum import Datum, from_elements
from backend.frontend.translate.memory import MemoryRef
from backend.ir.instruction import SUB_GROUP_COMPONENTS, Access, Instruction, Space
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, integer
from backend.ir.values import Register, Value
from backend.isa.messages import OWORD_BYTES

BLOCKS = Handlers()

_NAMES = [
    f"{suffix}{count if count > 1 else ''}"
    for suffix in ("", "_uc", "_us", "_ui", "_ul")
    for count in SUB_GROUP_COMPONENTS
]


def _has_message(call: Call, place: MemoryRef, count: int) -> bool:
    """A data port moves no less than an oword, which a byte for each of 8 lanes does not fill."""
    target = call.b.target
    if place.may_be_local or (place.space is Space.LOCAL and not target.has_local_blocks):
        return False
    return target.has_load_store_cache or count > 1 or call.scalar().family is not Family.BYTE


def _add_block(
    call: Call, place: MemoryRef, dsts: tuple[Register, ...], data: tuple[Value, ...]
) -> None:
    b = call.b
    opcode = Opcode.STORE if data else Opcode.LOAD
    type = integer(call.scalar().family, signed=False)
    access = Access(place.space, is_sub_group=True)
    b.add(Instruction(opcode, type, dsts, (place.pointer, *data), b.new_origin(), access=access))


def _lane_places(call: Call, count: int) -> list[MemoryRef]:
    b = call.b
    size = call.scalar().family.size
    places = [replace(call.arguments[0].place(), alignment=size).moved(b, lane_id(b), size)]
    while len(places) < count:
        places.append(places[-1].moved(b, simd_width(b), size))
    return places


@BLOCKS.of(*(f"intel_sub_group_block_read{name}" for name in _NAMES))
def _read(call: Call) -> Datum:
    """The checks follow each lane's own elements, so their build has no block messages."""
    b = call.b
    place = call.arguments[0].place()
    count = types.count_of(call.type)
    if _has_message(call, place, count) and not call.probes:
        dsts = tuple(b.new_register(call.scalar().family) for _ in range(count))
        _add_block(call, place, dsts, ())
        return call.result(*dsts)
    element = types.element_of(call.type)
    places = _lane_places(call, count)
    with b.marking(Mark(Purpose.BLOCK) if call.probes else None):
        elements = [memory.load(b, each, element).leaves for each in places]
    return from_elements(call.type, elements)


@BLOCKS.of(*(f"intel_sub_group_block_write{name}" for name in _NAMES))
def _write(call: Call) -> Datum:
    b = call.b
    place = call.arguments[0].place()
    data = call.arguments[1].datum()
    has_message = _has_message(call, place, len(data.leaves))
    if has_message and not call.probes:
        _add_block(call, place, (), tuple(data.leaves))
        return call.result()
    places = _lane_places(call, len(data.leaves))
    if has_message and not b.target.has_load_store_cache:
        # The message counts owords. This store finds a start that is none, and is overwritten.
        with b.marking(Mark(Purpose.BLOCK, OWORD_BYTES)):
            first = b.resize(data.leaves[0], Family.BYTE)
            memory.store(b, place, Datum(types.Integer(8), (first,)))
    with b.marking(Mark(Purpose.BLOCK) if call.probes else None):
        for each, value in zip(places, data.leaves, strict=True):
            memory.store(b, each, Datum(data.element, (value,)))
    return call.result()
