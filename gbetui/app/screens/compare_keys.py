"""The actions of a comparison."""

from gbetui.app.actions import APP_ACTIONS, ROW_ACTIONS, SIDESTEP_ACTIONS, Action

SECTIONS = {
    "Cursor": (
        *ROW_ACTIONS,
        Action("n", "next_difference(1)", "Next difference"),
        Action("N", "next_difference(-1)", "Previous difference"),
        Action(".", "same_line(1)", "Next instruction of this source line"),
        Action("comma", "same_line(-1)", "Previous instruction of this source line"),
    ),
    "Panes": (
        Action("tab right l", "neighbour(1)", "Next pane"),
        Action("shift+tab left h", "neighbour(-1)", "Previous pane"),
        *SIDESTEP_ACTIONS,
        Action("z", "zoom", "Zoom this pane"),
        Action("T", "totals", "Totals, and the count of each opcode"),
    ),
    "Builds": (
        Action("c 8", "choose", "Choose what to compare"),
        Action("s", "swap", "Swap A and B"),
        Action("K", "pick_kernel", "Choose a kernel"),
        Action("e", "open_editor", "Open $EDITOR at this line. Each save is compiled"),
        Action("u", "reload", "Read the files again"),
        Action("!", "show_error", "Show the error in full"),
    ),
    "App": (
        *APP_ACTIONS,
        Action("escape q", "back", "Stop compiling, undo a zoom, or leave the comparison"),
    ),
}

SIGNS = (
    ("3 4 +1", "The instructions of this source line in A and in B, and their difference"),
    ("- +", "Only A, or only B, has this instruction for its source line"),
    ("~", "Both have the opcode, but with another size, type, region, constant or message"),
    ("✎", "The two sources differ here. A line that only A has is struck out"),
    ("•", "It comes from the cursor's source line"),
)
