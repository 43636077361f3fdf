"""The inspectors that show the state of a thread in the debugger."""
