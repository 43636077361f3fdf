"""`backend` is a common folder name, and a user's own can hide ours."""

import sys
from importlib.util import find_spec
from pathlib import Path


def shadowing_problem() -> str | None:
    """What to tell the user if `import backend` would not give gbetui's back end."""
    ours = Path(__file__).resolve().parents[2] / "backend" / "__init__.py"
    if "backend" in sys.modules:
        found = getattr(sys.modules["backend"], "__file__", None)
    else:
        spec = find_spec("backend")
        found = spec.origin if spec else None
    if found and Path(found).resolve() == ours.resolve():
        return None
    other = found.removesuffix("__init__.py") if found else "another module named backend"
    return (
        f"{other} hides gbetui's own package named 'backend'. "
        "Rename it, or keep its folder off Python's path (python -P)."
    )
