"""Which variables are in scope at an LLVM statement, and which records hold for them there."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from backend.base.provenance import Origin
from backend.frontend.llvm.module import Module
from backend.frontend.llvm.syntax import Definition, Operand
from backend.frontend.llvm.tokens import plain_name
from backend.variables.records import Instance, Record, parse_record

Binding = tuple[Record, ...] | None  # None before the variable's first record

_MAX_ROUNDS = 32


class Position(NamedTuple):
    block: str
    statement: int


class Visible(NamedTuple):
    instance: Instance
    function: str
    location: str  # the node of the place that its function has reached


class Bindings:
    def __init__(self, module: Module, kernel: Definition) -> None:
        self._metadata = module.metadata
        self._blocks = kernel.blocks
        self._predecessors: dict[str, list[str]] = {name: [] for name in kernel.blocks}
        self._positions: dict[Origin, Position] = {}
        self._records: dict[Instance, dict[str, list[tuple[int, Record]]]] = {}
        self._on_entry: dict[Instance, dict[str, Binding]] = {}
        entry, statements = next(iter(kernel.blocks.items()))
        self._start = Position(entry, sum(each.opcode == "alloca" for each in statements))
        for name, block in kernel.blocks.items():
            for successor in dict.fromkeys(block[-1].labels):
                self._predecessors[successor].append(name)
            phi_count = sum(statement.opcode == "phi" for statement in block)
            for index, statement in enumerate(block):
                # The records of a block's phis stand after the last of them.
                self._positions[statement.origin] = Position(name, max(index, phi_count))
                parsed = (parse_record(module, line) for line in statement.debug_records)
                for instance, record in filter(None, parsed):
                    by_block = self._records.setdefault(instance, {})
                    by_block.setdefault(name, []).append((index, record))

    def position_of(self, origin: Origin) -> Position:
        """Code that is of no statement sets up the kernel."""
        return self._positions.get(origin, self._start)

    def visible_at(self, position: Position) -> Iterator[Visible]:
        """The innermost function's variables first, each function's in the order of the source."""
        location = self._debug_location(position)
        callee = ""
        while fields := self._metadata.fields(location):
            scopes = list(self._scopes_around(fields["scope"]))
            function = self._metadata.fields(scopes[-1])
            here = location
            location = fields.get("inlinedAt", "")
            name = plain_name(function.get("name", '""'))
            if name != callee:  # clang wraps a kernel in a function of the same name
                recorded = (each.variable for each in self._records if each.call == location)
                kept = self._metadata.items(function.get("retainedNodes", ""))
                for variable in dict.fromkeys([*kept, *recorded]):
                    details = self._metadata.fields(variable)
                    if details.get("scope") in scopes and "type" in details:
                        yield Visible(Instance(variable, location), name, here)
            callee = name

    def _debug_location(self, position: Position) -> str:
        """A statement with none is in the scope of its nearest neighbour."""
        block = self._blocks[position.block]
        nearby = (*block[position.statement :: -1], *block[position.statement :])
        return next((each.debug_location for each in nearby if each.debug_location), "")

    def _scopes_around(self, scope: str) -> Iterator[str]:
        while "DILexicalBlock" in self._metadata.text(scope):
            yield scope
            scope = self._metadata.fields(scope)["scope"]
        yield scope

    def binding_at(self, instance: Instance, positions: Sequence[Position]) -> Binding:
        """What holds at all of these positions."""
        if instance not in self._records:
            return ()
        if instance not in self._on_entry:
            self._on_entry[instance] = self._solve(instance)
        on_entry = self._on_entry[instance]
        return _common([self._after(instance, at, on_entry.get(at.block, ())) for at in positions])

    def _after(self, instance: Instance, position: Position, binding: Binding) -> Binding:
        for index, record in self._records[instance].get(position.block, ()):
            if index <= position.statement:
                binding = (*(old for old in binding or () if not old.overlaps(record)), record)
        return binding

    def _solve(self, instance: Instance) -> dict[str, Binding]:
        on_entry: dict[str, Binding] = {}
        on_exit: dict[str, Binding] = {}
        variable = plain_name(self._metadata.fields(instance.variable).get("name", '""'))
        for _ in range(_MAX_ROUNDS):
            before = dict(on_exit)
            for name, block in self._blocks.items():
                arriving = {p: on_exit[p] for p in self._predecessors[name] if p in on_exit}
                if arriving or not on_exit or not self._predecessors[name]:
                    on_entry[name] = self._joined(name, arriving, variable)
                    end = Position(name, len(block))
                    on_exit[name] = self._after(instance, end, on_entry[name])
            if on_exit == before:
                return on_entry
        return {}

    def _joined(self, block: str, arriving: dict[str, Binding], variable: str) -> Binding:
        """Where the ways in disagree, a phi may choose between just their values.

        LLVM names a variable's phi after it, so that one is believed though a way has no record.
        """
        joined = _common(list(arriving.values()))
        if joined is None:
            return None
        for record in next(filter(None, arriving.values()), ()):
            for phi in (each for each in self._blocks[block] if each.opcode == "phi"):
                chosen = dict(zip(phi.labels, phi.operands, strict=True))
                is_own = re.match(rf"%{re.escape(variable)}\d*\.\d", phi.result)
                is_plain = not record.expression and not record.bits.start
                if record not in joined and all(
                    record._replace(operands=(chosen[source],)) in (binding or ())
                    or (is_own and is_plain and binding == ())
                    for source, binding in arriving.items()
                ):
                    joined += (record._replace(operands=(Operand(phi.type, phi.result),)),)
                    break
        return joined


def _common(bindings: list[Binding]) -> Binding:
    if all(binding is None for binding in bindings):
        return None
    first, *others = bindings
    return tuple(each for each in first or () if all(each in (other or ()) for other in others))
