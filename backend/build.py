"""What a compilation leaves behind: every stage that it reached, and why it stopped."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from backend.abi.signature import Parameter
from backend.base.errors import Error, InternalError, Location
from backend.base.provenance import Line, Origin
from backend.isa.executable import Executable
from backend.isa.operands import VirtualRegister
from backend.ra.placement import Placement

if TYPE_CHECKING:  # opening a binary needs none of the compiler
    from backend.frontend.llvm.module import Module
    from backend.frontend.probes import ValueFlow
    from backend.frontend.translation import Translation
    from backend.frontend.versions import VariableKey, Versions
    from backend.ir.function import Function
    from backend.ra.annotate.causes import Cause
    from backend.select.selection import Selection


class Snapshot(NamedTuple):
    """The kernel as one pass left it. Passes share what they leave alone, so these cost little."""

    name: str
    code: Function | Executable


class MarkedLlvm(NamedTuple):
    """The same code once more, with the debug records that `frontend/versions.py` adds."""

    modules: Mapping[str, Module]  # by kernel
    versions: Mapping[VariableKey, Versions]
    flow: ValueFlow


@dataclass(slots=True)
class KernelBuild:
    """The stages after `error` stay empty. Origins link each stage to the one before."""

    name: str
    location: Location | None = None
    parameters: tuple[Parameter, ...] = ()
    simd: int = field(kw_only=True)
    qualifiers: tuple[str, ...] = field(default=(), kw_only=True)  # of each, as "const restrict"
    attributes: str = field(default="", kw_only=True)  # as the source has them
    deferred: Callable[[], None] | None = field(default=None, kw_only=True)  # the passes yet to run
    llvm: tuple[Line, ...] = ()  # without debug metadata; the origins hold the source locations
    keeps_loops: bool = False  # its LLVM IR was compiled with less unrolling
    marked_llvm: Callable[[], MarkedLlvm | None] | None = None  # made when first asked for
    gbe: tuple[Line, ...] = ()
    access_notes: Mapping[Origin, str] = field(default_factory=dict)  # where each one may point
    passes: list[Snapshot] = field(default_factory=list)  # ours, from translation on
    translation: Translation | None = None
    selection: Selection | None = None
    selected: Executable | None = None  # on virtual registers and flags
    allocated: Executable | None = None  # ready to encode
    placements: tuple[Placement, ...] = ()
    spill_slots: Mapping[VirtualRegister, int] = field(default_factory=dict)  # bytes into scratch
    wait_causes: Mapping[Origin, Sequence[Cause]] = field(default_factory=dict)  # from Xe on
    notes: tuple[str, ...] = ()  # decisions about the whole kernel, such as a fall back to SIMD8
    error: Error | None = None


@dataclass(slots=True)
class ProgramBuild:
    """`error` is a failure before any kernel was found, such as a syntax error."""

    path: str
    sources: Mapping[str, str]  # by the name that locations use: the file, then its includes
    kernels: dict[str, KernelBuild] = field(default_factory=dict)
    warnings: str = ""  # clang's
    error: Error | None = None


@contextmanager
def recording_errors(build: ProgramBuild | KernelBuild, fallback: Location) -> Iterator[None]:
    try:
        with blaming("the front end"):
            yield
    except Error as error:
        error.location = error.location or fallback
        build.error = error


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """A fault of ours is reported with the name of its pass."""
    try:
        yield
    except InternalError as error:
        if error.message.startswith("internal error"):
            raise
        message = f"internal error in {name}: {error.message}"
        raise InternalError(message, error.location, error.detail) from error
    except Error:
        raise
    except RecursionError:
        raise Error("the kernel's types or expressions nest too deeply") from None
    except Exception as error:
        raise InternalError(f"internal error in {name}: {error!r}") from error
