"""The list on which the compiler's optional passes and patterns are turned off and on."""

from backend.pipeline import EVERY_STEP, optional_steps
from gbetui.document.settings import step_names
from gbetui.views.picker import Choice

_ALL_ON = "all on"  # no step's name has a space


def step_choices(without: tuple[str, ...]) -> list[Choice]:
    off = _spelled_out(without)
    return [
        Choice(_ALL_ON, "All on", "the compiler as it is"),
        Choice(EVERY_STEP, "All off", "only what it takes to get right code"),
        *(
            Choice(name, f"[{' ' if name in off else 'x'}] {name}", summary)
            for name, summary in optional_steps().items()
        ),
    ]


def after_choosing(value: str, without: tuple[str, ...]) -> tuple[str, ...]:
    if value in (_ALL_ON, EVERY_STEP):
        return () if value == _ALL_ON else (EVERY_STEP,)
    return step_names(_spelled_out(without) ^ {value})


def _spelled_out(without: tuple[str, ...]) -> set[str]:
    """A name that the compiler refused is dropped, so that the list can mend that error."""
    return {name for name in optional_steps() if name in without or EVERY_STEP in without}
