"""What a run cost: exact counts, estimated cycles, and advice."""
