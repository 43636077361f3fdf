"""A submission's buffers and images on the device. Only the child process imports this."""

from typing import Any

import pyopencl as cl

from backend.device.records import (
    BufferArgument,
    DeviceArgument,
    ImageArgument,
    LocalArgument,
    SamplerArgument,
    Submission,
)

_FLAGS = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
_IMAGE_TYPES = {
    "1d": cl.mem_object_type.IMAGE1D,
    "1d_buffer": cl.mem_object_type.IMAGE1D_BUFFER,
    "1d_array": cl.mem_object_type.IMAGE1D_ARRAY,
    "2d": cl.mem_object_type.IMAGE2D,
    "2d_array": cl.mem_object_type.IMAGE2D_ARRAY,
    "3d": cl.mem_object_type.IMAGE3D,
}


class DeviceMemory:
    def __init__(self, queue: cl.CommandQueue, submission: Submission) -> None:
        self._queue = queue
        self._data = submission.buffers
        self._buffers: dict[int, cl.Buffer] = {}  # by position
        self._images: dict[int, tuple[cl.Image, ImageArgument]] = {}

    def converted(self, argument: DeviceArgument) -> Any:
        """What pyopencl takes for it."""
        if isinstance(argument, BufferArgument):
            return self._buffer(argument.position)
        if isinstance(argument, ImageArgument):
            if argument.position not in self._images:
                self._images[argument.position] = self._new_image(argument), argument
            return self._images[argument.position][0]
        if isinstance(argument, SamplerArgument):
            addressing = getattr(cl.addressing_mode, argument.addressing)
            filter = getattr(cl.filter_mode, argument.filter)
            return cl.Sampler(self._queue.context, argument.normalized, addressing, filter)
        return cl.LocalMemory(argument.size) if isinstance(argument, LocalArgument) else argument

    def contents(self) -> tuple[bytearray, ...]:
        results = tuple(bytearray(len(data)) for data in self._data)
        for position, result in enumerate(results):
            if position in self._buffers and result:
                cl.enqueue_copy(self._queue, result, self._buffers[position], is_blocking=True)
            elif position in self._images:
                image, argument = self._images[position]
                origin = (0,) * len(argument.extents)
                # `enqueue_copy` refuses every kind of image but plain 2D and 3D ones.
                cl._cl._enqueue_read_image(self._queue, image, origin, argument.extents, result)
        return results

    def _buffer(self, position: int) -> cl.Buffer:
        if position not in self._buffers:
            # OpenCL has no empty buffer, so such an argument points to one spare byte.
            data = self._data[position] or b"\0"
            self._buffers[position] = cl.Buffer(self._queue.context, _FLAGS, hostbuf=data)
        return self._buffers[position]

    def _new_image(self, argument: ImageArgument) -> cl.Image:
        is_array = argument.kind.endswith("_array")
        description: Any = cl.ImageDescriptor()
        description.image_type = _IMAGE_TYPES[argument.kind]
        description.shape = argument.extents[:-1] if is_array else argument.extents
        description.array_size = argument.extents[-1] if is_array else 0
        description.pitches = (0, 0)
        description.num_mip_levels = 0
        description.num_samples = 0
        is_view = argument.kind == "1d_buffer"
        description.buffer = self._buffer(argument.position) if is_view else None
        flags: Any = cl.mem_flags.READ_WRITE if is_view else _FLAGS
        return cl.Image(
            self._queue.context,
            flags,
            cl.ImageFormat(*argument.format),
            desc=description,
            hostbuf=None if is_view else self._data[argument.position],
        )
