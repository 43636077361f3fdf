"""The contract between a kernel and whoever launches it."""
