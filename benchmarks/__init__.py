"""Measures of gbetui beside its peers. `python -m benchmarks --help` lists them."""
