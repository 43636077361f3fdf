"""Runs GBE IR in any of its forms, knowing nothing of how Gen code is made from it."""
