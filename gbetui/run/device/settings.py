"""How to do a hardware run."""

from typing import NamedTuple

DEFAULT_ULP = 16  # the most that OpenCL allows a full-precision math function
DEFAULT_TIME_LIMIT = 60.0  # seconds, with the driver's compilation


class HardwareSettings(NamedTuple):
    device: str | None = None  # its number, or a part of its name
    reference: bool = False  # let the driver compile the source, even where our binary would run
    force: bool = False  # send what may hang a GPU
    ulp: int = DEFAULT_ULP
    time_limit: float = DEFAULT_TIME_LIMIT
