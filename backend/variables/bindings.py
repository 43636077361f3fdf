"""Which variables are in scope at an LLVM statement, and which debug records hold for them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from backend.base.errors import UnsupportedError
from backend.base.provenance import Origin
from backend.frontend.llvm.module import Module
from backend.frontend.llvm.syntax import Operand
from backend.frontend.llvm.tokens import plain_name
from backend.frontend.versions import is_companion
from backend.variables.debug_info import DebugInfo

_RECORD = re.compile(r"\s*#dbg_(value|declare)\((.*), (!\d+), !DIExpression\((.*)\), (!\d+)\)$")
_FRAGMENT = re.compile(r"DW_OP_LLVM_fragment, (\d+), (\d+)")
# On spir64, clang ends each expression by naming the private address space. It changes no value.
_NO_EFFECT = re.compile(r"(DW_OP_constu, 0|DW_OP_lit0), DW_OP_swap, DW_OP_xderef|DW_OP_stack_value")
_UNDEFINED = re.compile(r"(?<![\w.%])(poison|undef)\b|^!\{\}")
_ALL_BITS = range(1 << 62)


class Instance(NamedTuple):
    """A variable of an inlined function exists once for each call."""

    variable: str  # metadata nodes
    call: str


class DebugRecord(NamedTuple):
    """Says what a variable, or a part of it, is from there on."""

    bits: range  # of the variable
    operands: tuple[Operand, ...]  # none if the value is lost
    expression: tuple[str, ...]  # DWARF's operations on the operands, and their arguments
    is_address: bool  # the operand points to the variable

    def overlaps(self, other: "DebugRecord") -> bool:
        return self.bits.start < other.bits.stop and other.bits.start < self.bits.stop


def parse_record(module: Module, line: str) -> tuple[Instance, DebugRecord] | None:
    found = _RECORD.match(line)
    if found is None:
        return None
    kind, operands, variable, expression, location = found.groups()
    part = _FRAGMENT.search(expression)
    bits = range(int(part[1]), int(part[1]) + int(part[2])) if part else _ALL_BITS
    operations = _NO_EFFECT.sub("", _FRAGMENT.sub("", expression)).replace(",", " ").split()
    instance = Instance(variable, module.metadata.fields(location).get("inlinedAt", ""))
    record = DebugRecord(bits, _operands(module, operands), tuple(operations), kind == "declare")
    return instance, record


def _operands(module: Module, text: str) -> tuple[Operand, ...]:
    if _UNDEFINED.search(text):
        return ()
    is_list = text.startswith("!DIArgList(")
    tokens = module.tokens(text.removeprefix("!DIArgList(") if is_list else f"{text})")
    try:
        return tuple(tokens.list_until(")", tokens.operand))
    except UnsupportedError:
        return ()


Binding = tuple[DebugRecord, ...] | None  # None before the variable's first record

_MAX_ROUNDS = 32


class Position(NamedTuple):
    block: str
    statement: int


class Visible(NamedTuple):
    instance: Instance
    function: str
    location: str  # the node of the place that its function has reached
    is_innermost: bool  # its function is the one that runs, and no caller


class Bindings:
    def __init__(self, info: DebugInfo) -> None:
        module = info.module
        kernel = info.kernel
        self._origins = info.origins
        self._metadata = module.metadata
        self._blocks = kernel.blocks
        self._predecessors: dict[str, list[str]] = {name: [] for name in kernel.blocks}
        self._positions: dict[Origin, Position] = {}
        self.records: dict[Instance, dict[str, list[tuple[int, DebugRecord]]]] = {}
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
                    by_block = self.records.setdefault(instance, {})
                    by_block.setdefault(name, []).append((index, record))
        self._variables_by_call: dict[str, list[str]] = {}
        for variable, call in self.records:
            if not is_companion(self._metadata, variable):
                self._variables_by_call.setdefault(call, []).append(variable)

    def position_of(self, origin: Origin) -> Position:
        """Code that is of no statement sets up the kernel."""
        return self._positions.get(self._origins.get(origin, origin), self._start)

    def blocks_before(self, block: str) -> set[str]:
        """Those with a way to it, which in a loop include itself."""
        found: set[str] = set()
        pending = [block]
        while pending:
            new = set(self._predecessors[pending.pop()]) - found
            found |= new
            pending += new
        return found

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
                recorded = self._variables_by_call.get(location, ())
                kept = self._metadata.items(function.get("retainedNodes", ""))
                for variable in dict.fromkeys([*kept, *recorded]):
                    details = self._metadata.fields(variable)
                    if details.get("scope") in scopes and "type" in details:
                        yield Visible(Instance(variable, location), name, here, not callee)
            callee = name

    def _debug_location(self, position: Position) -> str:
        """A statement with no line is taken to be on that of its nearest neighbour."""
        block = self._blocks[position.block]
        nearby = (*block[position.statement :], *block[position.statement :: -1])
        located = [each for each in nearby if each.origin.location]
        return next((each.debug_location for each in located or nearby if each.debug_location), "")

    def _scopes_around(self, scope: str) -> Iterator[str]:
        while "DILexicalBlock" in self._metadata.text(scope):
            yield scope
            scope = self._metadata.fields(scope)["scope"]
        yield scope

    def binding_at(self, instance: Instance, positions: Sequence[Position]) -> Binding:
        """What holds at all of these positions."""
        if instance not in self.records:
            return ()
        if instance not in self._on_entry:
            self._on_entry[instance] = self._solve(instance)
        on_entry = self._on_entry[instance]
        return _common([self._after(instance, at, on_entry.get(at.block, ())) for at in positions])

    def _after(self, instance: Instance, position: Position, binding: Binding) -> Binding:
        for index, record in self.records[instance].get(position.block, ()):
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

        LLVM names a variable's phi after it, so that one is trusted though a way has no record.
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
