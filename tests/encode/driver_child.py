"""Submits kernels to Intel's driver. It runs as a child, since a bad binary can crash the driver.

Its standard input lists the launches as JSON. An argument is {"buffer": hex}, {"value": hex} or
{"local": size}.
"""

import json
import sys
from pathlib import Path

import pyopencl as cl


def submit(queue, launch):
    context = queue.context
    program = cl.Program(context, context.devices, [Path(launch["zebin"]).read_bytes()]).build()
    kernel = cl.Kernel(program, launch["kernel"])
    arguments = [_argument(context, each) for each in launch["arguments"]]
    for index, argument in enumerate(arguments):
        kernel.set_arg(index, argument)
    cl.enqueue_nd_range_kernel(queue, kernel, launch["global"], launch["local"], launch["offset"])
    queue.finish()


def _argument(context, argument):
    if "buffer" in argument:
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        return cl.Buffer(context, flags, hostbuf=bytes.fromhex(argument["buffer"]))
    if "local" in argument:
        return cl.LocalMemory(argument["local"])
    return bytes.fromhex(argument["value"])


def main():
    (platform,) = cl.get_platforms()
    queue = cl.CommandQueue(cl.Context(platform.get_devices()))
    for launch in json.load(sys.stdin):
        print(launch["kernel"], flush=True)
        submit(queue, launch)


if __name__ == "__main__":
    main()
