"""PoCL, the outside witness for what a kernel computes."""

import functools
import warnings

import numpy as np

import gbetui
from tests.tools import missing


@functools.cache
def require_pocl():
    """Its command queue."""
    import pyopencl as cl

    try:
        platforms = [each for each in cl.get_platforms() if "Portable" in each.name]
    except cl.Error:
        platforms = []
    if not platforms:
        missing("PoCL", "pocl-opencl-icd")
    return cl.CommandQueue(cl.Context(platforms[0].get_devices()[:1]))


@functools.lru_cache(maxsize=4)
def _program(source, options):
    import pyopencl as cl

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return cl.Program(require_pocl().context, source).build(options, cache_dir=False)


def _sizes(size):
    return size if size is None or isinstance(size, tuple) else (size,)


def run_on_pocl(source, name, global_size, local_size, *args, options="", global_offset=None):
    """Like `Kernel.run`: the arrays among `args` are updated in place."""
    import pyopencl as cl

    queue = require_pocl()

    def converted(argument):
        if isinstance(argument, gbetui.Local):
            return cl.LocalMemory(argument.nbytes)
        if isinstance(argument, np.ndarray):
            return cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=argument)
        return argument

    given = [converted(argument) for argument in args]
    kernel = cl.Kernel(_program(source, options), name)
    kernel.set_args(*given)
    sizes = map(_sizes, (global_size, local_size, global_offset))
    cl.enqueue_nd_range_kernel(queue, kernel, *sizes)
    for argument, buffer in zip(args, given, strict=True):
        if isinstance(argument, np.ndarray):
            cl.enqueue_copy(queue, argument, buffer)
