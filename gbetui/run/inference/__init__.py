"""Guessing what a spec leaves out, from the kernel's code and the names of its parameters."""
