"""The interpreter that numba compiles. It is imported only when the cache has no copy of it."""
