"""How each side of a comparison is built, and what to call it."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from backend.base.errors import Error, Location
from backend.sim.control import RunControl
from gbetui.document.model import Document, Unit
from gbetui.document.opening import open_data, open_file
from gbetui.document.settings import OCLOC, Settings, join_options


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


def open_spec(spec: BuildSpec, known: Document | None) -> Document:
    """`known` is the other side's, so that both have the same text even during a save."""
    known = spec.frozen or known
    if known is None or known.path != spec.path or not known.data:
        return open_file(spec.path, spec.settings)
    if known.settings == spec.settings:
        return known
    return open_data(spec.path, known.data, spec.settings)


def build_of(
    spec: BuildSpec, other: BuildSpec, document: Document, kernel: str | None, control: RunControl
) -> Build:
    """Raises Error. Of a file with one kernel, that one is taken whatever its name."""
    if document.error:
        raise document.error
    if spec.by_ocloc:
        settings = spec.settings._replace(compiler=OCLOC, addressing="auto")
        document = open_data(spec.path, document.data, settings, control)
        if document.error:
            raise document.error
    is_only = kernel is None or len(document.units) == 1
    unit = next(iter(document.units.values())) if is_only else document.unit(kernel)
    if not unit.executable.code:
        raise Error("the kernel has no instruction", Location(spec.path))
    return Build(label_of(spec, other), document, unit)


def label_of(spec: BuildSpec, other: BuildSpec) -> str:
    """What sets one side apart from the other, in words."""
    return ", ".join(_differences(spec, other))


def _differences(spec: BuildSpec, other: BuildSpec) -> Iterator[str]:
    ours = spec.settings
    theirs = other.settings
    if spec.path != other.path:
        name = PurePath(spec.path).name
        yield spec.path if name == PurePath(other.path).name else name
    if spec.frozen or other.frozen:
        yield "before the edit" if spec.frozen else "as last saved"
    if spec.by_ocloc != other.by_ocloc:
        yield "ocloc" if spec.by_ocloc else "gbetui"
    if ours.options != theirs.options:
        yield join_options(ours.options) or "no options"
    if ours.addressing != theirs.addressing:
        yield f"{ours.addressing} addressing"
    if ours.fault != theirs.fault:
        yield f"fault {ours.fault}" if ours.fault else "no fault"
    if ours.without != theirs.without and not spec.by_ocloc:
        off = [name for name in ours.without if name not in theirs.without]
        on = [name for name in theirs.without if name not in ours.without]
        yield f"without {', '.join(off)}" if off else f"with {', '.join(on)}"
