"""What the signs on the main screen mean, for its help page."""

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
    ("╭► ┏►", "A jump to this row; the cursor's jump"),
    ("[3 ]", "In Regions: the element of lane 3"),
    ("[0…]", "In Regions: lanes from 0 on"),
    ("╰──╯", "In Regions: a row of W lanes"),
    ("✓ ✗", "In Regions: legal, illegal"),
    ("(3)", "In Registers: three values share it"),
)
