"""Addresses inside program data.

In code the driver overwrites an immediate, but in data it adds the address to what is stored
there. A DataPointer holds the whole offset, so its place in the data holds zeros.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from backend.abi.interface import AddressPart, DataPointer, Segment


def with_stored_offset(pointer: DataPointer, segments: Mapping[Segment, bytes]) -> DataPointer:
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
