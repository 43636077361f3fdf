"""What the scoreboard pass records of each wait, for "why"."""

from enum import Enum, auto
from typing import NamedTuple

from backend.base.provenance import Origin


class Dependence(Enum):
    READ_AFTER_WRITE = auto()
    WRITE_AFTER_WRITE = auto()
    WRITE_AFTER_READ = auto()
    AFTER_CONTROL = auto()  # the earlier instruction names cr0, sr0 or the like
    AFTER_INDIRECT = auto()
    FENCE_AFTER_LOAD = auto()  # of local memory
    # These wait for every pipe, and for no instruction in particular.
    NAMES_CONTROL = auto()
    WRITES_ADDRESS = auto()
    ENDS_THREAD = auto()


class Cause(NamedTuple):
    dependence: Dependence
    user: Origin  # the instruction that needs the wait; an earlier one may carry it
    earlier: Origin | None = None
    resources: int = 0  # that the two share, for `describe_resources`
    token: int | None = None  # None for a wait by distance
