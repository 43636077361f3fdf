"""The best formula for a value at one instruction: its register, a stand-in, or its definition."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.passes.identities import ON_INTEGERS, resizes
from backend.ir.values import Constant, Register, Value
from backend.variables import formulas
from backend.variables.formulas import Formula, Spot

_MAX_DEPTH = 12


class Recovery:
    """Only integer operations are repeated: a float's rounding could differ from the kernel's."""

    def __init__(
        self,
        definitions: Mapping[Register, Instruction],
        stand_ins: Sequence[Mapping[Register, Value]],
        find: Callable[[Register], Spot | None],
    ) -> None:
        self._definitions = definitions
        self._stand_ins = stand_ins
        self._find = find
        self._found: dict[tuple[Register, int], Formula | None] = {}

    def formula(self, value: Value, depth: int = 0) -> Formula | None:
        if isinstance(value, Constant):
            return formulas.fixed(value.bits, value.family)
        if (value, depth) not in self._found:
            best = None
            for each in filter(None, self._candidates(value, depth)):
                best = each if best is None or each.known > best.known else best
                if best.is_whole:
                    break
            self._found[value, depth] = best
        return self._found[value, depth]

    def _candidates(self, value: Register, depth: int) -> Iterator[Formula | None]:
        if spot := self._find(value):
            yield formulas.stored(spot, value.family)
        if depth < _MAX_DEPTH:
            for table in self._stand_ins:
                if value in table and (found := self.formula(table[value], depth + 1)):
                    yield formulas.as_low_bits(found, value.family)
            if definition := self._definitions.get(value):
                yield self._repeated(definition, value, depth + 1)

    def _repeated(self, i: Instruction, value: Register, depth: int) -> Formula | None:
        is_split = i.opcode is Opcode.BITCAST and len(i.sources) == 1
        is_exact = i.opcode in ON_INTEGERS and not i.type.is_float
        if not (is_split or is_exact or resizes(i) or i.opcode in (Opcode.MOV, Opcode.SEL)):
            return None
        sources = [found for source in i.sources if (found := self.formula(source, depth))]
        if len(sources) < len(i.sources):
            return None
        if is_split:
            return formulas.part_of(sources[0], i.dsts.index(value) * value.family, value.family)
        if is_exact:
            return formulas.combined(i.opcode, sources[0], sources[1], i.type.is_signed)
        if source_type := resizes(i):
            return formulas.resized(sources[0], value.family, source_type.is_signed)
        return formulas.chosen(*sources) if i.opcode is Opcode.SEL else sources[0]
