"""Finds the records whose value LLVM has changed under them.

It does so in two ways. Where only some bits of a value are used, InstCombine and BDCE simplify
its instructions in place, and the other bits become anything. And InstCombine folds an operation
into the phi that it reads, as in `7 - phi(1, 4)`, and moves the old phi's records to `phi(6, 3)`.
Both leave a probe that does not add up; see `frontend/probes.py`.
"""

import random
from collections.abc import Callable, Iterable
from enum import IntEnum, auto
from functools import cache
from typing import TypeVar

from backend.frontend.llvm.syntax import Operand, Statement
from backend.frontend.llvm.types import Integer
from backend.frontend.probes import PROBE, ValueFlow
from backend.frontend.versions import key_of
from backend.ir.opcodes import Opcode
from backend.variables import formulas
from backend.variables.bindings import Bindings, DebugRecord
from backend.variables.debug_info import DebugInfo
from backend.variables.formulas import Formula
from backend.variables.used_bits import wholly_used

T = TypeVar("T")

_TRIALS = 6  # sets of random numbers that a probe is worked out with
_OPERATIONS = {
    "add": Opcode.ADD,
    "sub": Opcode.SUB,
    "mul": Opcode.MUL,
    "and": Opcode.AND,
    "or": Opcode.OR,
    "xor": Opcode.XOR,
    "shl": Opcode.SHL,
    "lshr": Opcode.SHR,
    "ashr": Opcode.ASR,
}
_RESIZES = ("zext", "sext", "trunc")
_CHECKABLE = (*_OPERATIONS, *_RESIZES)
_PLAIN_RESULT = ("DW_OP_LLVM_arg", "0", "DW_OP_LLVM_arg")  # how a probe starts, as it was made
_CHOICES = ("phi", "select")  # they come from branches, and so have no probes
_COMPUTED = (*_CHECKABLE, *_CHOICES, "freeze")


class _Verdict(IntEnum):
    """On a probe, from good to bad."""

    HOLDS = auto()
    UNKNOWN = auto()  # LLVM has dropped it, or it cannot be worked out
    FAILS = auto()
    BYPASSED = auto()  # it fails, and an operand stands for the result
    FOLDED = auto()  # likewise, and that may be a phi which the operation went into


class Rewrites:
    def __init__(self, info: DebugInfo, bindings: Bindings, flow: ValueFlow) -> None:
        self._flow = flow
        statements = info.kernel.statements()
        self._makers: dict[object, Statement] = {each.result: each for each in statements}
        self._numbers: dict[tuple[object, int], Formula] = {}
        self._random = random.Random(0)
        for trial in range(_TRIALS):  # in order, so that a long chain needs no deep recursion
            for statement in statements:
                if found := self._computed(statement, trial):
                    self._numbers[statement.result, trial] = formulas.settled(found)
        self._verdicts: dict[int, _Verdict] = {}
        unmasked: set[object] = set()
        for instance, by_block in bindings.records.items():
            name = key_of(info.module.metadata, instance.variable).name
            if name.startswith(PROBE):
                probe = int(name.removeprefix(PROBE))
                records = [record for own in by_block.values() for _, record in own]
                unmasked |= {each.operands[0].value for each in records if _is_bypassed(each)}
                found_here = [self._verdict(flow.opcodes[probe], each) for each in records]
                self._verdicts[probe] = max(*found_here, self._verdicts.get(probe, _Verdict.HOLDS))
        self._wholly_used = wholly_used(statements, unmasked)
        self._folds = {n for n, verdict in self._verdicts.items() if verdict is _Verdict.FOLDED}
        self._spoilt = flow.merges & self._upstream(self._folds, lambda n: n in flow.merges)
        self._worst = cache(self._worst_behind)
        self.is_intact = cache(self._is_intact)

    def _is_intact(self, record: DebugRecord, versions: frozenset[int]) -> bool:
        """Whether the record still has the value that the source gives those versions."""
        if record.is_address or not record.operands:
            return True
        if not self._flow.merges.isdisjoint(versions) and self._is_narrowed_choice(record):
            return False
        worst = self._worst(versions)
        values: set[object] = {
            each.value for each in record.operands if isinstance(each.type, Integer)
        }
        partly_used = _reachable(values - self._wholly_used, self._partly_used_operands)
        opcodes = {self._makers[each].opcode for each in partly_used if each in self._makers}
        if worst is _Verdict.HOLDS:
            return opcodes.isdisjoint(_CHOICES)
        if worst is _Verdict.UNKNOWN:
            return opcodes.isdisjoint({*_OPERATIONS, *_CHOICES})
        # LLVM must get a value right if every bit of it counts, whatever it did on the way.
        return worst is _Verdict.FAILS and not record.expression and values <= self._wholly_used

    def _worst_behind(self, versions: frozenset[int]) -> _Verdict:
        """The verdict on all that they are made from. Past FAILS, it is they that are replaced."""
        behind = self._upstream(versions, lambda n: n in self._folds)
        last_steps = self._upstream(versions, lambda n: n in self._flow.opcodes)
        if behind & self._spoilt or any(self._of(n) > _Verdict.FAILS for n in last_steps):
            return _Verdict.BYPASSED
        return min(max(map(self._of, behind), default=_Verdict.HOLDS), _Verdict.FAILS)

    def _of(self, number: int) -> _Verdict:
        is_checkable = self._flow.opcodes.get(number) in _CHECKABLE
        return self._verdicts.get(number, _Verdict.UNKNOWN if is_checkable else _Verdict.HOLDS)

    def _upstream(self, numbers: Iterable[int], is_end: Callable[[int], bool]) -> set[int]:
        return _reachable(numbers, lambda n: () if is_end(n) else self._flow.inputs.get(n, ()))

    def _operands_of(self, value: object) -> list[object]:
        maker = self._makers.get(value)
        is_computed = maker and maker.opcode in _COMPUTED
        return [each.value for each in maker.operands] if maker and is_computed else []

    def _partly_used_operands(self, value: object) -> set[object]:
        return {*self._operands_of(value)} - self._wholly_used

    def _is_narrowed_choice(self, record: DebugRecord) -> bool:
        """A comparison or a truncation went into the phi, and the record widens that again."""
        maker = self._makers.get(record.operands[0].value)
        if maker is None or record.expression[:1] != ("DW_OP_LLVM_convert",):
            return False
        return int(record.expression[1]) < int(record.expression[4])

    def _verdict(self, opcode: str, probe: DebugRecord) -> _Verdict:
        undecided = _Verdict.UNKNOWN if opcode in _CHECKABLE else _Verdict.HOLDS
        if not probe.operands:
            return undecided
        result = probe.operands[0]
        is_bypassed = _is_bypassed(probe)
        if trials := self._trials(opcode, probe):
            if all(found == expected for expected, found, *_ in trials):
                return _Verdict.HOLDS
            if not (is_bypassed or all(found in inputs for _, found, *inputs in trials)):
                return _Verdict.FAILS
        elif not (is_bypassed and result.value in self._makers):
            return undecided
        # Nothing is folded into a phi that feeds itself, as a loop's counter does.
        is_cyclic = result.value in _reachable(self._operands_of(result.value), self._operands_of)
        return _Verdict.BYPASSED if is_cyclic else _Verdict.FOLDED

    def _trials(self, opcode: str, probe: DebugRecord) -> list[list[int]]:
        """For each, the right result, and then the probe's result and operands."""
        is_integer = all(isinstance(each.type, Integer) for each in probe.operands)
        trials = []
        for trial in range(_TRIALS if is_integer and opcode in _CHECKABLE else 0):
            numbers = [self._number(each, trial) for each in probe.operands]
            stack = formulas.stack_after(probe.expression, numbers)
            if len(stack) != (2 if opcode in _RESIZES else 3):
                return []
            expected = _applied(opcode, stack[1:], stack[0].width)
            if expected is None or expected.width != stack[0].width:
                return []
            trials.append([*map(formulas.constant_of, (expected, *stack))])
        return trials

    def _number(self, operand: Operand, trial: int) -> Formula:
        """What is loaded, passed in or chosen gets a random one."""
        assert isinstance(operand.type, Integer)
        width = operand.type.bits
        if isinstance(operand.value, int):
            return formulas.fixed(operand.value, width)
        key = operand.value, trial
        if key not in self._numbers:
            self._numbers[key] = formulas.fixed(self._random.getrandbits(width), width)
        return self._numbers[key]

    def _computed(self, statement: Statement, trial: int) -> Formula | None:
        opcode = "sext" if "nneg" in statement.keywords else statement.opcode
        if opcode not in _CHECKABLE:
            return None
        if not all(isinstance(each.type, Integer) for each in statement.operands):
            return None
        width = statement.type.bits if isinstance(statement.type, Integer) else 0
        return _applied(opcode, [self._number(each, trial) for each in statement.operands], width)


def _is_bypassed(probe: DebugRecord) -> bool:
    """Whether an operand has taken the place of the result."""
    is_repeated = any(each in probe.operands[1:] for each in probe.operands[:1])
    return is_repeated and probe.expression[:3] == _PLAIN_RESULT


def _applied(opcode: str, operands: list[Formula], width: int) -> Formula | None:
    if opcode in _RESIZES:
        return formulas.resized(operands[0], width, signed=opcode == "sext")
    return formulas.combined(_OPERATIONS[opcode], operands[0], operands[1], opcode == "ashr")


def _reachable(starts: Iterable[T], following: Callable[[T], Iterable[T]]) -> set[T]:
    found = set(starts)
    pending = [*found]
    while pending:
        new = set(following(pending.pop())) - found
        found |= new
        pending += new
    return found
