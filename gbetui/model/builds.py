"""How each side of a comparison is built, and what to call it."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from backend.base.errors import Error, Location
from backend.build import KernelBuild
from backend.isa.executable import Executable
from backend.sim.control import RunControl
from gbetui.document.model import Document, Unit
from gbetui.document.opening import open_data, open_file
from gbetui.document.settings import OCLOC, Settings, join_options


class BuildSpec(NamedTuple):
    path: str
    settings: Settings
    frozen: Document | None = None  # an earlier state of the file, which no save changes


BuildSpecs = tuple[BuildSpec, BuildSpec]


class Build(NamedTuple):
    label: str
    document: Document
    unit: Unit
    error: Error | None = None  # why the compiler refused the kernel; the unit then has no code


def open_spec(spec: BuildSpec, known: Document | None, control: RunControl) -> Document:
    """`known` is the other side's, so that both have the same text even during a save."""
    known = spec.frozen or known
    if known is None or known.path != spec.path or not known.data:
        return open_file(spec.path, spec.settings, control)
    if known.settings == spec.settings:
        return known
    return open_data(spec.path, known.data, spec.settings, control)


def build_of(spec: BuildSpec, other: BuildSpec, document: Document, kernel: str | None) -> Build:
    """Of a file with one kernel, that one is taken whatever its name."""
    label = label_of(spec, other)
    try:
        if document.error:
            raise document.error
        is_only = kernel is None or len(document.units) == 1
        unit = next(iter(document.units.values())) if is_only else document.unit(kernel)
        if not unit.executable.code:
            raise Error("the kernel has no instruction", Location(spec.path))
    except Error as error:
        nothing = KernelBuild(
            kernel or "", simd=0, allocated=Executable((), target=document.target)
        )
        return Build(label, document, Unit(nothing, spec.path, document.target), error)
    return Build(label, document, unit)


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
    if OCLOC in (ours.compiler, theirs.compiler):
        yield ours.compiler
    if ours.options != theirs.options:
        yield join_options(ours.options) or "no options"
    if ours.addressing != theirs.addressing and ours.compiler != OCLOC:
        yield f"{ours.addressing} addressing"
    if ours.fault != theirs.fault:
        yield f"fault {ours.fault}" if ours.fault else "no fault"
    if ours.without != theirs.without and ours.compiler != OCLOC:
        off = [name for name in ours.without if name not in theirs.without]
        on = [name for name in theirs.without if name not in ours.without]
        yield f"without {', '.join(off)}" if off else f"with {', '.join(on)}"
