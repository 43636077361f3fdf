"""A launch for each kernel in `kernels/`, under the names of its set and of the kernel.

Each takes the number of work-items, a power of two from 256 up. The work of one work-item does not
depend on it, so a launch's time is proportional to it.
"""

from benchmarks.launches import builtins, general

SETS = {"general": general.LAUNCHES, "builtins": builtins.LAUNCHES}
