"""The rules against Intel's own compiler, whose code the hardware is known to run."""

import io
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from backend.encode.decoder import decode, without_padding
from backend.isa.instruction import instructions_of
from backend.isa.opcodes import Opcode
from backend.isa.rules import check_code
from backend.isa.targets import GEN8, GEN9, GEN9_LP
from tests.encode.ocloc import ZEBIN, compiled, intel_executable


def compile_mixtures(device):
    zebin = compiled(Path(__file__).with_name("mixtures.cl").read_text(), *ZEBIN, device=device)
    sections = ELFFile(io.BytesIO(zebin)).iter_sections()  # our own reader refuses Broadwell
    kernels = [each.data() for each in sections if each.name.startswith(".text.")]
    return [
        each
        for data in kernels
        for each in instructions_of(decode(without_padding(data), target=GEN9))
    ]


@pytest.mark.parametrize(("device", "target"), [("skl", GEN9), ("bxt", GEN9_LP), ("bdw", GEN8)])
def test_ocloc_keeps_the_rules(device, target):
    code = compile_mixtures(device)
    assert len(code) > 3000
    assert not check_code(code, target)


@pytest.mark.parametrize("type", ["half", "float", "double", "long"])
def test_oclocs_write_to_a_varying_component_keeps_the_rules(type):
    source = f"""#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void k(global {type}4 *o, global const int *a) {{
        int i = get_global_id(0);
        o[i][a[i] & 3] = 7;
    }}"""
    code = instructions_of(intel_executable(source, "k").code)
    assert any(each.opcode is Opcode.SMOV for each in code)
    assert not check_code(code, GEN9)
