"""ocloc's image kernels in the simulator, against the specification."""

import subprocess

import pytest

from backend.encode.binaries import read_binary
from backend.encode.zebin_writer import write_zebin
from backend.isa.describe import describe_send
from backend.isa.instruction import instructions_of
from backend.isa.listing import format_listing, parse_listing
from backend.isa.targets import GEN8, GEN9, XE2, XE_HPG, XE_LPG
from tests.images.kernels import BLOCKS, MIXED, check_blocks, check_mixed
from tests.images.runners import broken_rules, kernels_of
from tests.tools import require_tool

TARGETS = pytest.mark.parametrize(
    "target", [GEN8, GEN9, XE_HPG, XE_LPG, XE2], ids=lambda target: target.name
)


@TARGETS
def test_reads_writes_and_queries(target):
    executable = kernels_of(MIXED, "ocloc", target)["mixed"].executable
    check_mixed(executable)
    assert not broken_rules(executable)
    sends = (describe_send(each) or "" for each in instructions_of(executable.code))
    assert not [each for each in sends if "not modelled" in each]


@TARGETS
def test_media_blocks(target):
    check_blocks(kernels_of(BLOCKS, "ocloc", target))


@pytest.mark.parametrize("target", [GEN9, XE_LPG], ids=lambda target: target.name)
def test_a_listing_keeps_images_and_samplers(target):
    executable = kernels_of(MIXED, "ocloc", target)["mixed"].executable
    listed = parse_listing(format_listing(executable), "k.asm", target)
    assert listed.interface == executable.interface
    check_mixed(listed)


def test_our_zebin_keeps_images_and_samplers():
    executable = kernels_of(MIXED, "ocloc", GEN9)["mixed"].executable
    (stored,) = read_binary(write_zebin([executable]), "k.zebin")
    assert stored.executable.interface.samplers == executable.interface.samplers
    check_mixed(stored.executable)


def test_patch_tokens(tmp_path):
    (tmp_path / "k.cl").write_text(MIXED)
    command = [require_tool("ocloc"), "compile", "-q", "-file", "k.cl", "-device", "skl"]
    command += ["-options", "-cl-std=CL3.0", "-output", "k.out", "-output_no_suffix"]
    subprocess.run(command, cwd=tmp_path, check=True)
    (kernel,) = read_binary((tmp_path / "k.out").read_bytes(), "k.out")
    assert kernel.unrunnable is None
    check_mixed(kernel.executable)
