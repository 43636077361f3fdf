"""The public `Program`, and the two ways to get one."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from backend.base.errors import Error
from backend.base.reading import encode_text
from gbetui.document.model import Document, zebin_of
from gbetui.document.opening import open_data, open_file
from gbetui.document.settings import OWN_COMPILER, Settings, pass_names, split_options
from gbetui.kernel import Kernel


class Program:
    """The kernels of one file. `load` and `compile` make it."""

    def __init__(self, document: Document) -> None:
        self._document = document
        units = document.units.values()
        self.kernels: dict[str, Kernel] = {
            unit.name: Kernel(document, unit) for unit in units if not unit.build.error
        }
        self.errors: dict[str, Error] = {
            unit.name: unit.build.error for unit in units if unit.build.error
        }
        self.warnings: str = document.warnings
        if document.error or not self.kernels:
            raise document.errors[0]

    def __getitem__(self, name: str) -> Kernel:
        """The kernel of that name. For one that failed to compile, this raises its error."""
        unit = self._document.unit(str(name))
        if unit.build.error:
            raise unit.build.error
        return self.kernels[unit.name]

    def __contains__(self, name: object) -> bool:
        return name in self.kernels

    def __iter__(self) -> Iterator[str]:
        return iter(self.kernels)

    @cached_property
    def binary(self) -> bytes:
        """A zebin of all the kernels."""
        return self._document.binary or zebin_of([*self._document.units.values()])

    def __repr__(self) -> str:
        return f"<gbetui.Program {self._document.path!r}: {', '.join(self.kernels)}>"


def load(
    path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    options: str | Sequence[str] = "",
    target: str | None = None,
    simd: int | None = None,
    fault: str | None = None,
    *,
    addressing: str = "auto",
    without: str | Iterable[str] = (),
    compiler: str = OWN_COMPILER,
) -> Program:
    """Open OpenCL C, SPIR-V, LLVM IR, GBE IR or Gen code. Raises `Error` if no kernel results.

    The sources in a list are linked into one program.
    """
    given = [path] if isinstance(path, str | bytes | os.PathLike) else path
    paths = [os.fsdecode(each) for each in given]
    if not paths:
        raise Error("the list of files is empty")
    settings = Settings(_words(options), target, simd, addressing, fault, _names(without))
    settings = settings._replace(linked=tuple(paths[1:]), compiler=compiler)
    return Program(open_file(paths[0], settings))


def compile(
    source: str,
    options: str | Sequence[str] = "",
    target: str | None = None,
    simd: int | None = None,
    fault: str | None = None,
    *,
    addressing: str = "auto",
    without: str | Iterable[str] = (),
    compiler: str = OWN_COMPILER,
    name: str = "source.cl",
) -> Program:
    """Like `load`, for text. It stands for a file called `name`, whose suffix gives its kind."""
    if not isinstance(source, str):
        raise Error(f"the source must be a str, not {type(source).__name__}; load() opens a file")
    settings = Settings(_words(options), target, simd, addressing, fault, _names(without))
    return Program(open_data(name, encode_text(source), settings._replace(compiler=compiler)))


def _words(options: str | Sequence[str]) -> tuple[str, ...]:
    try:
        return split_options(options) if isinstance(options, str) else tuple(map(str, options))
    except ValueError as problem:
        raise Error(f"cannot read the build options: {problem}") from None


def _names(without: object) -> tuple[str, ...]:
    if not isinstance(without, Iterable):
        raise Error(f"without takes a name or a list of names, not {without!r:.40}")
    return pass_names([without] if isinstance(without, str) else map(str, without))
