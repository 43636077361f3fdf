"""The software scoreboard of Xe: what may be unfinished at each instruction, and who waits."""
