"""The main screen's key map, and the keys that screens share. Help and the palette read it too."""

from collections.abc import Iterable
from typing import NamedTuple

from gbetui.document.settings import Stage


class Action(NamedTuple):
    keys: str  # as Textual names them, separated by spaces; the first is the one to teach
    call: str
    description: str

    @property
    def shown_keys(self) -> str:
        return " ".join(_KEY_NAMES.get(key, key) for key in self.keys.split())


def first_keys(actions: Iterable[Action]) -> dict[str, str]:
    """The key to teach, by its call."""
    return {each.call: each.shown_keys.split()[0] for each in actions if each.keys}


_KEY_NAMES = {
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "shift+up": "shift+↑",
    "shift+down": "shift+↓",
    "shift+left": "shift+←",
    "shift+right": "shift+→",
    "pageup": "pgup",
    "pagedown": "pgdn",
    "escape": "esc",
    "comma": ",",
    "backslash": "\\",
}

APP_ACTIONS = (  # of every screen on which a plain key is no text
    Action("%", "switch_theme", "Switch between dark and light colours"),
    Action(": ctrl+p", "palette", "Command palette"),
    Action("? f1", "help", "Help"),
)
ROW_ACTIONS = (
    Action("down j", "move(1)", "Next row"),
    Action("up k", "move(-1)", "Previous row"),
    Action("pagedown", "page(1)", "Next page"),
    Action("pageup", "page(-1)", "Previous page"),
    Action("home", "edge(-1)", "First row"),
    Action("end", "edge(1)", "Last row"),
)
SIDESTEP_ACTIONS = (
    Action("> shift+right", "sidestep(1)", "Scroll long rows right"),
    Action("< shift+left", "sidestep(-1)", "Scroll long rows left"),
)

SECTIONS = {
    "Cursor": (
        *ROW_ACTIONS,
        Action(".", "same_line(1)", "Next row of this source line"),
        Action("comma", "same_line(-1)", "Previous row of this source line"),
        Action("/", "search", "Search the text"),
        Action("n", "search_again(1)", "Next match"),
        Action("N", "search_again(-1)", "Previous match"),
        Action("f", "next_finding(1)", "Next finding"),
        Action("F", "next_finding(-1)", "Previous finding"),
        Action("^", "peak", "Go to the peak of register pressure"),
    ),
    "Stages": (
        *(Action(str(s.value), f"stage({s.value})", f"Go to the {s.title} stage") for s in Stage),
        Action("right l tab", "neighbour(1)", "Next stage"),
        Action("left h shift+tab", "neighbour(-1)", "Previous stage"),
        Action("]", "slide(1)", "Slide the window to later stages"),
        Action("[", "slide(-1)", "Slide the window to earlier stages"),
        *SIDESTEP_ACTIONS,
        Action("enter space", "fold", "Fold or unfold a builtin's code"),
        Action("z", "zoom", "Zoom this stage"),
        Action("p", "pin", "Pin or unpin this stage"),
        Action("x", "hide", "Hide this stage"),
        Action("X", "show_all", "Unpin and unhide every stage"),
    ),
    "Inspectors": (
        Action("T", "inspect('TRAIL')", "Trail: this row in every stage"),
        Action("R", "inspect('REGIONS')", "Regions: the bytes that each lane touches"),
        Action("M", "inspect('REGISTERS')", "Registers: the map and live ranges"),
        Action("B", "inspect('BITS')", "Bits: the encoding, field by field"),
        Action("!", "inspect('FINDINGS')", "Findings, errors and warnings"),
        Action("O", "inspect('RUN')", "Output of the last run"),
        Action("P", "inspect('PICTURE')", "Picture of each 2-D buffer"),
        Action("i", "next_inspector", "Next inspector"),
        Action("Z", "zoom_inspector", "Zoom the inspector"),
        Action("} shift+down", "scroll_inspector(1)", "Scroll the inspector down"),
        Action("{ shift+up", "scroll_inspector(-1)", "Scroll the inspector up"),
    ),
    "Explaining": (
        Action("w", "inspect('WHY')", "Why this instruction, and why no other"),
        Action("G", "inspect('GRAPH')", "Graph of the control flow"),
        Action("7", "passes", "Step through the passes, with diffs"),
        Action("' ctrl+o", "pick_passes", "Turn optional passes and patterns off or on"),
        Action("|", "bisect", "Bisect: find the first pass that goes wrong"),
        Action("backslash", "pick_fault", "Replay a fault of Beignet's"),
    ),
    "Kernel": (
        Action("r", "run", "Run in the simulator"),
        Action("a", "arguments", "Edit the sizes and arguments, then run"),
        Action("A", "checks", "Choose the checks, then run"),
        Action("g", "run_on_gpu", "Run on the GPU, and compare with the simulator"),
        Action("ctrl+g `", "pick_device", "Choose the device, or a reference run"),
        Action("#", "counts", "Show or hide the counts of the last run"),
        Action("escape", "back", "Stop the run, or undo a zoom or choice"),
        Action("K", "pick_kernel", "Choose a kernel"),
        Action("W", "switch_width", "Switch between SIMD8 and SIMD16"),
        Action("u", "reload", "Read the file again"),
        Action("o", "pick_sample", "Open a sample or a lesson"),
    ),
    "Editing": (
        Action("e", "open_editor", "Open $EDITOR at this line"),
        Action("8", "compare", "Compare two builds side by side"),
        Action("9", "playground", "Edit this Gen code in the playground"),
    ),
    "Debugger": (
        Action("d", "debug", "Start or leave the debugger"),
        Action("s", "step(1)", "Step: a line in Source, else an instruction"),
        Action("S", "step(-1)", "Step back, likewise"),
        Action(")", "step_line(1)", "Step one source line"),
        Action("(", "step_line(-1)", "Step back one source line"),
        Action("c", "resume(1)", "Continue"),
        Action("C", "resume(-1)", "Continue backwards"),
        Action("t", "run_to_cursor", "Run to the cursor"),
        Action("0", "restart", "Go back to the start"),
        Action("b", "breakpoint", "Set or remove a breakpoint"),
        Action("I", "condition", "Break here if a condition holds"),
        Action("*", "watch", "Set or remove a watchpoint"),
        Action("~", "remove_points", "Remove all breakpoints and watchpoints"),
        Action("&", "who_wrote", "Who wrote this element or register?"),
        Action("@", "choose_work_item", "Choose the work-item to follow"),
        Action("+ =", "next_work_item(1)", "Follow the next work-item"),
        Action("-", "next_work_item(-1)", "Follow the previous work-item"),
        Action("J", "next_thread", "Next thread of the group"),
        Action("_", "edit", "Edit a register, a flag or the mask"),
        Action("m", "mark", "Mark a range of instructions"),
        Action("E", "run_marked", "Execute only the marked range"),
        Action("$", "switch_code", "Debug before or after register allocation"),
    ),
    "Debugger's inspectors": (
        Action("L", "inspect('LANES')", "Lanes: the mask, variables and flags"),
        Action("H", "history", "History: each time this row is reached"),
        Action("V", "inspect('VALUES')", "Values in the register file"),
        Action("D", "inspect('MEMORY')", "Memory, addresses and printf"),
        Action("U", "inspect('STOPS')", "Stops: threads, breakpoints, watchpoints"),
        Action("v", "look_further", "Next memory, or next value of the history"),
        Action("y", "choose_type", "Choose the type to show bytes as"),
    ),
    "Learning and sharing": (
        Action("Q", "reference", "Explain the tokens of this row"),
        Action(";", "lessons", "Lessons; in one, its menu"),
        Action("Y", "copy", "Copy a row, a stage or the screen"),
        Action("ctrl+s", "export", "Export as SVG, text or HTML"),
    ),
    "App": (
        *APP_ACTIONS,
        Action("q ctrl+c", "app.quit", "Quit"),
    ),
}
ACTIONS = [action for section in SECTIONS.values() for action in section]
KEY_OF = first_keys(ACTIONS)
SIGNS = (
    ("▶", "The cursor"),
    ("•", "What it came from, or became"),
    ("!", "A finding or an error"),
    ("▸", "A builtin's code, folded"),
    ("◆", "In a scroll bar: linked rows"),
    ("→", "The instruction that runs next"),
    ("● ◐", "A breakpoint; one with a condition"),
    ("┃", "The marked range"),
    ("112 38%", "After a run: executions, and active lanes"),
    ("14▌", "In Regs: registers in use; ▲ is the peak"),
    ("┬│┴", "In Regs: how long each operand lives"),
    ("[3 ]", "In Regions: the element of lane 3"),
    ("[8x]", "In Regions: eight lanes on one element"),
    ("(3)", "In Registers: three values share it"),
)
