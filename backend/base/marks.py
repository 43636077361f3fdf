"""What a build for checks tells the simulator about an instruction, beyond what it does.

A *probe* is a store that never reaches memory. It only hands its address and data to the checks.
"""

from enum import IntEnum, auto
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
    # The rest are probes.
    READ_INDEX = auto()  # at the address of an access; its data is an index into `extent` elements
    WRITE_INDEX = auto()
    COMPONENT_INDEX = auto()  # its data is an index into a vector of `extent` components
    DECLARATION = auto()  # the `extent` bytes at its address lose their value
    FENCE = auto()  # its data is the flags
    SUB_GROUP_BARRIER = auto()  # the same
    GROUP_ARGUMENT = auto()  # its data must be the same in the whole group
    COPY_START = auto()  # its data is an event, then the number of events so far
    COPY_END = auto()  # the same


FIRST_PROBE = Purpose.READ_INDEX


class Mark(NamedTuple):
    purpose: Purpose
    extent: int = 0
