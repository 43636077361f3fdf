"""What a build for checks tells the simulator about an instruction, beyond what it does.

A *probe* is a store that never reaches memory. It only hands its address and data to the checks.
"""

from enum import IntEnum, IntFlag, auto
from typing import NamedTuple

# The bits of a barrier's flags, as OpenCL C numbers them.
LOCAL_MEM_FENCE = 1
GLOBAL_MEM_FENCE = 2


class Purpose(IntEnum):
    NONE = 0
    GROUP_COPY = auto()  # an access that belongs to an asynchronous copy
    COMPONENT_UPDATE = auto()  # the load or store of a whole vector, to assign to a part of it
    PADDING = auto()  # the store of a struct's padding
    SYNC = auto()  # a barrier or fence that orders only what the FENCE probe before it says
    DEFINES = auto()  # its result counts as defined, whatever it reads
    ORDERED = auto()  # an atomic operation, with its order and scope in `extent`
    GROUP_FUNCTION = auto()  # an access by which a work-group function exchanges values
    BLOCK = auto()  # an access of a sub-group's block function; `extent` is any alignment it needs
    # The rest are probes.
    READ_INDEX = auto()  # at the address of an access; its data is an index into `extent` elements
    WRITE_INDEX = auto()
    COMPONENT_INDEX = auto()  # its data is an index into a vector of `extent` components
    DECLARATION = auto()  # the `extent` bytes at its address lose their value
    FENCE = auto()  # its data is the flags. It may have an order and a scope too
    SUB_GROUP_BARRIER = auto()  # its data is the flags
    GROUP_ARGUMENT = auto()  # its data must be the same in the whole group
    COPY_START = auto()  # its data is an event, then the number of events so far
    COPY_END = auto()  # the same


FIRST_PROBE = Purpose.READ_INDEX


class Mark(NamedTuple):
    purpose: Purpose
    extent: int = 0


class Order(IntFlag):
    """What a memory order asks of an atomic operation or a fence. Relaxed is none of these."""

    ACQUIRES = auto()
    RELEASES = auto()
    IS_SEQUENTIAL = auto()
    ACQUIRES_ON_FAILURE = auto()  # of a compare-exchange
    IS_STORE = auto()  # it does not read, so it passes on no earlier release


class Scope(IntEnum):
    """The work-items among which an order holds."""

    WORK_ITEM = 0
    SUB_GROUP = auto()
    WORK_GROUP = auto()
    DEVICE = auto()


SCOPE_SHIFT = 8  # in a mark's extent, above the order


def order_mark(purpose: Purpose, order: Order, scope: Scope) -> Mark:
    return Mark(purpose, scope << SCOPE_SHIFT | int(order))
