"""Passes: each takes a function and returns a new one."""
