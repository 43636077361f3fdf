"""Emits the LLVM IR of micro-ops through llvmlite's builder. Nothing here imports numba."""
