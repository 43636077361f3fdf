"""From OpenCL C, through clang and LLVM IR, to GBE IR."""
