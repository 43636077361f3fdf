"""Turns instructions into the steps that the core runs."""
