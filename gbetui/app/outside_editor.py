"""The user's own editor, opened at a line."""

import os
import shlex
import shutil
import signal
import subprocess
from pathlib import PurePath

from textual.app import App, SuspendNotSupported

_USUAL_ARGUMENTS = ("+{line}", "{path}")
_ARGUMENTS = {
    **dict.fromkeys(("code", "code-insiders", "codium"), ("--goto", "{path}:{line}")),
    **dict.fromkeys(("hx", "helix", "subl", "zed"), ("{path}:{line}",)),
    **dict.fromkeys(("kate", "kwrite", "mate"), ("--line", "{line}", "{path}")),
}

_running: list[subprocess.Popen[bytes]] = []


def editor_command(path: str, line: int) -> list[str]:
    """Raises ValueError with a message for the user. No shell ever sees these words."""
    setting = os.environ.get("EDITOR") or os.environ.get("VISUAL") or ""
    try:
        words = [setting] if shutil.which(setting) else shlex.split(setting)
    except ValueError as problem:
        raise ValueError(f"$EDITOR cannot be read: {problem}.") from None
    if not words:
        raise ValueError("Set $EDITOR, or edit the file elsewhere: each save is compiled.")
    if not shutil.which(words[0]):
        raise ValueError(f"$EDITOR names {words[0]}, which is not installed.")
    if not os.path.isfile(path):
        raise ValueError(f"{path} is no file that can be edited.")
    arguments = _ARGUMENTS.get(PurePath(words[0]).stem, _USUAL_ARGUMENTS)
    return [*words, *(each.format(path=os.path.abspath(path), line=line) for each in arguments)]


def edit(app: App[None], path: str, line: int) -> str | None:
    """The editor has the terminal until it ends. What went wrong, if anything did."""
    try:
        command = editor_command(path, line)
        with app.suspend():
            return _run(command)
    except ValueError as problem:
        return str(problem)
    except SuspendNotSupported:
        return "This terminal cannot be handed to an editor."


def end_editor() -> None:
    """It is asked, not killed, so that it can keep its unsaved text and restore the terminal."""
    for editor in _running:
        editor.terminate()


def _run(command: list[str]) -> str | None:
    """It never raises, since the app would then not get the terminal back."""
    handler = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the editor's
    try:
        _running.append(subprocess.Popen(command))
        status = _running[0].wait()
    except OSError as error:
        return f"{command[0]} did not start: {error.strerror}."
    finally:
        _running.clear()
        signal.signal(signal.SIGINT, handler)
    return f"{command[0]} ended with status {status}." if status else None
