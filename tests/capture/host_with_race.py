"""A pyopencl program whose second kernel lacks a barrier. Its header is in the working folder."""

import numpy as np
import pyopencl as cl

SOURCE = """\
#include "tile.h"
kernel void fill(global int *x) { x[get_global_id(0)] = get_global_id(0); }
kernel void reverse(global const int *x, global int *y, local int *tile) {
    int i = get_local_id(0);
    tile[i] = x[get_global_id(0)];
    y[get_global_id(0)] = SCALE * tile[TILE - 1 - i];
}
kernel void pick(global const int *half_written, global int *y) {
    if (half_written[0]) y[0] = 1;
    if (half_written[1]) y[1] = 1;
}
"""


def main():
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    program = cl.Program(context, SOURCE).build(["-DSCALE=2", "-I", "include"])
    x, y, z = (cl.Buffer(context, cl.mem_flags.READ_WRITE, 512) for _ in range(3))
    program.fill(queue, (128,), (64,), x)
    program.reverse(queue, (128,), (64,), x, y, cl.LocalMemory(256))
    cl.enqueue_copy(queue, z, np.ones(1, np.int32))
    program.pick(queue, (1,), (1,), z, y)
    result = np.empty(128, np.int32)
    cl.enqueue_copy(queue, result, x)
    print("the sum is", result.sum())


if __name__ == "__main__":
    main()
