"""Calls: OpenCL's builtins and LLVM's intrinsics. What needs no Gen instruction of its own is in
the library, written in OpenCL C."""
