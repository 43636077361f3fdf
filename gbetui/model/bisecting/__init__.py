"""Bisecting the passes, for the command line and the app."""
