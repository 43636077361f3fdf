"""Turns instructions into the micro-ops that the core runs."""
