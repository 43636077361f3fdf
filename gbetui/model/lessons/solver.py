"""Solves a lesson's step on the live code, to check the lesson."""

from collections.abc import Iterator

from backend.base.errors import Error
from backend.diagnose.bisect import BisectProgress
from gbetui.document.opening import open_file
from gbetui.model.bisection import prepare_bisection
from gbetui.model.explorer import Explorer
from gbetui.model.lessons.exercise import Exercise
from gbetui.model.lessons.facts import KernelFacts, NotBisectedError, NotYetError
from gbetui.model.lessons.format import LessonStep, Task
from gbetui.run.code import KernelCode
from gbetui.run.execute import execute
from gbetui.run.options import RunOptions
from gbetui.run.resolve import resolve
from gbetui.run.spec import LaunchSpec


def solve_step(step: LessonStep) -> list[tuple[str, str]]:
    """Each of the step's texts by name, filled in."""
    document = open_file(step.kernel, step.settings)
    unit = document.select(None)[0]
    if unit.build.error:
        raise unit.build.error
    facts = KernelFacts(Explorer(document, unit), unit)
    if step.stage not in facts.explorer.listings:
        raise Error(f"{document.kind.description} has no {step.stage.title} stage", step.location)
    try:
        exercise = Exercise(step, facts)
        shown = [("text", exercise.filled(step.text)), ("task", exercise.filled(step.question))]
    except NotYetError:
        cause = "a step starts before any run, so its @at, text and task cannot use one"
        raise Error(cause, step.location) from None
    while True:
        try:
            return [*shown, *_answered(exercise)]
        except NotBisectedError:
            facts.bisection = prepare_bisection(document, unit, LaunchSpec(), BisectProgress())()
        except NotYetError:
            launch = resolve(unit, LaunchSpec())
            facts.run = execute(KernelCode(unit, document), launch, RunOptions(profile=True))
            facts.explorer.set_run_findings(facts.run.findings)


def _answered(exercise: Exercise) -> Iterator[tuple[str, str]]:
    step = exercise.step
    if step.check is None:
        return
    solution = exercise.solution()
    yield from (("hint", exercise.filled(step.hint)), ("solution", solution))
    if step.task is Task.DO:  # only the app can press its keys
        if exercise.judge().is_right:
            raise Error("the task is done before the learner does anything", step.check.location)
        return
    if step.task is Task.FIND:
        exercise.kernel.explorer.go_to_instruction(exercise.targets()[0].index)
    if not (verdict := exercise.judge(solution)).is_right:
        raise Error(f"the solution `{solution}` fails. {verdict.message}", step.check.location)
    yield "then", verdict.message
