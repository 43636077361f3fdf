"""How each side of a comparison is built, and what to call it."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from backend.base.errors import Error
from backend.base.location import Location
from backend.sim.control import RunControl
from gbetui.document.model import Document, Unit
from gbetui.document.opening import open_data, open_file
from gbetui.document.settings import Settings, join_options
from gbetui.model.ocloc import compile_with_ocloc


class BuildSpec(NamedTuple):
    path: str
    settings: Settings
    by_ocloc: bool = False
    frozen: Document | None = None  # an earlier state of the file, which no save changes


BuildSpecs = tuple[BuildSpec, BuildSpec]


class Build(NamedTuple):
    label: str
    document: Document
    unit: Unit


def open_recipe(recipe: BuildSpec, known: Document | None) -> Document:
    """`known` is the other side's, so that both have the same text even during a save."""
    known = recipe.frozen or known
    if known is None or known.path != recipe.path or not known.data:
        return open_file(recipe.path, recipe.settings)
    if known.settings == recipe.settings:
        return known
    return open_data(recipe.path, known.data, recipe.settings)


def build_of(
    recipe: BuildSpec, other: BuildSpec, document: Document, kernel: str | None, control: RunControl
) -> Build:
    """Raises Error. Of a file with one kernel, that one is taken whatever its name."""
    if document.error:
        raise document.error
    if recipe.by_ocloc:
        document = compile_with_ocloc(document, control)
    is_only = kernel is None or len(document.units) == 1
    unit = next(iter(document.units.values())) if is_only else document.unit(kernel)
    if not unit.executable.code:
        raise Error("the kernel has no instruction", Location(recipe.path))
    return Build(label_of(recipe, other), document, unit)


def label_of(recipe: BuildSpec, other: BuildSpec) -> str:
    """What sets it apart from the other."""
    return ", ".join(_differences(recipe, other))


def _differences(recipe: BuildSpec, other: BuildSpec) -> Iterator[str]:
    ours = recipe.settings
    theirs = other.settings
    if recipe.path != other.path:
        name = PurePath(recipe.path).name
        yield recipe.path if name == PurePath(other.path).name else name
    if recipe.frozen or other.frozen:
        yield "before the edit" if recipe.frozen else "as last saved"
    if recipe.by_ocloc != other.by_ocloc:
        yield "ocloc" if recipe.by_ocloc else "gbetui"
    if ours.options != theirs.options:
        yield join_options(ours.options) or "no options"
    if ours.addressing != theirs.addressing:
        yield f"{ours.addressing} addressing"
    if ours.fault != theirs.fault:
        yield f"fault {ours.fault}" if ours.fault else "no fault"
    if ours.without != theirs.without and not recipe.by_ocloc:
        yield from _steps_apart(ours.without, theirs.without)


def _steps_apart(ours: tuple[str, ...], theirs: tuple[str, ...]) -> Iterator[str]:
    if off := [name for name in ours if name not in theirs]:
        yield f"without {', '.join(off)}"
    else:
        yield f"with {', '.join(name for name in theirs if name not in ours)}"
