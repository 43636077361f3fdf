"""The memories that messages reach, and the units in which the hardware serves them."""

from enum import IntEnum, auto

# These are the same on every target.
CACHE_LINE_BYTES = 64
LOCAL_BANKS = 16
BANK_BYTES = 4


class Space(IntEnum):
    GLOBAL = 0  # buffers, constants and the program's variables
    IMAGE = auto()
    LOCAL = auto()
    PRIVATE = auto()  # arrays and stacks that are not in registers
    SCRATCH = auto()  # spilled registers
    PAYLOAD = auto()  # the ids and arguments that a thread loads for itself
