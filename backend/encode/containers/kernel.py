"""A kernel read from a binary, and the draft in which each reader collects what it finds."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from backend.abi.interface import (
    Binding,
    KernelInterface,
    PayloadField,
    PayloadKind,
)
from backend.abi.signature import SCALAR_TYPES, Parameter, ParameterKind
from backend.base.errors import Error
from backend.base.location import Location
from backend.encode.containers.cursor import corrupt
from backend.encode.containers.pointers import ProgramData
from backend.encode.decoder import decode, without_padding
from backend.encode.encoder import PlacedRelocation
from backend.isa.consistency import MAX_PARAMETERS, interface_problems, vector_size
from backend.isa.executable import Executable
from backend.isa.targets import GEN9, Target

# Intel's compiler adds this one to carry the program's symbols. Nobody can launch it.
SYMBOL_TABLE_KERNEL = "Intel_Symbol_Table_Void_Program"

_SCALAR_OR_VECTOR = re.compile(rf"({'|'.join(SCALAR_TYPES)})(2|3|4|8|16)?")


@dataclass(frozen=True, slots=True)
class BinaryKernel:
    name: str
    executable: Executable
    code: bytes  # as stored, without padding
    unrunnable: str | None = None  # why it can only be viewed and checked
    target: Target = GEN9


class Declaration(NamedTuple):
    """A parameter as Intel's compiler records it."""

    name: str
    type_name: str  # with the argument's size after a semicolon: "float4*;8"
    qualifiers: str


@dataclass
class KernelDraft:
    """`interface` holds all but the parameters, the payload and the bindings."""

    interface: KernelInterface
    target: Target
    place: Location
    payload: list[PayloadField] = field(default_factory=list)
    bindings: list[Binding] = field(default_factory=list)
    declarations: dict[int, Declaration] = field(default_factory=dict)
    obstacles: list[str] = field(default_factory=list)  # what stands in the way of a run
    _uses: dict[int, Parameter] = field(default_factory=dict)

    def corrupt(self, problem: str) -> Error:
        return corrupt(f"in the kernel {self.interface.name[:80]!r}, {problem}", self.place)

    def use_parameter(
        self, index: int, kind: ParameterKind, alignment: int = 1, read_only: bool = False
    ) -> None:
        if not 0 <= index < MAX_PARAMETERS:
            raise self.corrupt(f"a parameter has the number {index}")
        use = Parameter(f"arg{index}", kind, alignment=alignment, read_only=read_only)
        if self._uses.setdefault(index, use).kind is not kind:
            raise self.corrupt(f"parameter {index} is of two kinds")

    def finish(
        self,
        text: bytes,
        data: ProgramData,
        relocations: Iterable[PlacedRelocation] = (),
        signature: Sequence[Parameter] | None = None,
    ) -> BinaryKernel:
        """`signature` overrides what the draft knows of the parameters."""
        parameters = self._parameters()
        if signature is not None:
            if [each.kind for each in signature] != [each.kind for each in parameters]:
                raise self.corrupt("the signature does not fit the payload")
            parameters = tuple(signature)
        interface = replace(
            self.interface,
            parameters=parameters,
            payload=tuple(self.payload),
            bindings=tuple(self.bindings),
        )
        if problem := next(interface_problems(interface), None):
            raise self.corrupt(problem)
        code = without_padding(text)
        if not code:
            raise self.corrupt("there is no instruction")
        try:
            decoded = decode(code, self.place.file, relocations, target=self.target)
        except Error as error:
            raise Error(f"in the kernel {interface.name}: {error.message}", self.place) from None
        if not self.target.can_compile:
            self.obstacles.append(f"it uses the 32-bit addresses of {self.target.products}")
        executable = Executable(
            decoded, interface, data.segments, data.pointers, target=self.target
        )
        obstacle = next(iter(self.obstacles), None)
        return BinaryKernel(interface.name, executable, code, obstacle, self.target)

    def _parameters(self) -> tuple[Parameter, ...]:
        value_sizes: dict[int | None, int] = {}
        for piece in self.payload:
            if piece.kind is PayloadKind.VALUE:
                end = piece.source_offset + piece.size
                value_sizes[piece.parameter] = max(end, value_sizes.get(piece.parameter, 0))
        count = max([*self._uses, *self.declarations], default=-1) + 1
        if count > MAX_PARAMETERS:
            raise self.corrupt(f"a parameter has the number {count - 1}")
        parameters = []
        for index in range(count):
            # A struct of which nothing is read has no entry in the payload.
            use = self._uses.get(index) or Parameter(f"arg{index}", ParameterKind.VALUE)
            parameter = replace(use, size=value_sizes.get(index, 0))
            declaration = self.declarations.get(index)
            parameters.append(_as_declared(parameter, declaration) if declaration else parameter)
        return tuple(parameters)


def _as_declared(parameter: Parameter, declaration: Declaration) -> Parameter:
    type_name, _, stated_size = declaration.type_name.partition(";")
    parameter = replace(
        parameter,
        name=declaration.name or parameter.name,
        type_name=type_name,
        read_only="const" in declaration.qualifiers.split() or parameter.read_only,
    )
    is_value = parameter.kind is ParameterKind.VALUE
    if match := _SCALAR_OR_VECTOR.fullmatch(type_name if is_value else type_name[:-1]):
        (dtype, scalar_size) = SCALAR_TYPES[match[1]]
        components = int(match[2] or 1)
        size = vector_size(scalar_size, components)
        alignment = parameter.alignment if parameter.kind is ParameterKind.LOCAL else size
        return replace(
            parameter, dtype=dtype, components=components, size=size, alignment=alignment
        )
    if is_value and re.fullmatch(r"[0-9]{1,9}", stated_size):
        return replace(parameter, size=int(stated_size))
    return parameter
