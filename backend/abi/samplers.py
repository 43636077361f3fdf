"""Samplers: how a read turns coordinates into texels."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

from backend.base.errors import Error
from backend.base.wording import one_of

E = TypeVar("E", bound=StrEnum)


class AddressingMode(StrEnum):
    """What a coordinate outside the image gives."""

    NONE = "none"  # the kernel promises that there is none
    CLAMP_TO_EDGE = "clamp_to_edge"
    CLAMP = "clamp"  # the border colour
    REPEAT = "repeat"
    MIRRORED_REPEAT = "mirrored_repeat"


class FilterMode(StrEnum):
    NEAREST = "nearest"
    LINEAR = "linear"


# The parts of a `sampler_t` constant, as OpenCL C numbers them.
_NORMALIZED_BIT = 0x1
_ADDRESSING_BITS = 0xE
_FILTER_BITS = 0x30
_ADDRESSING_VALUES = {mode: 2 * number for number, mode in enumerate(AddressingMode)}
_FILTER_VALUES = {FilterMode.NEAREST: 0x10, FilterMode.LINEAR: 0x20}

# Intel's own numbers, which a kernel finds in its payload.
ADDRESS_CODES = {
    AddressingMode.NONE: 0,
    AddressingMode.CLAMP: 1,
    AddressingMode.CLAMP_TO_EDGE: 2,
    AddressingMode.REPEAT: 3,
    AddressingMode.MIRRORED_REPEAT: 4,
}
NORMALIZED_CODE = 8


@dataclass(frozen=True, slots=True, init=False)
class Sampler:
    """A `sampler_t`. Coordinates are normalized by default only where the mode demands it."""

    addressing: AddressingMode
    filter: FilterMode
    normalized: bool

    def __init__(
        self,
        addressing: str = AddressingMode.CLAMP_TO_EDGE,
        filter: str = FilterMode.NEAREST,
        normalized: bool | None = None,
    ) -> None:
        if normalized not in (None, True, False):
            raise Error(f"a sampler's normalized is True or False, not {normalized!r:.40}")
        mode = member_named(AddressingMode, addressing, "a sampler's addressing")
        object.__setattr__(self, "addressing", mode)
        object.__setattr__(self, "filter", member_named(FilterMode, filter, "a sampler's filter"))
        is_normalized = self.repeats if normalized is None else bool(normalized)
        object.__setattr__(self, "normalized", is_normalized)

    @classmethod
    def from_bits(cls, bits: int) -> "Sampler":
        """From a constant such as `CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR`."""
        modes = {value: mode for mode, value in _ADDRESSING_VALUES.items()}
        filters = {0: FilterMode.NEAREST} | {value: mode for mode, value in _FILTER_VALUES.items()}
        has_stray_bits = bits & ~(_NORMALIZED_BIT | _ADDRESSING_BITS | _FILTER_BITS)
        addressing = modes.get(bits & _ADDRESSING_BITS)
        filter = filters.get(bits & _FILTER_BITS)
        if has_stray_bits or addressing is None or filter is None:
            raise Error(f"{bits:#x} is no sampler: it takes one addressing mode and one filter")
        return cls(addressing, filter, bool(bits & _NORMALIZED_BIT))

    @property
    def bits(self) -> int:
        return _ADDRESSING_VALUES[self.addressing] | _FILTER_VALUES[self.filter] | self.normalized

    @property
    def repeats(self) -> bool:
        """OpenCL defines these modes only for normalized coordinates."""
        return self.addressing in (AddressingMode.REPEAT, AddressingMode.MIRRORED_REPEAT)

    @property
    def needs_snap(self) -> bool:
        """The hardware would round a slightly negative coordinate up, and miss the border."""
        return self.addressing is AddressingMode.CLAMP and self.filter is FilterMode.NEAREST

    def __str__(self) -> str:
        return f"{self.addressing},{self.filter}{',normalized' if self.normalized else ''}"

    def __repr__(self) -> str:
        return f"Sampler('{self.addressing}', '{self.filter}', normalized={self.normalized})"


def member_named(choices: type[E], name: object, subject: str) -> E:
    """Whatever the case of its letters."""
    for choice in choices:
        if isinstance(name, str) and choice.lower() == name.lower():
            return choice
    raise Error(f"{subject} is {one_of(choices)}, not {name!r:.40}")
