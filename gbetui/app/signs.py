"""What the signs on the main screen mean. A test holds them to what the help has room for."""

_ALWAYS = (
    ("▶", "The cursor"),
    ("•", "What it came from, or became"),
    ("!", "A finding or an error"),
    ("╭► ┏►", "A jump here; the cursor's"),
    ("14▌", "Registers in use; ▲ at peak"),
    ("[3 ]", "The element of lane 3"),
    ("[0…]", "Shared by lanes from 0 on"),
    ("╰──╯", "A region's row of W lanes"),
)
SIGNS = (
    *_ALWAYS,
    ("┬│┴", "How long each operand lives"),
    ("✓ ✗", "A legal or illegal layout"),
    ("▸", "A builtin's code, folded"),
    ("◆", "In a scroll bar: linked rows"),
    ("9 38% █", "Runs, active lanes, ≈cost"),
    ("(3)", "A register of three values"),
)
WAIT_SIGNS = (
    ("╭► ╰◦", "Awaited; waits for this"),
    ("╭✗", "A hazard's other instruction"),
)
# Code for such a target was not compiled here, so it has no folds and few linked rows.
SIGNS_WITH_WAITS = (*(each for each in SIGNS if each[0] not in ("▸", "◆")), *WAIT_SIGNS)
PROFILE_SIGNS = (
    *_ALWAYS[:3],
    ("≈", "Estimated, never measured"),
    ("45% ██▌", "Estimated share of cycles"),
    ("▲ ▼", "More; less than before"),
    ("»", "Advice; a click goes there"),
    ("[3 ]", "The bytes of lane 3"),
    ("[0…]", "Shared by several lanes"),
    ("▂▄▇", "A thread issues, so much"),
)
DEBUGGER_SIGNS = (
    ("→", "The next instruction to run"),
    ("● ◐", "Breakpoint; with a condition"),
    ("○", "One that cannot stop here"),
    ("┃", "The marked range"),
    *_ALWAYS,
)
