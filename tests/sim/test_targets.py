"""The simulator takes a target's facts from the executable. These targets are made up."""

from dataclasses import replace

import numpy as np
import pytest

from backend.abi.interface import Binding, KernelInterface
from backend.abi.launch import make_launch
from backend.abi.signature import Parameter, ParameterKind
from backend.base.errors import UnsupportedError
from backend.isa.executable import Executable
from backend.isa.messages import Kind, Message
from backend.isa.parser import parse_assembly
from backend.isa.targets import GEN9
from backend.sim.run import simulate

WIDE = replace(
    GEN9,
    name="wide",
    grf_bytes=64,
    grf_count=64,
    group_id_dwords=(9, 10, 11),
    barrier_id_dword=3,
    barrier_id_mask=0xFF,
)


def assembled(text, target, interface=None):
    return Executable(parse_assembly(text, "", target), interface, target=target)


def send(message, operands, options=""):
    descriptors = WIDE.messages.encode(message)
    return f"{operands} {descriptors.extended:#x} {descriptors.main:#x} {options}\n"


def test_the_register_file_has_the_targets_shape():
    code = assembled("(W) mov (16) r2.0<1>:d 7:w", replace(WIDE, grf_count=80))
    dwords = np.frombuffer(simulate(code).registers, np.int32).reshape(80, 16)
    assert dwords[2].tolist() == [7] * 16
    assert np.count_nonzero(dwords) == 16


def test_ids_barriers_and_messages_follow_the_target():
    text = (
        "(W) mul (1) r9.0<1>:ud r0.9<0;1,0>:ud 32:uw\n"
        "add (16) r10.0<1>:ud r1.0<16;16,1>:uw r9.0<0;1,0>:ud\n"
        "shl (16) r12.0<1>:ud r10.0<8;8,1>:ud 2:uw\n"
        "(W) mov (16) r20.0<1>:ud 0:uw\n"
        "(W) and (1) r20.3<1>:ud r0.3<0;1,0>:ud 0xFF:uw\n"
        + send(Message(Kind.BARRIER), "(W) send (1) null r20")
        + "(W) wait n0.0<0;1,0>:ud\n"
        + send(Message(Kind.UNTYPED_WRITE, lanes=16), "sends (16) null r12 r10")
        + send(Message(Kind.END_OF_THREAD), "(W) send (8) null r0", "{EOT}")
    )
    output = Parameter("o", ParameterKind.GLOBAL, "uint*", "uint32", size=4)
    interface = KernelInterface("k", 16, (output,), bindings=(Binding(0, 0),))
    ids = np.zeros(96, np.uint32)
    launch = make_launch(interface, 96, 32, [ids], None, target=WIDE)
    outcome = simulate(assembled(text, WIDE, interface), launch)
    assert (outcome.findings, outcome.ending) == ((), "finished")
    assert ids.tolist() == [*range(96)]


@pytest.mark.parametrize(
    "change",
    [
        {"channel_count": 64},
        {"address_words": 32},
        {"grf_bytes": 128},
        {"max_work_group_size": 2048},
    ],
)
def test_a_target_beyond_the_core_is_refused(change):
    with pytest.raises(UnsupportedError, match=r"wide has up to .*; the simulator takes at most"):
        simulate(assembled("nop", replace(WIDE, **change)))
