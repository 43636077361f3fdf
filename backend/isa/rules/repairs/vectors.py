"""Vector immediates, whose elements go to channels according to the step of dst.

A v or uv expands to eight words that lie under dst. With a step of 4 bytes, channel i therefore
meets element 2i. Repairs change the step freely, so the search works as if channel i always met
element i, and translates on its way in and out.
"""

from collections.abc import Callable
from dataclasses import replace

from backend.isa.instruction import Instruction
from backend.isa.operands import Immediate
from backend.isa.rules.repairs.copies import copy_source
from backend.isa.rules.rule import Fault, Rewrite, Rewrites
from backend.isa.rules.subject import Subject
from backend.isa.types import Type

SKIPPING_STEP = 4
SKIPPING_CHANNELS = 4  # as many as find an element at that step


def copy_vector(subject: Subject, fault: Fault) -> Rewrites:
    for name, immediate in subject.immediates.items():
        if immediate.type.is_vector:
            yield from copy_source(subject, replace(fault, operand=name))


def by_channel(instruction: Instruction) -> Rewrite:
    if not _skips_elements(instruction):
        return Rewrite((instruction,))
    if instruction.exec_size > SKIPPING_CHANNELS:
        return Rewrite((instruction,), ("gives each channel the next element of the vector",))
    return Rewrite((_rearranged(instruction, lambda channel: (2 * channel, channel)),))


def as_laid_out(instruction: Instruction) -> Instruction:
    """The inverse of `by_channel`, for a legal instruction."""
    if not _skips_elements(instruction):
        return instruction
    return _rearranged(instruction, lambda channel: (channel, 2 * channel))


def _skips_elements(instruction: Instruction) -> bool:
    dst = instruction.dst
    has_nibbles = any(source.type in (Type.V, Type.UV) for source in instruction.sources)
    return has_nibbles and dst is not None and dst.stride * dst.type.size == SKIPPING_STEP


def _rearranged(instruction: Instruction, route: Callable[[int], tuple[int, int]]) -> Instruction:
    """`route` gives the element that a channel's value is in, and the one that it goes to."""
    routes = [route(channel) for channel in range(SKIPPING_CHANNELS)]
    sources = [
        replace(source, bits=sum((source.bits >> 4 * old & 0xF) << 4 * new for old, new in routes))
        if isinstance(source, Immediate) and source.type in (Type.V, Type.UV)
        else source
        for source in instruction.sources
    ]
    return replace(instruction, sources=tuple(sources))
