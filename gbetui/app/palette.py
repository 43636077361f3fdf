"""The command palette, and the list of paths that completes as one types."""

import os
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import islice

from gbetui.model.keymap import Action, KeyMap, Need
from gbetui.model.keys import TASKS, WORDS_FOR
from gbetui.run.folders import marks_folder
from gbetui.views.picker import Choice, Picker

_UNLISTED = ("menu", "palette")
_FILLERS = {"a", "an", "the", "to", "of", "in", "i", "my", "me", "do", "how", "is", "it", "this"}
_LIKENESS = 0.75  # of a word with a slip in it
_MAX_ENTRIES = 20_000  # of a folder that are read
_MAX_PATHS = 200  # that are listed
_PATH_ROWS = 14


def command_palette(keys: KeyMap, situation: Need) -> Picker:
    """It opens on what applies now, tasks first. Typing also finds the debugger's commands."""

    def choice(action: Action) -> Choice:
        shown = keys.keys_for(action.call)
        if action.needs not in situation:
            shown += "  in the debugger"
        return Choice(action.call, action.description or action.label, shown)

    def narrow(typed: str) -> list[Choice]:
        commands = [choice(each) for each in matching_actions(findable, typed)]
        if "open_path" not in keys.by_call:
            return commands
        paths = [
            each._replace(value=f"open_file({each.value!r})")
            for each in path_choices(typed.strip())
        ]
        is_path = os.sep in typed or "." in typed or typed.startswith("~")
        return paths + commands if is_path and paths else commands + paths

    def listed(needs: Need) -> list[Action]:
        actions = [each for each in keys.offered(needs) if each.call not in _UNLISTED]
        return sorted(actions, key=_rank)

    findable = listed(situation | Need.DEBUGGER if Need.CODE in situation else situation)
    choices = [choice(each) for each in listed(situation)]
    return Picker("What do you want to do?", choices, narrow=narrow, least_rows=_PATH_ROWS)


def _rank(action: Action) -> tuple[int, bool]:
    """Tasks, then what the menu has. Nobody comes here to move the cursor."""
    place = TASKS.index(action.call) if action.call in TASKS else len(TASKS)
    return place, not action.keys.startswith("space ")


def matching_actions(actions: Sequence[Action], typed: str) -> list[Action]:
    """Those that fit the most words, best first. A word may be cut short, or have a slip in it."""
    words = _words(typed)
    words = [word for word in words if word not in _FILLERS] or words
    fits = {}
    for action in actions:
        own = _words(action.description or action.label)
        other = _words(f"{action.label} {WORDS_FOR.get(action.call, '')}")
        fits[action] = [max(_fit(word, own), 0.9 * _fit(word, other)) for word in words]
    most = max((sum(map(bool, each)) for each in fits.values()), default=0)
    found = [action for action, each in fits.items() if most and sum(map(bool, each)) == most]
    return sorted(found, key=lambda action: -sum(fits[action]))


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def _fit(typed: str, words: Sequence[str]) -> float:
    if any(word.startswith(typed) for word in words):
        return 1.0
    if len(typed) < 3:
        return 0.0
    if any(typed in word or (len(word) > 2 and typed.startswith(word)) for word in words):
        return 0.6
    is_alike = any(
        sorted(typed) == sorted(word) or SequenceMatcher(None, typed, word).ratio() >= _LIKENESS
        for word in words
    )
    return 0.5 if is_alike else 0.0


def path_picker(title: str = "Open a file") -> Picker:
    return Picker(title, path_choices(""), narrow=path_choices, least_rows=_PATH_ROWS)


def path_choices(typed: str) -> list[Choice]:
    """The files and folders whose names hold the last part of `typed`, closest first."""
    start, separator, part = ("~/" if typed == "~" else typed).rpartition(os.sep)
    folder = start + separator
    try:
        with os.scandir(os.path.expanduser(folder) or os.curdir) as scan:
            names = [entry.name for entry in islice(scan, _MAX_ENTRIES)]
    except (OSError, ValueError):
        return []
    wanted = part.lower()
    names = [name for name in {*names, part} if name and wanted in name.lower()]
    names = [name for name in names if part.startswith(".") or not name.startswith(".")]
    names.sort(key=lambda name: (name != part, not name.lower().startswith(wanted), name.lower()))
    choices = []
    if folder and not part and any(map(marks_folder, names)):
        choices.append(Choice(os.path.expanduser(folder), folder, "open this folder", folder))
    for name in names[:_MAX_PATHS]:
        path = os.path.expanduser(folder + name)
        if os.path.isdir(path):
            choices.append(Choice(path, name + os.sep, "", folder + name + os.sep, is_final=False))
        elif os.path.isfile(path):
            choices.append(Choice(path, name, "open it", folder + name))
    return choices
