"""The stages that the app shows, in the order in which the compiler passes through them."""

from enum import Enum


class Stage(Enum):
    """The value is the key that goes to the stage."""

    SOURCE = 1
    LLVM = 2
    GBE = 3
    SELECT = 4
    REGS = 5
    BINARY = 6

    __hash__ = object.__hash__  # a stage is part of every link's key, and Enum's hash is slow

    @property
    def title(self) -> str:
        return self.name if self in (Stage.LLVM, Stage.GBE) else self.name.capitalize()


# `asm` is the Regs stage in the form that assemblers take.
DUMP_STAGES = ("source", "llvm", "gbe", "select", "regs", "asm", "binary")
