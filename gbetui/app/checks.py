"""Which checks watch a run."""

from backend.sim.control import COSTLY_CHECKS
from gbetui.views.picker import Choice

_ALL = "all"
_TICKED = "ticked"
_KINDS = {
    "out-of-bounds": "an access outside its buffer or array",
    "barrier-divergence": "a barrier that only some of a group reach",
    "data-race": "two work-items at one place, with a write and no barrier between them",
    "uninitialized": "a value that was never set, where it matters",
    "async-copy": "a copy that is never waited for, or a wait for no copy",
    "access-mode": "an access that a .sim file forbids with ro or wo",
}


class Checks:
    def __init__(self) -> None:
        self.ignored = COSTLY_CHECKS

    def choices(self) -> list[Choice]:
        boxes = [
            Choice(kind, f"[{' ' if kind in self.ignored else 'x'}] {kind}", meaning)
            for kind, meaning in _KINDS.items()
        ]
        every = Choice(_ALL, "Run with every check", "as gbetui run --check does")
        return [every, *boxes, Choice(_TICKED, "Run with those ticked", "r then does the same")]

    def choose(self, value: str) -> bool:
        """Whether to run now."""
        if value in _KINDS:
            self.ignored ^= {value}
        elif value == _ALL:
            self.ignored = frozenset()
        return value not in _KINDS
