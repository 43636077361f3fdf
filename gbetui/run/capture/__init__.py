"""Saving a host program's launches as folders that replay, and pausing at them."""
