"""Addresses inside program data.

In code the driver overwrites an immediate, but in data it adds the address to what is stored
there. A DataPointer holds the whole offset, so its place in the data holds zeros.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from backend.abi.interface import AddressPart, DataPointer, Segment
from backend.base.location import Location
from backend.encode.containers.cursor import corrupt
from backend.isa.consistency import pointer_problems

_ADDRESS_BITS = 48


class ProgramData(NamedTuple):
    segments: Mapping[Segment, bytes]
    pointers: tuple[DataPointer, ...]


def program_data(
    segments: Mapping[Segment, bytes], stored: Iterable[DataPointer], place: Location
) -> ProgramData:
    """From the data and the pointers as a file holds them."""
    pointers = []
    for pointer in stored:
        if problem := next(pointer_problems(pointer, segments), None):
            raise corrupt(problem, place)
        pointers.append(_with_stored_offset(pointer, segments))
        check_addend(pointers[-1].target.addend, place)
    return ProgramData(cleared(segments, pointers), tuple(pointers))


def check_addend(addend: int, place: Location) -> None:
    if abs(addend) >= 1 << _ADDRESS_BITS:
        raise corrupt("a relocation points far outside its data", place)


def _with_stored_offset(pointer: DataPointer, segments: Mapping[Segment, bytes]) -> DataPointer:
    target = pointer.target
    stored = segments[pointer.segment][pointer.offset : pointer.offset + target.size]
    shift = 32 if target.part is AddressPart.HIGH else 0
    addend = target.addend + (int.from_bytes(stored, "little", signed=True) << shift)
    return replace(pointer, target=replace(target, addend=addend))


def cleared(
    segments: Mapping[Segment, bytes], pointers: Iterable[DataPointer]
) -> dict[Segment, bytes]:
    copies = {segment: bytearray(data) for segment, data in segments.items()}
    for pointer in pointers:
        size = pointer.target.size
        copies[pointer.segment][pointer.offset : pointer.offset + size] = bytes(size)
    return {segment: bytes(data) for segment, data in copies.items()}
