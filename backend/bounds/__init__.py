"""Plans the simulator's bounds checks for code that we compiled. Nothing here affects the code."""
