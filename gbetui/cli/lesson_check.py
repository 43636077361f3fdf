"""`gbetui check FILE.lesson`."""

from backend.base.wording import counted
from gbetui.cli.output import Status, say, say_json
from gbetui.model.lessons.format import read_lesson
from gbetui.model.lessons.solver import solve_step


def check_lesson(path: str, as_json: bool) -> Status:
    lesson = read_lesson(path)
    steps = [{"title": step.title, **dict(solve_step(step))} for step in lesson.steps]
    if as_json:
        say_json({"title": lesson.title, "steps": steps, "errors": []})
        return Status.CLEAN
    for number, step in enumerate(steps, 1):
        say(f"{number}. {step.pop('title')}")
        say("".join(f"   {part + ':':<10}{text}\n" for part, text in step.items() if text))
    say(f"{path}: {counted(len(steps), 'step')}, no mistakes")
    return Status.CLEAN
