"""The Gen instruction set as data."""
