"""What Intel's code for Gen8 and Gen11 does that Gen9's does not."""

from functools import partial

import numpy as np
import pytest

import gbetui
from backend.isa.targets import GEN8, GEN11
from tests.encode.ocloc import ZEBIN, compiled
from tests.encode.roundtrip_suite import check_program
from tests.piglit.compilers import compile_with_ocloc
from tests.piglit.corpus import required_programs
from tests.piglit.running import problems_of

OLDER = pytest.mark.parametrize("target", [GEN8, GEN11], ids=lambda target: target.name)
FILES = ("switch-case.cl", "local-memory.cl", "mad-mix.cl", "vstore-ulong-local.cl")

HEADER = """// gbetui listing 3
// target name=gen8
// kernel name=k simd=8
// parameter name=out kind=global type=int* dtype=int32 size=4 alignment=4
// binding index=0 parameter=0

(W) mov (8) r10.0<1>:ud 0:ud
shl (8) r11.0<1>:ud r1.0<8;8,1>:uw 2:uw
add (8) r12.0<1>:d r1.0<8;8,1>:uw 1:w
"""
END = """
(W) mov (8) r127.0<1>:ud r0.0<8;8,1>:ud
(W) send (8) null r127 0x27 0x02000010 {EOT}
"""


def written_by(lines):
    out = np.zeros(10, np.int32)
    kernel = gbetui.compile(HEADER + "\n".join(lines) + END, name="k.asm")["k"]
    assert kernel.run(8, 8, out).findings == []
    return out.tolist()


def test_a_headers_global_offset_moves_every_address():
    lines = ["(W) mov (1) r10.2<1>:ud 8:ud", "send (8) null r10 0xA 0x060B0800"]
    assert written_by(lines) == [0, 0, 1, 2, 3, 4, 5, 6, 7, 8]


def test_a_headers_sample_mask_and_the_predicate_both_turn_lanes_off():
    mask = "(W) mov (1) r10.7<1>:ud 0x3E:ud"
    write = "send (8) null r10 0xC 0x060A6E00"
    assert written_by([mask, write]) == [0, 2, 3, 4, 5, 6, 0, 0, 0, 0]
    lines = [mask, "(W) mov (1) f0.1<1>:uw 0x0C:uw", f"(~f0.1) {write}"]
    assert written_by(lines) == [0, 2, 0, 0, 5, 6, 0, 0, 0, 0]


@OLDER
@pytest.mark.parametrize("name", FILES)
def test_intels_code_makes_the_round_trip_and_gives_piglits_values(name, target):
    (program,) = (each for each in required_programs() if each.path.name == name)
    assert problems_of(program, partial(compile_with_ocloc, target=target)) == []
    assert check_program(program, target.name, newer=False).failures == []


@OLDER
def test_a_launch_is_inferred_through_a_header(target, command, tmp_path):
    source = "kernel void k(global short *out, short a) { out[3 * get_global_id(0)] = a; }"
    (tmp_path / "k.bin").write_bytes(compiled(source, *ZEBIN, target=target))
    assert command("run", "k.bin", "--global", 16, "--arg", "a=5", "--out", "k.npz").status == 0
    assert np.load("k.npz")["out"][:46:3].tolist() == [5] * 16
