"""What Intel's driver makes of the parts of our zebins that OpenCL C 2.0 needs."""

import math

import numpy as np

import gbetui
from backend.abi.interface import PayloadKind
from backend.abi.launch import make_launch
from backend.isa.targets import GEN9
from tests.compiler.helpers import build_of
from tests.device.capture import read_capture
from tests.device.test_dispatch import Gpu, replayed
from tests.language import test_program_variables as variables
from tests.language.agreeing import CL2


def test_the_driver_loads_and_relocates_variables(capturing):
    out = np.zeros(32, np.int32)
    replayed(Gpu(GEN9, capturing), variables.SOURCE, (32, 32), out, options=CL2)
    assert out.tolist() == variables.WANTED.tolist()


def test_the_driver_sends_the_short_groups_that_we_simulate(capturing):
    source = "kernel void k(global int *o) { o[get_global_linear_id()] = get_local_size(0); }"
    kernel = gbetui.compile(source, CL2)["k"]
    sizes = (19, 7), (16, 4)
    out = np.zeros(19 * 7, np.int32)
    assert kernel.run(*sizes, out, on="gpu").hardware.sent
    code = build_of(kernel).allocated
    launch = make_launch(code.interface, *sizes, [out], target=code.target)
    offsets = {field.kind: field.offset for field in code.interface.payload}

    def field(walker, kind):
        return tuple(np.frombuffer(walker.cross_thread_data, np.uint32, 2, offsets[kind]))

    sent = {
        (
            walker.items,
            field(walker, PayloadKind.LOCAL_SIZE),
            field(walker, PayloadKind.ENQUEUED_LOCAL_SIZE),
        )
        for walker in read_capture(capturing)
    }
    groups = [launch.local_size, *launch.short_sizes.values()]
    assert sent == {(math.prod(size), size[:2], sizes[1]) for size in groups}
