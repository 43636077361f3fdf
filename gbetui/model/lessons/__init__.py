"""Guided lessons on live kernels. `course` holds those that come with gbetui."""
