"""64-bit integers from 32-bit parts, for the targets that lack some or all of their operations."""
