"""Gen instructions as bits, and the zebin around them."""
