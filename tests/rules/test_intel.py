"""The rules against Intel's own compiler, whose code the hardware is known to run."""

import io
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from backend.encode.decoder import decode, without_padding
from backend.isa.instruction import instructions_of
from backend.isa.operands import Region
from backend.isa.rules import check_code
from backend.isa.targets import GEN8, GEN9, GEN9_LP
from tests.encode.ocloc import ZEBIN, compiled


def compile_mixtures(device):
    zebin = compiled(Path(__file__).with_name("mixtures.cl").read_text(), *ZEBIN, device=device)
    sections = ELFFile(io.BytesIO(zebin)).iter_sections()  # our own reader refuses Broadwell
    kernels = [each.data() for each in sections if each.name.startswith(".text.")]
    return [each for data in kernels for each in instructions_of(decode(without_padding(data)))]


@pytest.mark.parametrize(("device", "target"), [("skl", GEN9), ("bxt", GEN9_LP), ("bdw", GEN8)])
def test_ocloc_keeps_the_rules_but_for_one_known_region(device, target):
    code = compile_mixtures(device)
    assert len(code) > 3000
    for finding in check_code(code, target):
        assert finding.rule == "width1-hstride0", finding
        assert code[finding.instruction].sources[0].region == Region(4, 1, 4)
