"""One step of a lesson, on the code that is shown now."""

import re
from contextlib import suppress
from typing import NamedTuple

from backend.base.errors import Error
from gbetui.document.opening import open_data
from gbetui.document.settings import Settings
from gbetui.document.stages import Stage
from gbetui.model.lessons.facts import InstructionFacts, KernelFacts
from gbetui.model.lessons.lesson import Step, Task, Text, spelled


class Verdict(NamedTuple):
    is_right: bool
    message: str


class Exercise:
    """An `Error` from here is a mistake in the lesson, or code that the lesson does not fit."""

    def __init__(self, step: Step, kernel: KernelFacts) -> None:
        self.step = step
        self.kernel = kernel
        self.here: InstructionFacts | None = None
        if step.at:
            self.here = next(iter(step.at.matches(kernel, None)), None)
            if self.here is None:
                raise Error(f"no instruction fits `{step.at.text}`", step.at.location)

    def filled(self, text: Text, subject: InstructionFacts | None = None) -> str:
        return text.filled(self.kernel, self.here, subject or self.here)

    def answer(self) -> str:
        assert self.step.check
        return spelled(self.step.check, self.step.check.value(self.kernel, self.here, self.here))

    def targets(self) -> list[InstructionFacts]:
        assert self.step.check
        if found := self.step.check.matches(self.kernel, self.here):
            return found
        raise Error(f"no instruction fits `{self.step.check.text}`", self.step.check.location)

    def solution(self) -> str:
        if self.step.task is Task.FIND:
            return self.targets()[0].text
        return self.answer() if self.step.task is Task.ASK else self.filled(self.step.solution)

    def judge(self, typed: str = "") -> Verdict:
        """The answer is what was typed, or where the cursor is, or the state of the app."""
        match self.step.task:
            case Task.ASK:
                is_right = _words(typed) == _words(self.answer())
                return self._verdict(is_right, f"Not {typed.strip()}.")
            case Task.FIND:
                return self._judge_cursor()
            case Task.WRITE:
                return self._judge_instruction(typed)
        return self._verdict(self._holds(self.here), "Not yet.")

    def _holds(self, subject: InstructionFacts | None) -> bool:
        assert self.step.check
        return bool(self.step.check.value(self.kernel, self.here, subject))

    def _verdict(self, is_right: bool, no: str, subject: InstructionFacts | None = None) -> Verdict:
        if is_right:
            return Verdict(True, self.filled(self.step.then, subject))
        return Verdict(False, f"{no} {self.filled(self.step.hint)}".rstrip())

    def _judge_cursor(self) -> Verdict:
        explorer = self.kernel.explorer
        targets = self.targets()
        focus = explorer.focus(Stage.REGS)
        is_on_gen_code = explorer.inspected_stage in (Stage.SELECT, Stage.REGS, Stage.BINARY)
        if not is_on_gen_code or focus is None or focus.among > 1:
            return Verdict(False, "Put the cursor on one Gen instruction; 5 goes to that stage.")
        subject = self.kernel.code[focus.position]
        return self._verdict(any(each is subject for each in targets), "Not that one.", subject)

    def _judge_instruction(self, typed: str) -> Verdict:
        target = self.kernel.unit.target.name
        document = open_data("answer.asm", typed.encode(errors="replace"), Settings(target=target))
        if document.error:
            return Verdict(False, f"That is no instruction: {document.error.message}.")
        unit = document.unit(None)
        if len(unit.instructions) > 1:
            return Verdict(False, "Type one instruction.")
        if unit.findings:
            return Verdict(
                False, f"That breaks {unit.findings[0].rule}: {unit.findings[0].message}"
            )
        subject = InstructionFacts(self.kernel, unit, 0)
        return self._verdict(self._holds(subject), "Legal, but not what is asked.", subject)


def _words(answer: str) -> list[str | float]:
    """Case, commas, a number's base and a percent sign make no difference."""
    return [_number_or_word(word) for word in re.findall(r"[^\s,%\[\]`]+", answer.lower())]


def _number_or_word(word: str) -> str | float:
    with suppress(ValueError):
        return int(word, 0)
    return float(word) if re.fullmatch(r"-?\d+\.?\d*", word) else word
