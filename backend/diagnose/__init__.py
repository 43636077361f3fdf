"""Finding the pass at fault, and replaying known faults."""
