"""SPIR-V for kernels: decoded, listed as text, and translated to LLVM IR."""
