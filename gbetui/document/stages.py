"""The stages that the app shows, in the order in which the compiler passes through them."""

from backend.base.enums import KeyEnum


class Stage(KeyEnum):
    """The value is the key that goes to the stage."""

    SOURCE = 1
    LLVM = 2
    GBE = 3
    SELECT = 4
    REGS = 5
    BINARY = 6

    @property
    def title(self) -> str:
        return self.name if self in (Stage.LLVM, Stage.GBE) else self.name.capitalize()
