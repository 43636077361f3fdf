"""The values of arguments and registers: from text, data files and a program's arrays."""
