"""The playground's actions. A plain key is text here, so they take ctrl."""

from gbetui.app.actions import Action

SECTIONS = {
    "Nudging": (
        Action("tab", "select(1)", "Select the next field: a size, register, stride or type"),
        Action("shift+tab", "select(-1)", "Select the previous field"),
        Action("shift+up ctrl+up", "nudge(1)", "Nudge the field up; if selected, also ↑ or +"),
        Action("shift+down ctrl+down", "nudge(-1)", "Nudge the field down; or ↓ or -"),
        Action("ctrl+f", "fix", "Fix the instruction: put its legal form in its place"),
        Action("ctrl+n", "next_finding", "Next finding, or the syntax error"),
    ),
    "Kernel": (
        Action("ctrl+r", "run", "Run in the simulator"),
        Action("ctrl+a", "arguments", "Edit the registers, or the sizes and arguments"),
        Action("ctrl+s", "save", "Save the text"),
        Action("ctrl+o", "save_as", "Save the text under another name"),
        Action("ctrl+b f7", "build", "Build a zebin"),
        Action("", "pick_target", "Choose the target whose rules are checked"),
    ),
    "Inspectors": (
        Action("ctrl+t", "next_inspector", "Next inspector: Regions, Lanes, Bits, Findings or Run"),
        Action("ctrl+e", "enlarge", "Enlarge the inspector, then the text, then neither"),
        Action("pagedown", "page(1)", "Next page: of an inspector that has more, else of the text"),
        Action("pageup", "page(-1)", "Previous page, likewise"),
    ),
    "Editing": (
        Action("ctrl+z", "undo", "Undo"),
        Action("ctrl+y", "redo", "Redo"),
        Action("ctrl+d", "edit('duplicate_line')", "Duplicate the line"),
        Action("ctrl+k", "edit('cut_line')", "Cut the line"),
        Action("ctrl+u", "put_lines", "Put the cut lines back, above this one"),
        Action("ctrl+w", "edit('erase', -1, True)", "Erase a word"),
        Action("ctrl+left", "edit('move_sideways', -1, True)", "Previous word"),
        Action("ctrl+right", "edit('move_sideways', 1, True)", "Next word"),
        Action("ctrl+home", "edit('move_to_edge', -1)", "First line"),
        Action("ctrl+end", "edit('move_to_edge', 1)", "Last line"),
    ),
    "App": (
        Action("", "switch_theme", "Switch between dark and light colours"),
        Action("ctrl+p", "palette", "Command palette"),
        Action("f1", "help", "Help"),
        Action("escape", "back", "Deselect, stop the run, or leave the playground"),
    ),
}

TYPING_KEYS = {  # those of any editor, which the help leaves out
    "up": "edit('move_down', -1)",
    "down": "edit('move_down', 1)",
    "left": "edit('move_sideways', -1)",
    "right": "edit('move_sideways', 1)",
    "home": "edit('move_to_line_edge', -1)",
    "end": "edit('move_to_line_edge', 1)",
    "enter": "edit('break_line')",
    "backspace": "edit('erase', -1)",
    "delete": "edit('erase', 1)",
}

KEYS_OF_A_SELECTION = {
    "up": "nudge(1)",
    "plus": "nudge(1)",
    "equals_sign": "nudge(1)",
    "down": "nudge(-1)",
    "minus": "nudge(-1)",
    "left": "select(-1)",
    "right": "select(1)",
    "enter": "back",
}

SIGNS = (
    ("!", "The instruction breaks a rule"),
    ("✗", "A syntax error. The inspectors keep the last text that could be read"),
    ("[3 ]", "In Regions: the element of lane 3"),
    ("off", "In the lane values: the mask or the predicate keeps this lane from running"),
)
