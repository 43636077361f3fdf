"""The keys of every screen.

A key means the same wherever it is bound. Few are direct: a new command goes in the menu.
"""

from gbetui.document.settings import Stage
from gbetui.model.keymap import Action, KeyMap, Need

_GROUPS = {
    "d": "Debugger",
    "v": "View an inspector",
    "r": "Run options",
    "b": "Build",
    "j": "Jump",
    "s": "Screen",
    "f": "File",
}


def _needing(need: Need, *actions: Action) -> list[Action]:
    return [each._replace(needs=each.needs | need) for each in actions]


def _mode(name: str) -> Action:
    keys = {"Inspect": "i", "Passes": "p", "Compare": "c", "Playground": "y", "Learn": "l"}
    return Action(f"space {keys[name]}", f"app.mode({name.upper()!r})", name, f"Go to {name}")


# What screens share

_THEME = Action("space s t", "app.switch_theme", "Theme", "Change the theme: dark or light")
APP_ACTIONS = (
    _THEME,
    Action("space", "menu", "Menu of all else", "Menu"),
    Action(":|ctrl+p", "palette", "Search the commands"),
    Action("?|f1", "help", "Help", "Help: the keys and signs of this screen"),
    Action("q|ctrl+c", "app.quit", "Quit"),
)
_ROWS = (
    Action("up|k", "move(-1)", "Move", "Previous row"),
    Action("down|j", "move(1)", "Move", "Next row"),
    Action("pageup", "page(-1)", "Move by pages", "Previous page"),
    Action("pagedown", "page(1)", "Move by pages", "Next page"),
    Action("home", "edge(-1)", "First or last row", "First row"),
    Action("end", "edge(1)", "First or last row", "Last row"),
    Action("shift+left", "sidestep(-1)", "Scroll long rows", "Scroll long rows left"),
    Action("shift+right", "sidestep(1)", "Scroll long rows", "Scroll long rows right"),
)
_SAME_LINE = (
    Action("space j n", "same_line(1)", "Next row of this source line"),
    Action("space j N", "same_line(-1)", "Previous row of this line"),
)
_PARTNERS = (
    Action("space j w", "awaited", "What it waits for", "Go to what this waits for, or should"),
    Action("space j W", "waiter", "What waits for it", "Go to what waits for this instruction"),
)
_BEFORE = "left|h|shift+tab"
_AFTER = "right|l|tab"
_EDIT = Action("e", "open_editor", "Edit in $EDITOR", "Edit the source at this line, in $EDITOR")
_RELOAD = Action("space f r", "reload", "Read the file again")
_KERNEL = Action("space b k", "pick_kernel", "Kernel", "Choose another kernel", Need.KERNELS)

# The main screen

_MOVING = _needing(
    Need.FILE,
    *_ROWS,
    *(Action(str(s.value), f"stage({s.value})", "Stage", f"Go to {s.title}") for s in Stage),
    Action(_BEFORE, "neighbour(-1)", "Stage before or after", "Previous stage"),
    Action(_AFTER, "neighbour(1)", "Stage before or after", "Next stage"),
    Action("enter|space s f", "fold", "Unfold or fold", "Fold or unfold a builtin's code"),
    Action("/", "search", "Find text", "Find text in the stages"),
    Action("n", "search_again(1)", "Next match or hot row", "Next match, or the next hottest row"),
    Action("N", "search_again(-1)", "Next match or hot row", "Previous match or hot row"),
    Action("f", "next_finding(1)", "Next finding", "What is wrong? Go to the next finding"),
    Action("space j f", "next_finding(-1)", "Previous finding", needs=Need.FINDINGS),
    *_SAME_LINE,
    *_needing(Need.WAITS, *_PARTNERS),
    Action("space j p", "peak", "Peak of register pressure", needs=Need.CODE),
)
_MODES = (
    _mode("Inspect")._replace(needs=Need.OTHER_MODE),
    Action("space p", "passes", "Passes", "Step through the compiler's passes", Need.COMPILED),
    Action("space c", "compare", "Compare", "Compare two builds side by side", Need.FILE),
    Action("space y", "playground", "Playground", "Edit Gen code in the playground"),
    Action("space l", "lessons", "Learn", "Learn Gen: the lessons, or this lesson's menu"),
)
_INSPECTING = _needing(
    Need.FILE,
    Action("w", "inspect('WHY')", "Why this instruction?", "Why is this instruction here?"),
    Action("space e", "reference", "Explain this row", "What does this mean? Explain this row"),
    Action("i", "next_inspector", "Next inspector"),
    Action("shift+up", "scroll_inspector(-1)", "Scroll the inspector", "Scroll inspector up"),
    Action("shift+down", "scroll_inspector(1)", "Scroll the inspector", "Scroll inspector down"),
    Action("space v r", "inspect('REGIONS')", "Regions", "Regions: the bytes that lanes touch"),
    Action("space v t", "inspect('TRAIL')", "Trail", "Trail: this row in every stage"),
    Action("space v m", "inspect('REGISTERS')", "Register map", "Registers: the map, live ranges"),
    Action("space v b", "inspect('BITS')", "Bits", "Bits: the encoding, field by field"),
    Action("space v f", "inspect('FINDINGS')", "Findings", "Findings, errors and warnings"),
    Action("space v w", "inspect('WAITS')", "Waits", "Waits: the scoreboard", Need.WAITS),
    Action("space v g", "inspect('GRAPH')", "Graph", "Graph of the control flow"),
    Action("space v o", "inspect('RUN')", "Output of the run", "Output of the last run"),
    Action("space v c", "inspect('PROFILE')", "Costs: the profile", "Profile: counts and advice"),
    Action("space v a", "inspect('ACCESS')", "Access", "Access: lanes over cache lines or banks"),
    Action("space v e", "inspect('TIMELINE')", "EU timeline", "Timeline: threads issue and wait"),
    Action("space v p", "inspect('PICTURE')", "Picture", "Picture of each image and 2-D buffer"),
)
_ARRANGING = _needing(
    Need.FILE,
    Action("z", "zoom", "Zoom this stage"),
    Action("space z", "zoom_inspector", "Zoom the inspector"),
    Action("space s p", "pin", "Pin or unpin this stage"),
    Action("space s h", "hide", "Hide this stage"),
    Action("space s a", "show_all", "Unpin and unhide all", "Unpin and unhide every stage"),
)
_RUNNING = _needing(
    Need.CODE,
    Action("r", "run", "Run in the simulator", "Run the kernel"),
    Action("d", "debug", "Debugger on or off", "Debug the kernel, or leave the debugger"),
    Action("space h", "profile", "Hot spots", "Why is it slow? Profile the kernel"),
    *_needing(
        Need.COUNTS,
        Action("space j a", "next_advice", "Next advice", "Go to the profile's next advice"),
        Action("space v z", "zoom_timeline", "Timeline, whole or close"),
    ),
    Action("space g", "run_on_gpu", "Run on GPU", "Run on the GPU, and compare the results"),
    Action("space a", "arguments", "Arguments", "Set the sizes and arguments, then run"),
    Action("space r c", "checks", "Checks", "Check for races and unset values, then run"),
    Action("space r g", "pick_device", "GPU or other device", "Choose the device to run on"),
    Action("space r n", "counts", "Counts on or off", "Show or hide the counts", Need.COUNTS),
    Action("space w", "debug_writer", "Who wrote a value?", "Who wrote a value? Debug there"),
)
_BUILDING = (
    _KERNEL,
    Action("space b t", "pick_target", "Target", "Change the target", Need.FILE),
    *_needing(
        Need.BUILT,
        Action("space b c", "switch_compiler", "Compiler", "Switch between gbetui and ocloc"),
        Action("space b o", "build_options", "Build options", "Change the build options"),
        Action("space b l", "link_source", "Link a source", "Link another source, or take one out"),
        Action("space b w", "switch_width", "SIMD width", "Switch the SIMD width"),
        Action("space b s", "pick_width", "All SIMD widths", "Choose among all SIMD widths"),
    ),
    *_needing(
        Need.COMPILED,
        Action("space b p", "pick_passes", "Optional passes", "Turn passes or patterns off or on"),
        Action("space b f", "pick_fault", "Replay a fault", "Replay a fault of Beignet's"),
        Action("space b b", "bisect", "Bisect", "Which pass goes wrong? Bisect", Need.CODE),
    ),
)
_FILES = (
    Action("space o", "open_path", "Open a file"),
    Action("space f s", "pick_sample", "Open a sample"),
    Action("space f l", "pick_launch", "Launches", "Choose from the folder's list", Need.LAUNCHES),
    Action("space q", "finish_program", "Stop pausing", "Continue, and pause no more", Need.PAUSED),
    *_needing(
        Need.FILE,
        _EDIT,
        _RELOAD,
        Action("space f c", "copy", "Copy", "Copy a row, a stage or the screen"),
        Action("space f x", "export", "Export", "Export as SVG, text or HTML"),
    ),
)
_DEBUGGING = _needing(
    Need.DEBUGGER,
    Action("s", "step(1)", "Step, or step back", "Step: a line in Source, else an instruction"),
    Action("S", "step(-1)", "Step, or step back", "Step back"),
    Action("c", "resume(1)", "Continue, or backwards", "Continue"),
    Action("C", "resume(-1)", "Continue, or backwards", "Continue backwards"),
    Action("b", "breakpoint", "Breakpoint on or off", "Set or remove a breakpoint"),
    Action("o", "who_wrote", "Who wrote this?", "Who wrote this value?"),
    Action("space d t", "run_to_cursor", "Run to the cursor"),
    Action("space d s", "step_line(1)", "Step a source line"),
    Action("space d S", "step_line(-1)", "Step back a source line"),
    Action("space d r", "restart", "Restart", "Restart: go back to the start of the run"),
    Action("space d b", "condition", "Break here if…", "Break here if a condition holds"),
    Action("space d w", "watch", "Watchpoint", "Set or remove a watchpoint"),
    Action("space d x", "remove_points", "Remove all stops", "Remove breakpoints and watchpoints"),
    Action("space d i", "choose_work_item", "Follow a work-item"),
    Action("space d n", "next_work_item(1)", "Next work-item"),
    Action("space d N", "next_work_item(-1)", "Previous work-item"),
    Action("space d j", "next_thread", "Next thread", "Next thread of the group"),
    Action("space d e", "edit", "Edit a value", "Edit a register, a flag or the mask"),
    Action("space d m", "mark", "Mark a range", "Mark a range of instructions"),
    Action("space d M", "run_marked", "Run the marked range"),
    Action("space d a", "switch_code", "Select or Regs code", "Debug before or after allocation"),
    Action("space v l", "inspect('LANES')", "Lanes", "Lanes: the mask, variables and flags"),
    Action("space v h", "history", "History", "History: each time this row is reached"),
    Action("space v v", "inspect('VALUES')", "Values", "Values in the register file"),
    Action("space v d", "inspect('MEMORY')", "Data in memory", "Memory, addresses and printf"),
    Action("space v s", "inspect('STOPS')", "Stops", "Stops: threads, breakpoints, watchpoints"),
    Action("space v n", "look_further", "Next memory or value"),
    Action("space v y", "choose_type", "Type to show bytes as"),
)
MAIN_KEYS = KeyMap(
    [
        *_MOVING,
        *_MODES,
        *_RUNNING,
        *_FILES,
        *_INSPECTING,
        *_ARRANGING,
        *_BUILDING,
        *_DEBUGGING,
        Action("escape", "back", "Stop, or go back"),
        *APP_ACTIONS,
    ],
    _GROUPS,
)

# The other screens

PASSES_KEYS = KeyMap(
    [
        *_ROWS,
        Action(_BEFORE, "turn(-1)", "Pass before or after", "Previous pass"),
        Action(_AFTER, "turn(1)", "Pass before or after", "Next pass"),
        Action("n", "next_change(1)", "Go by changes", "Next change"),
        Action("N", "next_change(-1)", "Go by changes", "Previous change"),
        Action("enter", "follow", "This row's history", "This row's history; from there, its pass"),
        *map(_mode, ("Inspect", "Compare", "Playground", "Learn")),
        Action("space u", "show_all", "Unchanged passes too", "Show passes that changed nothing"),
        Action("escape", "back", "Go back"),
        *APP_ACTIONS,
    ],
    _GROUPS,
)
COMPARE_KEYS = KeyMap(
    [
        *map(_mode, ("Inspect", "Passes", "Playground", "Learn")),
        *_needing(
            Need.CODE,
            *_ROWS,
            Action(_BEFORE, "neighbour(-1)", "Pane before or after", "Previous pane"),
            Action(_AFTER, "neighbour(1)", "Pane before or after", "Next pane"),
            Action("n", "next_difference(1)", "Go by differences", "Next difference"),
            Action("N", "next_difference(-1)", "Go by differences", "Previous difference"),
            Action("z", "zoom", "Zoom this pane"),
            Action("r", "run", "Run both", "Run both: do they agree, and what do they cost?"),
            Action("space t", "totals", "Totals", "Totals, and the count of each opcode"),
            *_SAME_LINE,
        ),
        Action("space c", "choose", "Compare", "Choose what to compare"),
        Action("space x", "swap", "Exchange A and B", "Swap A and B"),
        Action("space v f", "show_error", "The error in full", needs=Need.ERROR),
        _KERNEL,
        _EDIT,
        _RELOAD,
        Action("escape", "back", "Stop, or go back"),
        *APP_ACTIONS,
    ],
    _GROUPS,
)
BISECT_KEYS = KeyMap(
    [
        Action("up|k", "scroll(-1)", "Scroll", "Scroll up"),
        Action("down|j", "scroll(1)", "Scroll", "Scroll down"),
        Action("enter", "go", "Go to the instruction"),
        *map(_mode, ("Inspect", "Passes", "Compare", "Playground", "Learn")),
        Action("space w", "go_to_writer", "Go to the writer", needs=Need.DIFFERENCE),
        Action("escape", "back", "Stop, or go back"),
        *APP_ACTIONS,
    ],
    _GROUPS,
)
PLAYGROUND_KEYS = KeyMap(  # a plain key is text here
    [
        Action("tab", "select(1)", "Select a field", "Select the next field: a stride, type, size"),
        Action("shift+tab", "select(-1)", "Select a field", "Select the previous field"),
        Action("ctrl+up", "nudge(1)", "Nudge the field", "Nudge the field up"),
        Action("ctrl+down", "nudge(-1)", "Nudge the field", "Nudge the field down"),
        Action("ctrl+f", "fix", "Fix the instruction", "Fix the instruction: make it legal"),
        Action("ctrl+n", "next_finding", "Next finding", "Next finding, or the syntax error"),
        Action("ctrl+r", "run", "Run in the simulator", "Run the code"),
        Action("ctrl+s", "save", "Save", "Save the text"),
        Action("ctrl+t", "next_inspector", "Next inspector"),
        Action("pageup", "page(-1)", "Move by pages", "Previous page"),
        Action("pagedown", "page(1)", "Move by pages", "Next page"),
        Action("ctrl+z", "undo", "Undo or redo", "Undo"),
        Action("ctrl+y", "redo", "Undo or redo", "Redo"),
        Action("ctrl+d", "edit('duplicate_line')", "Duplicate the line"),
        Action("ctrl+k", "edit('cut_line')", "Cut or put back lines", "Cut the line"),
        Action("ctrl+u", "put_lines", "Cut or put back lines", "Put the cut lines back"),
        Action("ctrl+w", "edit('erase', -1, True)", "Erase a word"),
        Action("ctrl+left", "edit('move_sideways', -1, True)", "Move by words", "Previous word"),
        Action("ctrl+right", "edit('move_sideways', 1, True)", "Move by words", "Next word"),
        Action("ctrl+home", "edit('move_to_edge', -1)", "First or last line", "First line"),
        Action("ctrl+end", "edit('move_to_edge', 1)", "First or last line", "Last line"),
        *map(_mode, ("Inspect", "Passes", "Compare", "Learn")),
        Action("space k", "fix(True)", "Fix, keeping the results in place"),
        Action("space a", "arguments", "Arguments", "Set the registers, or sizes and arguments"),
        Action("space z", "enlarge", "Zoom", "Zoom the inspector, then the text, then neither"),
        *_needing(Need.WAITS, *_PARTNERS),
        Action("space b t", "pick_target", "Target", "Change the target"),
        Action("space b z", "build", "Build a zebin"),
        Action("space f a", "save_as", "Save as", "Save the text under another name"),
        _THEME,
        Action("escape", "back", "Deselect, or go back"),
        Action("ctrl+g", "menu", "Menu of all else", "Menu"),
        Action("ctrl+p", "palette", "Search the commands"),
        Action("f1", "help", "Help", "Help: the keys and signs of this screen"),
        Action("ctrl+c", "app.quit", "Quit"),
    ],
    _GROUPS,
)

# The menu offers the last of these again, on its first level

REPEATABLE = (
    "same_line(1)",
    "same_line(-1)",
    "next_finding(-1)",
    "next_advice",
    "awaited",
    "waiter",
    "step_line(1)",
    "step_line(-1)",
    "next_work_item(1)",
    "next_work_item(-1)",
    "next_thread",
    "look_further",
    "run_to_cursor",
)

# For the palette: what it opens on, and other words that people look for

TASKS = (
    "step(1)",
    "resume(1)",
    "who_wrote",
    "breakpoint",
    "run",
    "inspect('WHY')",
    "profile",
    "next_finding(1)",
    "debug",
    "debug_writer",
    "reference",
    "playground",
    "fix",
    "save",
    "open_editor",
    "open_path",
    "pick_target",
    "build_options",
    "compare",
    "passes",
    "lessons",
    "pick_sample",
    "arguments",
    "run_on_gpu",
    "app.switch_theme",
)
WORDS_FOR = {
    "run": "simulate execute launch start",
    "profile": "performance speed cost cycles hotspot bottleneck",
    "inspect('PROFILE')": "occupancy bound resident",
    "inspect('ACCESS')": "coalesced scattered conflict",
    "inspect('TIMELINE')": "latency stall",
    "run_on_gpu": "hardware device real",
    "inspect('WHY')": "reason mad fused selection pattern",
    "inspect('REGIONS')": "stride layout",
    "inspect('REGISTERS')": "pressure spill allocation grf",
    "inspect('WAITS')": "swsb sbid token distance annotation dependency hazard",
    "next_finding(1)": "error bug illegal problem stride",
    "playground": "mend fix assembly stride",
    "reference": "manual documentation opcode",
    "search": "search",
    "open_editor": "vim",
    "open_path": "load path",
    "pick_target": "gpu gen xe platform architecture",
    "build_options": "flags opts define compiler",
    "switch_width": "simd8 simd16 lanes",
    "pick_width": "simd32 auto",
    "compare": "diff",
    "lessons": "tutorial course",
    "arguments": "inputs launch global local",
    "reload": "reload refresh",
    "export": "save screenshot share",
    "app.switch_theme": "colours colors",
    "app.quit": "exit",
}

keys_for = MAIN_KEYS.keys_for
