"""A call, as the code that translates it sees it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from backend.base.errors import InternalError, UnsupportedError
from backend.frontend.llvm import types
from backend.frontend.llvm.module import Module
from backend.frontend.llvm.syntax import Statement
from backend.frontend.mangling import Overload, demangle
from backend.frontend.options import BuildOptions
from backend.frontend.translate.datum import Datum
from backend.frontend.translate.emitter import Emitter
from backend.frontend.translate.memory import MemoryRef
from backend.frontend.translate.operations import Registry
from backend.frontend.translate.probes import Probes
from backend.frontend.translate.storage import Storage
from backend.ir.types import Type
from backend.ir.values import Value

_TYPE_SUFFIXES = re.compile(r"(\.(v\d+)?[ifp]\d+)+$")


class CallArgument(NamedTuple):
    """Evaluated on demand, so that an argument that nobody reads emits no code."""

    type: types.Type
    datum: Callable[[], Datum]
    place: Callable[[], MemoryRef]  # what a pointer points to
    text: Callable[[], bytes | None]  # the literal string that a pointer is known to point to

    @staticmethod
    def holding(datum: Datum) -> "CallArgument":
        """For a value that is no pointer."""

        def place() -> MemoryRef:
            raise InternalError("a builtin takes a number for a pointer")

        return CallArgument(datum.type, lambda: datum, place, lambda: None)


@dataclass(frozen=True, slots=True)
class Call:
    b: Emitter
    storage: Storage
    probes: Probes | None  # in a build for checks
    options: BuildOptions
    module: Module
    statement: Statement
    type: types.Type  # of the result
    arguments: Sequence[CallArgument]
    inline: Callable[[Module, str, Sequence[CallArgument]], Datum]

    @property
    def overload(self) -> Overload:
        return demangle(self.statement.callee)

    @property
    def name(self) -> str:
        """Without the types that overloading adds."""
        name = self.overload.name
        return _TYPE_SUFFIXES.sub("", name) if name.startswith("llvm.") else name

    def scalar(self, position: int = 0) -> Type:
        """The element type of a builtin's parameter, with its signedness."""
        parameters = self.overload.parameters
        scalar = parameters[position].scalar if parameters else None
        if scalar is None:
            raise UnsupportedError(f"the builtin {self.name} is not supported for these arguments")
        return scalar

    def data(self) -> list[Datum]:
        return [argument.datum() for argument in self.arguments]

    def value(self, position: int) -> Value:
        return self.arguments[position].datum().value

    def result(self, *leaves: Value) -> Datum:
        return Datum(self.type, leaves)


Handler = Callable[[Call], Datum | None]  # None declines, having emitted nothing


Handlers = Registry[Handler]
