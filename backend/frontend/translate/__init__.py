"""LLVM IR to GBE IR. Vectors, structs and wide integers come apart into scalar registers."""
