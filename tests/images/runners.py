"""Three ways to run an image kernel: our code and ocloc's in the simulator, and PoCL."""

import tempfile
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from backend.abi.launch import make_launch
from backend.isa.rules import check_code
from backend.sim.control import USUAL_CHECKS
from backend.sim.run import simulate
from gbetui import Image, Sampler
from tests.images.cases import ITEMS, OPTIONS, source_for
from tests.piglit.compilers import compile_with_gbetui, compile_with_ocloc


class NotRunError(Exception):
    """The peer lacks what the case needs."""


@cache
def kernels_of(source, compiler, target, simd=None):
    """By name, each with its executable. `compiler` is gbetui, ocloc or newer-ocloc."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "images.cl")
        path.write_text(source)
        program = SimpleNamespace(name=path.name, path=path, source_path=path, options=OPTIONS)
        if compiler == "gbetui":
            return compile_with_gbetui(program, simd, target=target)
        return compile_with_ocloc(program, target, newer=compiler != "ocloc")


def run_kernel(executable, arguments, size=ITEMS, group=None, checks=USUAL_CHECKS):
    """Gives the messages of its findings."""
    launch = make_launch(executable.interface, size, group, arguments, target=executable.target)
    return [each.message for each in simulate(executable, launch, checks=checks).findings]


def in_simulator(case, compiler, target, simd=None, checks=USUAL_CHECKS):
    """What is wrong, if anything is."""
    kernel = kernels_of(source_for(case.type), compiler, target, simd)[case.kernel]
    if kernel.problems:
        return kernel.problems[0]
    arguments, found, expected = case.prepare()
    findings = run_kernel(kernel.executable, arguments, checks=checks)
    return findings[0] if findings else case.mismatch(found, expected)


def broken_rules(executable):
    return [each.message for each in check_code(executable.code, executable.target)]


@cache
def _pocl():
    import pyopencl as cl

    platform = next(each for each in cl.get_platforms() if "Portable" in each.name)
    context = cl.Context(platform.get_devices()[:1])
    return cl, context, cl.CommandQueue(context)


@cache
def _pocl_program(source):
    cl, context, _ = _pocl()
    try:
        return cl.Program(context, source).build([*OPTIONS, "-w"])
    except cl.Error:
        return None


@cache
def _pocl_kernel(source, name):
    cl = _pocl()[0]
    lines = source.splitlines()
    own = [line for line in lines if not line.startswith("kernel") or f" {name}(" in line]
    program = _pocl_program("\n".join(own))
    if program is None or name not in program.kernel_names.split(";"):
        return None
    return cl.Kernel(program, name)


def _pocl_image(image):
    cl, context, _ = _pocl()
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    descriptor = cl.ImageDescriptor()
    descriptor.image_type = getattr(cl.mem_object_type, f"IMAGE{image.kind.upper()}")
    descriptor.shape = image.width, image.height, image.depth
    descriptor.array_size = image.layers
    descriptor.pitches = 0, 0
    descriptor.num_mip_levels = 0
    descriptor.num_samples = 0
    format = cl.ImageFormat(*image.format.codes)
    if format not in cl.get_supported_image_formats(context, flags, descriptor.image_type):
        raise NotRunError(f"PoCL has no {image.format}")
    if image.kind != "1d_buffer":
        descriptor.buffer = None
        return cl.Image._custom_image_init(context, flags, format, descriptor, image.array)
    descriptor.buffer = cl.Buffer(context, flags, hostbuf=image.array)
    return cl.Image._custom_image_init(context, cl.mem_flags.READ_WRITE, format, descriptor, None)
