"""A file that is edited while it is on screen."""
