"""LLVM IR as data, read from the text that LLVM prints. llvmlite's own view omits too much."""
