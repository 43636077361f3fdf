"""Running a kernel: what the user asks for, what is inferred, and what comes of it."""
