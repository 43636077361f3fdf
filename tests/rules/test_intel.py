"""The rules against Intel's own compiler, whose code the hardware is known to run."""

import subprocess
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from backend.encode.decoder import decode, without_padding
from backend.isa.instruction import instructions_of
from backend.isa.operands import Region
from backend.isa.rules import check_code
from backend.isa.targets import GEN8, GEN9, GEN9_LP
from tests.tools import require_tool


def compile_mixtures(device, folder):
    source = Path(__file__).with_name("mixtures.cl")
    command = [require_tool("ocloc"), "compile", "-q", "-device", device, "--format", "zebin"]
    command += ["-file", source, "-output", "out", "-output_no_suffix"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    with open(folder / "out", "rb") as file:  # our own reader refuses Broadwell
        kernels = [s.data() for s in ELFFile(file).iter_sections() if s.name.startswith(".text.")]
    return [each for data in kernels for each in instructions_of(decode(without_padding(data)))]


@pytest.mark.parametrize(("device", "target"), [("skl", GEN9), ("bxt", GEN9_LP), ("bdw", GEN8)])
def test_ocloc_keeps_the_rules_but_for_one_known_region(device, target, tmp_path):
    code = compile_mixtures(device, tmp_path)
    assert len(code) > 3000
    for finding in check_code(code, target):
        assert finding.rule == "width1-hstride0", finding
        assert code[finding.instruction].sources[0].region == Region(4, 1, 4)
