"""Runs assembly: bare, on given registers, or as a kernel with a fixed payload layout."""

import numpy as np

from backend.abi.interface import Binding, KernelInterface, PayloadField, PayloadKind
from backend.abi.launch import make_launch
from backend.abi.signature import Parameter, ParameterKind
from backend.isa.executable import Executable
from backend.isa.messages import Message
from backend.isa.parser import parse_assembly
from backend.isa.targets import GEN9
from backend.sim.run import simulate

DTYPES = {
    suffix: np.dtype(code)
    for suffix, code in {
        **{"ub": "u1", "b": "i1", "uw": "u2", "w": "i2", "ud": "u4", "d": "i4"},
        **{"uq": "u8", "q": "i8", "hf": "f2", "f": "f4", "df": "f8"},
    }.items()
}
KEEP_DENORMALS = "(W) or (1) cr0.0<1>:ud cr0.0<0;1,0>:ud 0x4C0:uw\n"


def typed(suffix, *numbers):
    return np.array(numbers, DTYPES[suffix])


class Bare:
    def __init__(self, text, step_limit=100_000, target=GEN9, **registers):
        self.grf_bytes = target.grf_bytes
        file = np.zeros(target.grf_file_bytes, np.uint8)
        for name, values in registers.items():
            data = np.ascontiguousarray(values).view(np.uint8)
            file[target.grf_bytes * int(name[1:]) :][: data.size] = data
        executable = Executable(parse_assembly(text, "test.asm", target), target=target)
        self.outcome = simulate(executable, registers=file.tobytes(), step_limit=step_limit)
        self.messages = [finding.message for finding in self.outcome.findings]

    def read(self, register, suffix, count=8):
        start = self.grf_bytes * register
        return np.frombuffer(self.outcome.registers, DTYPES[suffix], count, start)

    def list(self, register, suffix, count=8):
        return self.read(register, suffix, count).tolist()


# r10 gets each channel's global id in x. Buffer n has binding table index n, and is at r5.n.
_PROLOGUE = """(W) mul (1) r9.0<1>:ud r0.1<0;1,0>:ud r4.0<0;1,0>:ud
add ({simd}) r10.0<1>:ud r1.0<8;8,1>:uw r9.0<0;1,0>:ud
"""
END = """
(W) mov (8) r127.0<1>:ud r0.0<8;8,1>:ud
(W) send (8) null r127 0x27 0x02000010 {EOT}
"""
BARRIER = """
(W) and (8) r100.0<1>:ud r0.2<0;1,0>:ud 0x8F000000:ud
(W) send (1) null r100 0x3 0x02000004
(W) wait n0.0<0;1,0>:ud
"""


def send(kind, dst="null", address="r12", data="null", size="(8)", **fields):
    descriptors = GEN9.messages.encode(Message(kind, **fields))
    return f"sends {size} {dst} {address} {data} {descriptors.extended:#x} {descriptors.main:#x}\n"


def kernel(text, names="o", simd=8, end=END, **interface):
    """Each letter of `names` is a buffer of uints. The text starts on line 3."""
    pointer = {"type_name": "uint*", "dtype": "uint32", "size": 4, "alignment": 4}
    indexes = range(len(names))
    addresses = [PayloadField(PayloadKind.BUFFER_ADDRESS, 32 + 8 * n, 8, n) for n in indexes]
    fields = {
        "parameters": tuple(Parameter(name, ParameterKind.GLOBAL, **pointer) for name in names),
        "payload": (PayloadField(PayloadKind.LOCAL_SIZE, 0, 12), *addresses),
        "bindings": tuple(Binding(n, n) for n in indexes),
    }
    code = parse_assembly(_PROLOGUE.format(simd=simd) + text + end, "test.asm", GEN9)
    return Executable(code, KernelInterface("test", simd, **fields | interface), target=GEN9)


def launch(executable, global_size, local_size, *arguments, offset=None, **options):
    checked = make_launch(
        executable.interface, global_size, local_size, arguments, offset, target=executable.target
    )
    return simulate(executable, checked, **options)


def run_cleanly(*arguments):
    outcome = launch(*arguments)
    assert (outcome.findings, outcome.ending) == ((), "finished")
    return outcome
