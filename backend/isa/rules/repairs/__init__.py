"""Rewrites that remove one fault. They need not be legal yet: the search checks and refines."""
