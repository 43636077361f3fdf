"""Where a value lives in the register file."""

from backend.isa.targets import Target
from backend.ra.placement import Placement
from gbetui.base.text import describe_span


def registers_of(placement: Placement, target: Target) -> range:
    last = (placement.address + placement.size - 1) // target.grf_bytes
    return range(placement.address // target.grf_bytes, last + 1)


def home_of(placement: Placement, target: Target) -> str:
    """Such as "r4-r5" or "r7 bytes 8-11"."""
    home = describe_span(registers_of(placement, target), "r")
    start = placement.address % target.grf_bytes
    if placement.size < target.grf_bytes:
        home += f" bytes {describe_span(range(start, start + placement.size))}"
    return home
