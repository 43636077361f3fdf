"""Drops the records that LLVM left wrong when it removed a branch or a loop.

It deletes the records of the removed code, or moves them to where every lane passes, and does not
end the earlier ones. So where several assignments can reach a place in the source, a record is
trusted only if its value takes account of the last of them.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from backend.base.errors import UnsupportedError
from backend.frontend.llvm.metadata import Metadata
from backend.frontend.llvm.module import Module
from backend.frontend.llvm.syntax import Definition, Statement
from backend.variables.bindings import Binding, DebugRecord, Visible, parse_record

_CHOOSING_INTRINSICS = ("llvm.smax", "llvm.smin", "llvm.umax", "llvm.umin", "llvm.abs")


class _SourcePlace(NamedTuple):
    """Both are 0 if unknown."""

    line: int
    column: int


def _place_of(metadata: Metadata, node: str) -> _SourcePlace:
    fields = metadata.fields(node)
    return _SourcePlace(int(fields.get("line", 0)), int(fields.get("column", 0)))


class _VariableKey(NamedTuple):
    """The same in two compilations of one source."""

    name: str
    line: str


def _key_of(metadata: Metadata, variable: str) -> _VariableKey:
    fields = metadata.fields(variable)
    return _VariableKey(fields.get("name", ""), fields.get("line", ""))


class _Block(NamedTuple):
    statements: list[Statement]
    successors: list[str]


_Graph = dict[str, _Block]
_Direction = Callable[[Definition], _Graph]
_Places = frozenset[_SourcePlace]
_NONE: _Places = frozenset()


def _forwards(function: Definition) -> _Graph:
    return {name: _Block(block, [*block[-1].labels]) for name, block in function.blocks.items()}


def _backwards(function: Definition) -> _Graph:
    graph = {name: _Block(block[::-1], []) for name, block in reversed(function.blocks.items())}
    for name, block in function.blocks.items():
        for label in block[-1].labels:
            graph[label].successors.append(name)
    return graph


class _Assignments:
    """Which assignments to a whole variable can reach a place, by the unoptimised LLVM IR."""

    def __init__(self, module: Module) -> None:
        self._metadata = module.metadata
        self._addresses: dict[_VariableKey, list[tuple[Definition, object]]] = {}
        self._solutions: dict[tuple[_VariableKey, _Direction], dict[_SourcePlace, _Places]] = {}
        for name in module.bodies:
            with suppress(UnsupportedError):  # of a function that no kernel could call
                function = module.definition(name)
                parsed = (parse_record(module, line) for line in module.debug_records(name))
                for instance, record in filter(None, parsed):
                    if record.is_address and record.operands:
                        key = _key_of(module.metadata, instance.variable)
                        address = record.operands[0].value
                        self._addresses.setdefault(key, []).append((function, address))

    def before(self, key: _VariableKey, place: _SourcePlace) -> list[_SourcePlace]:
        """The assignments that may have been the last, in source order; all at an unknown place."""
        known = self._solved(key, _forwards)
        is_known = place.line and place in known
        return sorted(known[place] if is_known else _NONE.union(*known.values()))

    def after(self, key: _VariableKey, place: _SourcePlace) -> _Places:
        """The assignments that may be the next."""
        return self._solved(key, _backwards).get(place, _NONE) if place.line else _NONE

    def _solved(self, key: _VariableKey, direction: _Direction) -> dict[_SourcePlace, _Places]:
        if (key, direction) not in self._solutions:
            solution = self._solutions.setdefault((key, direction), {})
            for function, address in self._addresses.get(key, ()):
                for place, found in self._nearest(direction(function), address):
                    solution[place] = solution.get(place, _NONE) | found
        return self._solutions[key, direction]

    def _nearest(self, graph: _Graph, address: object) -> Iterator[tuple[_SourcePlace, _Places]]:
        """For each statement, the last assignment on each way through the graph to it."""
        on_entry = dict.fromkeys(graph, _NONE)
        pending = [*reversed(graph)]
        while pending:
            name = pending.pop()
            found = on_entry[name]
            for statement in graph[name].statements:
                found = self._past(statement, address, found)
            for successor in graph[name].successors:
                if not found <= on_entry[successor]:
                    on_entry[successor] |= found
                    pending.append(successor)
        for name, found in on_entry.items():
            for statement in graph[name].statements:
                yield _place_of(self._metadata, statement.debug_location), found
                found = self._past(statement, address, found)

    def _past(self, statement: Statement, address: object, found: _Places) -> _Places:
        if statement.opcode == "store" and statement.operands[1].value == address:
            return frozenset({_place_of(self._metadata, statement.debug_location)})
        return found


class RecordFilter:
    def __init__(self, module: Module, kernel: Definition, unoptimised: Module) -> None:
        self._metadata = module.metadata
        self._assignments = _Assignments(unoptimised)
        self._statements: dict[object, Statement] = {s.result: s for s in kernel.statements()}

    def trusted(self, visible: Visible, binding: Binding) -> Binding:
        here = _place_of(self._metadata, visible.location)
        key = _key_of(self._metadata, visible.instance.variable)
        reaching = self._assignments.before(key, here)
        if binding is None:
            return () if reaching else None  # it is set, but no record is left
        # Inside a loop that assigns it, each unrolled round has its own record.
        if len(reaching) < 2 or reaching[-1] in self._assignments.after(key, here):
            return binding
        return tuple(
            record if self._is_current(record, visible, reaching) else record._replace(operands=())
            for record in binding
        )

    def _is_current(
        self, record: DebugRecord, visible: Visible, reaching: list[_SourcePlace]
    ) -> bool:
        if record.is_address:
            return True
        for operand in record.operands:
            if statement := self._statements.get(operand.value):
                place = self._place_in(visible.instance.call, statement.debug_location)
                if _chooses(statement) or place >= reaching[-1] or place.line > reaching[-2].line:
                    return True
        return False

    def _place_in(self, call: str, location: str) -> _SourcePlace:
        """Where a statement is in the function that was inlined at `call`."""
        while location and (outer := self._metadata.fields(location).get("inlinedAt", "")) != call:
            location = outer
        return _place_of(self._metadata, location)


def _chooses(statement: Statement) -> bool:
    is_intrinsic = statement.callee.startswith(_CHOOSING_INTRINSICS)
    return is_intrinsic or statement.opcode in ("phi", "select")
