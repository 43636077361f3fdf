"""Each pattern is a function. Its name is the reason that the app gives for an instruction."""
