"""Checks of the estimate of cycles against what is known without a GPU."""
