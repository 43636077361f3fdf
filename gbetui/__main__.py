"""`python -m gbetui`."""

from gbetui.cli import main

main()
