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


def _image(image):
    import pyopencl as cl

    context = require_pocl().context
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR  # PoCL then works in place
    format = cl.ImageFormat(*image.format.codes)
    if image.kind == "1d_buffer":
        buffer = cl.Buffer(context, flags, hostbuf=image.array)
        return cl.create_image(context, 0, format, image.extents, buffer=buffer)
    shape = image.extents
    if image.kind == "1d_array":  # pyopencl takes the layers from a third place
        descriptor = cl.ImageDescriptor()
        descriptor.image_type = cl.mem_object_type.IMAGE1D_ARRAY
        descriptor.shape = image.width, 1, image.layers
        descriptor.pitches = 0, 0
        descriptor.num_mip_levels = 0
        descriptor.num_samples = 0
        descriptor.buffer = None
        made = cl.Image.__new__(cl.Image)
        cl.Image._custom_init(made, context, flags, format, descriptor, image.array)
        return made
    is_array = image.kind.is_array
    return cl.create_image(context, flags, format, shape, hostbuf=image.array, is_array=is_array)


def for_pocl(argument):
    import pyopencl as cl

    context = require_pocl().context
    if isinstance(argument, gbetui.Local):
        return cl.LocalMemory(argument.nbytes)
    if isinstance(argument, gbetui.Image):
        return _image(argument)
    if isinstance(argument, gbetui.Sampler):
        addressing = getattr(cl.addressing_mode, argument.addressing.name)
        filter = getattr(cl.filter_mode, argument.filter.name)
        return cl.Sampler(context, argument.normalized, addressing, filter)
    if isinstance(argument, np.ndarray):
        return cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=argument)
    return argument


def run_on_pocl(source, name, global_size, local_size, *args, options="", global_offset=None):
    """Like `Kernel.run`: the arrays among `args` are updated in place."""
    import pyopencl as cl

    queue = require_pocl()

    given = [for_pocl(argument) for argument in args]
    kernel = cl.Kernel(_program(source, options), name)
    kernel.set_args(*given)
    sizes = map(_sizes, (global_size, local_size, global_offset))
    cl.enqueue_nd_range_kernel(queue, kernel, *sizes)
    for argument, buffer in zip(args, given, strict=True):
        if isinstance(argument, np.ndarray):
            cl.enqueue_copy(queue, argument, buffer)
    queue.finish()
