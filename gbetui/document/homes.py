"""Where a value lives in the register file."""

from backend.isa.targets import GRF_BYTES
from backend.ra.placement import Placement
from gbetui.base.text import describe_span


def registers_of(placement: Placement) -> range:
    last = (placement.address + placement.size - 1) // GRF_BYTES
    return range(placement.address // GRF_BYTES, last + 1)


def home_of(placement: Placement) -> str:
    """Such as "r4-r5" or "r7 bytes 8-11"."""
    home = describe_span(registers_of(placement), "r")
    start = placement.address % GRF_BYTES
    if placement.size < GRF_BYTES:
        home += f" bytes {describe_span(range(start, start + placement.size))}"
    return home
