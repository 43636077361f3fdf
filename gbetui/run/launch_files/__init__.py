"""Launch files: reading them, and the edits that the form keeps on top of one."""
