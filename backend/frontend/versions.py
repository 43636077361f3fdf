"""Numbers each variable's versions in clang's output, and marks where each begins.

A *version* begins at an assignment, where several meet, or with a round of a loop. LLVM's records
do not say which they describe, and are deleted or moved with the code. So each variable gets a
*shadow*, whose value is the number of the version. The shadow's records share the fate of the
variable's own, and no record changes the code. The debugger then compares the version that the
optimised code has reached with those that the source has on that line.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from backend.base.errors import Location
from backend.frontend.llvm.metadata import Metadata
from backend.frontend.llvm.module import NAME, Module
from backend.frontend.llvm.tokens import plain_name
from backend.frontend.probes import Prober, ValueFlow

SHADOW = "@version"  # follows the variable's name
WITNESS = "@assigned"  # likewise, and then a version. Its record only shows that it has survived
UNDECLARED = 0  # the version before all others

_FUNCTION = re.compile(r"^define .*?^}", re.MULTILINE | re.DOTALL)
# On spir64, clang names the private address space in each expression. LLVM cannot split such an
# expression, and drops the records of each array or struct that it moves to registers.
_PRIVATE_SPACE = "!DIExpression(DW_OP_constu, 0, DW_OP_swap, DW_OP_xderef)"
_DECLARE = re.compile(rf"\s+#dbg_declare\(ptr (%{NAME}), (!\d+), !DIExpression\(\), (!\d+)\)")
_LABEL = re.compile(rf"({NAME}):")
_TARGET = re.compile(rf"label %({NAME})")
_POINTER = re.compile(rf"(?:ptr|addrspace\(4\))(?: [\w()]+)* (%{NAME})")
_DERIVED = re.compile(rf"\s+(%{NAME}) = (?:getelementptr|addrspacecast) ")
_PLACE = re.compile(r"!dbg (!\d+)")
_AGGREGATE = re.compile(rf"\s+(%{NAME}) = alloca [\[%{{]")


class VariableKey(NamedTuple):
    """The same in two compilations of one source."""

    name: str
    line: str


def key_of(metadata: Metadata, variable: str) -> VariableKey:
    fields = metadata.fields(variable)
    return VariableKey(plain_name(fields.get("name", '""')), fields.get("line", ""))


def is_companion(metadata: Metadata, variable: str) -> bool:
    """Whether it is a shadow, a witness or a probe, and none of the user's."""
    return "@" in metadata.fields(variable).get("name", "")


@dataclass(slots=True)
class Versions:
    """Those of one variable."""

    on_line: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    at_column: dict[tuple[int, int], set[int]] = field(default_factory=lambda: defaultdict(set))
    assignments: dict[int, int] = field(default_factory=dict)  # with the line of each
    unset: set[int] = field(default_factory=lambda: {UNDECLARED})
    merges: dict[int, frozenset[int]] = field(default_factory=dict)  # with the versions that meet
    rounds: dict[int, int] = field(default_factory=dict)  # each with the merge that it continues
    is_parameter: bool = False
    is_reassigned: bool = False
    has_parts: bool = False  # which are assigned one by one

    def at(self, location: Location | None) -> set[int]:
        """Those that the source has there; or on its line, if no statement has that column."""
        if location is None:
            return set()
        found = self.at_column.get((location.line, location.column))
        return found or self.on_line.get(location.line, set())

    def note(self, version: int, line: int, column: int) -> None:
        self.on_line[line].add(version)
        if column:
            self.at_column[line, column].add(version)

    def sources(self, version: int) -> set[int]:
        """The assignments whose value it may have."""
        seen = {version}
        pending = [version]
        while pending:
            each = pending.pop()
            earlier = {self.rounds[each]} if each in self.rounds else self.merges.get(each, set())
            pending += earlier - seen
            seen |= earlier
        return seen & self.assignments.keys()


class _Effect(Enum):
    READS = auto()
    DECLARES = auto()
    REPLACES = auto()
    CHANGES = auto()  # a part, or perhaps nothing


class _Event(NamedTuple):
    at: int  # the index of its line in the function
    effect: _Effect


@dataclass(slots=True, eq=False)
class _Block:
    start: int  # the index of its first line after the phis
    is_loop_body: bool = False
    places: list[tuple[int, int, int]] = field(default_factory=list)  # an index, a line, a column
    targets: list[str] = field(default_factory=list)
    predecessors: list["_Block"] = field(default_factory=list)


@dataclass(slots=True)
class _Declared:
    node: str
    location: str
    is_aggregate: bool
    events: dict[_Block, list[_Event]] = field(default_factory=lambda: defaultdict(list))


def mark_versions(llvm: str) -> tuple[str, dict[VariableKey, Versions], ValueFlow]:
    """Needs clang's output from before any pass, where every variable is still in memory."""
    marker = _Marker(llvm)
    marked = _FUNCTION.sub(marker.marked, llvm.replace(_PRIVATE_SPACE, "!DIExpression()"))
    return "\n".join([marked, *marker.nodes, ""]), dict(marker.versions), marker.prober.flow


class _Marker:
    def __init__(self, llvm: str) -> None:
        self.nodes: list[str] = []
        self.versions: dict[VariableKey, Versions] = defaultdict(Versions)
        self._metadata = Module(llvm).metadata
        last = max(map(int, re.findall(r"(?m)^!(\d+) =", llvm)), default=0)
        self._numbers = itertools.count(last + 1)  # of nodes and of versions
        self._type = self._node('!DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)')
        self.prober = Prober(self._numbers, self._variable)
        self._reads: dict[int, int] = {}  # the version that each line of the function loads
        self._writes: dict[int, int] = {}

    def marked(self, function: re.Match[str]) -> str:
        lines = function[0].split("\n")
        blocks, variables = _read_function(lines, self._metadata)
        self._reads.clear()
        self._writes.clear()
        records = [each for variable in variables for each in self._records(variable, blocks)]
        records += self.prober.records(lines, self._reads, self._writes)
        for index, record in records:
            lines[index] += f"\n    {record}"
        return "\n".join(lines)

    def _node(self, text: str) -> str:
        name = f"!{next(self._numbers)}"
        self.nodes.append(f"{name} = {text}")
        return name

    def _companion(self, variable: _Declared, suffix: str) -> str:
        """A new variable in the same scope."""
        name = self._metadata.fields(variable.node).get("name", '""')[1:-1]
        return self._variable(name + suffix, variable.node)

    def _variable(self, name: str, neighbour: str) -> str:
        scope = self._metadata.fields(neighbour)["scope"]
        return self._node(f'!DILocalVariable(name: "{name}", scope: {scope}, type: {self._type})')

    def _records(self, variable: _Declared, blocks: list[_Block]) -> Iterator[tuple[int, str]]:
        """Each with the index of the line that it follows. It also fills in the `Versions`."""

        def record(node: str, version: int) -> str:
            return f"#dbg_value(i32 {version}, {node}, !DIExpression(), {variable.location})"

        versions = self.versions[key_of(self._metadata, variable.node)]
        shadow = self._companion(variable, SHADOW)
        merge_of = {block: next(self._numbers) for block in blocks}
        writes = {
            block: {e: next(self._numbers) for e in events if e.effect is not _Effect.READS}
            for block, events in variable.events.items()
        }
        last_writes = {block: [*own.values()][-1] for block, own in writes.items() if own}
        on_entry = _versions_on_entry(blocks, last_writes, merge_of)
        live = _live_on_entry(variable)
        # A counter that has passed the loop's test is not the one that is left after the loop.
        rounds = {
            block: next(self._numbers)
            for block, version in on_entry.items()
            if block.is_loop_body
            and any(version == merge_of[p] for p in live & {*block.predecessors})
        }
        versions.rounds |= {version: on_entry[block] for block, version in rounds.items()}
        effects = [event.effect for own in writes.values() for event in own]
        versions.is_reassigned |= len(effects) - effects.count(_Effect.DECLARES) > 1
        versions.is_parameter = "arg" in self._metadata.fields(variable.node)
        versions.has_parts |= variable.is_aggregate
        last_writes = rounds | last_writes
        on_entry = _versions_on_entry(blocks, last_writes, merge_of)
        flow = self.prober.flow
        for block, version in on_entry.items():
            if version == merge_of[block]:
                arriving = (last_writes.get(p, on_entry[p]) for p in block.predecessors)
                versions.merges[version] = frozenset(arriving)
                flow.inputs[version] |= versions.merges[version]
                flow.merges.add(version)
                if block in live:  # otherwise LLVM makes no phi, and no record of the variable
                    yield block.start - 1, record(shadow, version)
            if block in rounds:
                flow.inputs[rounds[block]].add(version)
                version = rounds[block]
                yield block.start - 1, record(shadow, version)
            own = {event.at: (event, n) for event, n in writes.get(block, {}).items()}
            accesses = {event.at for event in variable.events.get(block, ())}
            for index, line, column in block.places:
                versions.note(version, line, column)
                if index not in own:
                    if index in accesses:
                        self._reads[index] = version
                    continue
                earlier = version
                event, version = own[index]
                self._writes[index] = version
                if event.effect is _Effect.CHANGES:
                    flow.inputs[version].add(earlier)
                versions.note(version, line, column)
                yield index, record(shadow, version)
                if event.effect is _Effect.DECLARES:
                    versions.unset.add(version)
                else:
                    versions.assignments[version] = line
                    yield index, record(self._companion(variable, f"{WITNESS}{version}"), version)


def _read_function(lines: list[str], metadata: Metadata) -> tuple[list[_Block], list[_Declared]]:
    aggregates = {found[1] for found in map(_AGGREGATE.match, lines) if found}
    blocks: dict[str, _Block] = {}
    pointees: dict[str, _Declared] = {}
    variables = []
    block = _Block(1)
    if not _LABEL.match(lines[1]):  # only clang always names the entry
        blocks[""] = block
    for index, line in enumerate(lines[1:-1], start=1):
        if line.startswith("  uselistorder"):  # these follow the last block
            break
        if label := _LABEL.match(line):
            block = _Block(index + 1, label[1].startswith(("for.body", "while.body")))
            blocks[label[1]] = block
            continue
        if " = phi " in line:
            block.start = index + 1
            continue
        block.targets += _TARGET.findall(line)
        declared = _DECLARE.match(line)
        place = _PLACE.search(line)
        node = declared[3] if declared else place[1] if place else ""
        location = metadata.location(node)
        # A loop's jump back has the column of its test, but comes after the round's assignments.
        column = location.column if location and not line.startswith("  br label") else 0
        block.places.append((index, location.line if location else 0, column))
        if declared:
            variable = _Declared(declared[2], node, declared[1] in aggregates)
            variables.append(variable)
            pointees[declared[1]] = variable
            is_parameter = "arg" in metadata.fields(variable.node)  # which is stored just before
            effect = _Effect.REPLACES if is_parameter else _Effect.DECLARES
            variable.events[block].append(_Event(index, effect))
        elif "@llvm.lifetime." not in line:
            for name in dict.fromkeys(_POINTER.findall(line)):
                if pointee := pointees.get(name):
                    if derived := _DERIVED.match(line):
                        pointees[derived[1]] = pointee
                    else:
                        pointee.events[block].append(_Event(index, _effect_of(line, name, pointee)))
    return _linked(blocks), variables


def _linked(blocks: dict[str, _Block]) -> list[_Block]:
    """Those that can be reached, each with its predecessors."""
    entry = next(iter(blocks.values()))
    pending = [entry]
    while pending:
        block = pending.pop()
        for target in (blocks[name] for name in dict.fromkeys(block.targets)):
            if not target.predecessors:
                pending.append(target)
            target.predecessors.append(block)
    return [block for block in blocks.values() if block.predecessors or block is entry]


def _effect_of(line: str, pointer: str, variable: _Declared) -> _Effect:
    if " = load " in line:
        return _Effect.READS
    is_store = line.startswith("  store ") and f", ptr {pointer}," in line
    return _Effect.REPLACES if is_store and not variable.is_aggregate else _Effect.CHANGES


def _versions_on_entry(
    blocks: list[_Block], last_writes: dict[_Block, int], merge_of: dict[_Block, int]
) -> dict[_Block, int]:
    """Each block starts as a merge. One where only a single other version arrives is that one."""
    equals = {merge_of[blocks[0]]: UNDECLARED}

    def resolved(version: int) -> int:
        while version in equals:
            version = equals[version]
        return version

    known = 0
    while known < len(equals):
        known = len(equals)
        for block in (each for each in blocks if merge_of[each] not in equals):
            arriving = {resolved(last_writes.get(p, merge_of[p])) for p in block.predecessors}
            if len(others := arriving - {merge_of[block]}) == 1:
                equals[merge_of[block]] = others.pop()
    return {block: resolved(merge_of[block]) for block in blocks}


def _live_on_entry(variable: _Declared) -> set[_Block]:
    """The blocks from whose start the value may yet be read."""
    killing = (_Effect.DECLARES, _Effect.REPLACES)
    events = variable.events
    pending = [block for block, own in events.items() if own[0].effect not in killing]
    live = set(pending)
    while pending:
        for block in pending.pop().predecessors:
            if block not in live and block not in events:
                live.add(block)
                pending.append(block)
    return live
