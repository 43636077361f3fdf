"""Which of the source's assignments to a variable can reach a place, by the unoptimised LLVM IR."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from backend.base.errors import UnsupportedError
from backend.frontend.llvm.metadata import Metadata
from backend.frontend.llvm.module import Module
from backend.frontend.llvm.syntax import Definition, Statement
from backend.variables.records import parse_record


class Place(NamedTuple):
    """Both are 0 if unknown."""

    line: int
    column: int


def place_of(metadata: Metadata, node: str) -> Place:
    fields = metadata.fields(node)
    return Place(int(fields.get("line", 0)), int(fields.get("column", 0)))


class VariableKey(NamedTuple):
    """The same in two compilations of one source."""

    name: str
    line: str


def key_of(metadata: Metadata, variable: str) -> VariableKey:
    fields = metadata.fields(variable)
    return VariableKey(fields.get("name", ""), fields.get("line", ""))


class _Block(NamedTuple):
    statements: list[Statement]
    successors: list[str]


_Graph = dict[str, _Block]
_Direction = Callable[[Definition], _Graph]
_Places = frozenset[Place]
_NONE: _Places = frozenset()


def _forwards(function: Definition) -> _Graph:
    return {name: _Block(block, [*block[-1].labels]) for name, block in function.blocks.items()}


def _backwards(function: Definition) -> _Graph:
    graph = {name: _Block(block[::-1], []) for name, block in reversed(function.blocks.items())}
    for name, block in function.blocks.items():
        for label in block[-1].labels:
            graph[label].successors.append(name)
    return graph


class Assignments:
    """Only those to a whole variable, by its name."""

    def __init__(self, module: Module) -> None:
        self._metadata = module.metadata
        self._addresses: dict[VariableKey, list[tuple[Definition, object]]] = {}
        self._solutions: dict[tuple[VariableKey, _Direction], dict[Place, _Places]] = {}
        for name in module.bodies:
            with suppress(UnsupportedError):  # of a function that no kernel could call
                function = module.definition(name)
                parsed = (parse_record(module, line) for line in module.debug_records(name))
                for instance, record in filter(None, parsed):
                    if record.is_address and record.operands:
                        key = key_of(module.metadata, instance.variable)
                        address = record.operands[0].value
                        self._addresses.setdefault(key, []).append((function, address))

    def before(self, key: VariableKey, place: Place) -> list[Place]:
        """Those that may have been the last, in the order of the source. Any, at no statement."""
        known = self._solved(key, _forwards)
        is_known = place.line and place in known
        return sorted(known[place] if is_known else _NONE.union(*known.values()))

    def after(self, key: VariableKey, place: Place) -> _Places:
        """Those that may be the next."""
        return self._solved(key, _backwards).get(place, _NONE) if place.line else _NONE

    def _solved(self, key: VariableKey, direction: _Direction) -> dict[Place, _Places]:
        if (key, direction) not in self._solutions:
            solution = self._solutions[key, direction] = {}
            for function, address in self._addresses.get(key, ()):
                for place, found in self._nearest(direction(function), address):
                    solution[place] = solution.get(place, _NONE) | found
        return self._solutions[key, direction]

    def _nearest(self, graph: _Graph, address: object) -> Iterator[tuple[Place, _Places]]:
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
                yield place_of(self._metadata, statement.debug_location), found
                found = self._past(statement, address, found)

    def _past(self, statement: Statement, address: object, found: _Places) -> _Places:
        if statement.opcode == "store" and statement.operands[1].value == address:
            return frozenset({place_of(self._metadata, statement.debug_location)})
        return found
