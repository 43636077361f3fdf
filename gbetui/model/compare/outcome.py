"""Building both sides and comparing them. It is slow, and never raises for a side that fails."""

from collections.abc import Sequence
from typing import NamedTuple

from backend.base.errors import Error
from backend.sim.control import RunControl
from gbetui.base.failures import as_error
from gbetui.document.model import Document
from gbetui.model.compare.builds import Build, Recipes, build_of, open_recipe
from gbetui.model.compare.comparison import Comparison


class Outcome(NamedTuple):
    documents: Sequence[Document]  # as they were read, even with errors
    comparison: Comparison | None
    error: Error | None = None
    side: int = 0  # that the error belongs to


def compare(recipes: Recipes, kernel: str | None, control: RunControl) -> Outcome:
    first = open_recipe(recipes[0], None)
    documents = first, open_recipe(recipes[1], None if recipes[0].frozen else first)
    builds: list[Build] = []
    try:
        for side, document in enumerate(documents):
            builds.append(build_of(recipes[side], recipes[1 - side], document, kernel, control))
            kernel = kernel or builds[0].unit.name
        return Outcome(documents, Comparison(*builds))
    except Exception as failure:
        return Outcome(documents, None, as_error(failure), min(len(builds), 1))
