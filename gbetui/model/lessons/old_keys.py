"""Version 1 of the lesson format names the keys of gbetui 0.1.0. This gives today's for them."""

import re

from gbetui.model.keymap import Need
from gbetui.model.keys import MAIN_KEYS, keys_for

OLD_CALLS = {  # of each key that has changed
    ".": "same_line(1)",
    ",": "same_line(-1)",
    "F": "next_finding(-1)",
    "^": "peak",
    "]": "neighbour(1)",
    "[": "neighbour(-1)",
    ">": "sidestep(1)",
    "<": "sidestep(-1)",
    "space": "fold",
    "p": "pin",
    "x": "hide",
    "X": "show_all",
    "T": "inspect('TRAIL')",
    "R": "inspect('REGIONS')",
    "M": "inspect('REGISTERS')",
    "B": "inspect('BITS')",
    "!": "inspect('FINDINGS')",
    "O": "inspect('RUN')",
    "P": "inspect('PICTURE')",
    "G": "inspect('GRAPH')",
    "Z": "zoom_inspector",
    "}}": "scroll_inspector(1)",  # as a lesson writes a brace
    "{{": "scroll_inspector(-1)",
    "7": "passes",
    "8": "compare",
    "9": "playground",
    ";": "lessons",
    "'": "pick_passes",
    "ctrl+o": "pick_passes",
    "|": "bisect",
    "\\": "pick_fault",
    "a": "arguments",
    "A": "checks",
    "g": "run_on_gpu",
    "ctrl+g": "pick_device",
    "`": "pick_device",
    "#": "counts",
    "K": "pick_kernel",
    "W": "switch_width",
    "u": "reload",
    "o": "pick_sample",
    "Q": "reference",
    "Y": "copy",
    "ctrl+s": "export",
    "%": "app.switch_theme",
    ")": "step_line(1)",
    "(": "step_line(-1)",
    "t": "run_to_cursor",
    "0": "restart",
    "I": "condition",
    "*": "watch",
    "~": "remove_points",
    "&": "who_wrote",
    "@": "choose_work_item",
    "+": "next_work_item(1)",
    "=": "next_work_item(1)",
    "-": "next_work_item(-1)",
    "J": "next_thread",
    "_": "edit",
    "m": "mark",
    "E": "run_marked",
    "$": "switch_code",
    "L": "inspect('LANES')",
    "H": "history",
    "V": "inspect('VALUES')",
    "D": "inspect('MEMORY')",
    "U": "inspect('STOPS')",
    "v": "look_further",
    "y": "choose_type",
}
_OPEN_A_DIALOG = {*"/:'\\aAKo8;YI*&@_y`", "ctrl+o", "ctrl+g", "ctrl+s", "ctrl+p"}
_CLOSE_IT = {"enter", "esc", "escape"}
_KEY_IN_A_SOLUTION = re.compile(r"(?<!\S)(?:`(\S+?)`|(\S+?))(?=[,.;]?(?:\s|$))")
_LOOK_BACK = 80  # characters
_CODE = re.compile(r"`([^`]+)`")
_AFTER_PRESS = re.compile(
    r"\b(press(es|ing)?|hit|keys?):?\s(`[^`]+`,?\s(and\s|or\s)?(then\s)?)*$", re.IGNORECASE
)
_BEFORE_A_DEED = re.compile(
    r"\s(shows|explains|goes|scrolls|lists|opens|zooms|switches|chooses|bisects|compiles|runs)\b"
)


def new_keys(old: str) -> str:
    call = OLD_CALLS.get(old)
    if call == "fold":
        return MAIN_KEYS.by_call[call].sequences[-1]  # in a lesson, enter answers
    return keys_for(call) if call else old


def migrated_solution(solution: str) -> str:
    """What is typed into a dialog stays. The debugger's keys used to start it, and `d` now does."""
    is_in_dialog = False
    is_debugging = False

    def migrated(match: re.Match[str]) -> str:
        nonlocal is_in_dialog, is_debugging
        old = match[1] or match[2]
        if is_in_dialog:
            is_in_dialog = old not in _CLOSE_IT
            return match[0]
        is_in_dialog = old in _OPEN_A_DIALOG
        is_debugging ^= old == "d"
        action = MAIN_KEYS.by_call.get(OLD_CALLS.get(old, "")) or MAIN_KEYS.by_keys.get(old)
        keys = new_keys(old)
        if action and Need.DEBUGGER in action.needs and not is_debugging:
            is_debugging = True
            keys = f"{keys_for('debug')} {keys}"
        return match[0].replace(old, keys)

    return _KEY_IN_A_SOLUTION.sub(migrated, solution)


def migrated_text(text: str, pressed: str) -> str:
    """Backticks also mark signs and variables, so only what is said to be pressed, or to do
    what keys do, is taken for a key. `pressed` is the step's old solution.
    """

    def migrated(match: re.Match[str]) -> str:
        old = match[1]
        may_be_a_name = len(old) == 1 and old.islower()
        does_a_deed = _BEFORE_A_DEED.match(text, match.end()) or old in pressed.split()
        is_pressed = _AFTER_PRESS.search(text, max(match.start() - _LOOK_BACK, 0), match.start())
        is_key = is_pressed or (does_a_deed and not may_be_a_name)
        return f"`{new_keys(old)}`" if is_key else match[0]

    return _CODE.sub(migrated, text)
