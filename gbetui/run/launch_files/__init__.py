"""Launch files: reading and saving them, and the form that edits a launch on top of one."""
