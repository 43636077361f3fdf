"""Why an instruction is there. Every sentence here was recorded by the pass that decided."""

from collections.abc import Iterator
from typing import NamedTuple

from backend.base.provenance import Origin
from backend.build import KernelBuild
from backend.isa.instruction import Instruction, instructions_of
from backend.isa.opcodes import Opcode
from backend.isa.operands import Immediate
from gbetui.model.wait_causes import WaitCauses

CONSTANT_LOAD = "constant_in_register"  # its parent is the instruction that reads the constant
_INHERITED = "on what this was made from"


class Reason(NamedTuple):
    """Topics: waits, pass, pattern, covers, serves, declined, because, shape and points to."""

    topic: str
    name: str = ""  # of a pass or a pattern, or a wait such as `$3.dst`
    text: str = ""


class Reasons:
    """Follows an instruction's origins. A helper, such as a spill, gets only its own reasons."""

    def __init__(self, build: KernelBuild) -> None:
        self._ir = {origin: text.strip() for text, origin in build.gbe if origin}
        self._waits = WaitCauses(build)
        self._access_notes = build.access_notes
        function = build.selection.function if build.selection else None
        self._shapes = function.shape_reasons if function else {}
        self._notes = function.notes if function else ()
        self._copies = function.copy_reasons if function else {}
        self._registers = build.selection.slices if build.selection else None
        self._results = {i.origin: i.dsts for i in function.instructions()} if function else {}
        self._gen: dict[Origin, Instruction] = {}  # on virtual registers, if it ever was
        self._helpers: set[Origin] = set()  # such as spills: their parent is still in the code
        for executable in filter(None, (build.allocated, build.selected)):
            present = {each.origin: each for each in instructions_of(executable.code)}
            self._helpers |= {
                each for each in present if each.parents and each.parents[0] in present
            }
            self._gen |= present

    def of(self, origin: Origin, with_waits: bool = False) -> list[Reason]:
        """The reasons for an instruction of Gen or of GBE IR, the latest decision first.

        Only allocated code has waits, though an instruction keeps its origin from selection on.
        """
        waits = self._waits.of(origin) if with_waits else ()
        return [*(Reason("waits", *wait) for wait in waits), *self._decisions(origin)]

    def _decisions(self, origin: Origin) -> list[Reason]:
        instruction = self._gen.get(origin)
        facts: list[Reason] = []
        also_covered: tuple[Origin, ...] = ()
        while origin not in self._ir:
            is_pattern = not origin.parents or origin.parents[0] in self._ir
            facts += _made(origin, "pattern" if is_pattern else "pass")
            if origin in self._helpers or origin.rule == CONSTANT_LOAD:
                return [*facts, *self._served(origin)]
            if is_pattern:
                facts += [Reason("covers", text=self._ir[each]) for each in origin.parents]
                facts += [Reason("declined", *refusal) for refusal in origin.declined]
                also_covered = origin.parents[1:]
            if not origin.parents:
                return facts
            origin = origin.parents[0]
        facts += self._of_ir(origin, is_asked=not facts)
        if instruction is None or self._gives_result(instruction, origin):
            facts += self._shape(origin, instruction)
        if origin in self._access_notes and (instruction is None or instruction.descriptors):
            facts.append(Reason("points to", text=self._access_notes[origin]))
        for each in also_covered:  # these have no Gen code, so their reasons are given here
            if each.reason and Reason("because", text=each.reason) not in facts:
                facts += _made(each, "pass")
        return facts

    def _served(self, origin: Origin) -> Iterator[Reason]:
        while origin not in self._ir and origin.parents:
            origin = origin.parents[0]
        if origin in self._ir:
            yield Reason("serves", text=self._ir[origin])

    def _gives_result(self, instruction: Instruction, ir: Origin) -> bool:
        """Whether it writes the value of that GBE IR instruction, in that value's shape."""
        results = self._results.get(ir)
        if not (results and self._registers and instruction.dst):
            return False
        registers = {self._registers[each].register for each in results}
        writes_result = instruction.dst.register in registers or instruction.opcode is Opcode.CMP
        is_uniform = self._registers.lanes(results[0]) == 1
        has_shape = bool(instruction.descriptors) or is_uniform == (instruction.exec_size == 1)
        return writes_result and has_shape

    def _shape(self, origin: Origin, instruction: Instruction | None) -> Iterator[Reason]:
        """Why the value is uniform or not. For a copy or a constant, that is the written value."""
        is_copy = origin.rule == "phi_copy"
        is_constant = instruction and all(isinstance(s, Immediate) for s in instruction.sources)
        prefix = "it writes a value that is " if is_copy or is_constant else ""
        if reason := self._shapes.get(origin.parents[0] if is_copy else origin):
            yield Reason("shape", text=prefix + reason)

    def _of_ir(self, origin: Origin, is_asked: bool) -> Iterator[Reason]:
        yield from self._notes_on(origin)
        if is_asked or origin.reason or origin in self._copies:
            yield from _made(origin, "pass")
        if origin in self._copies:
            yield Reason("because", text=self._copies[origin])
        for fact in self._earlier_decisions(origin):
            yield fact._replace(text=_INHERITED) if fact.topic == "pass" else fact

    def _earlier_decisions(self, origin: Origin) -> Iterator[Reason]:
        """The reasons for the instructions that this one replaced and that are now gone."""
        while origin.parents and origin.parents[0] not in self._ir:
            origin = origin.parents[0]
            yield from self._notes_on(origin)
            if origin.reason:
                yield from _made(origin, "pass")

    def _notes_on(self, origin: Origin) -> Iterator[Reason]:
        for name, notes in reversed(self._notes):
            if notes.get(origin):
                yield from (Reason("pass", name), Reason("because", text=notes[origin]))


def _made(origin: Origin, topic: str) -> Iterator[Reason]:
    yield Reason(topic, origin.rule, f"in the builtin {origin.builtin}" if origin.builtin else "")
    if origin.reason:
        yield Reason("because", text=origin.reason)


def fact_text(fact: Reason) -> str:
    return f"{fact.topic:<10}{': '.join(filter(None, (fact.name, fact.text)))}"
