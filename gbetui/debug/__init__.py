"""Stepping through a run, and the checks that watch one."""
