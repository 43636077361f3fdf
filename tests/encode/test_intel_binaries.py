"""What ocloc writes opens with all that it takes to run it, or is refused by name."""

from collections import Counter

import numpy as np
import pytest

from backend.abi.interface import DataPointer, Relocation, Segment
from backend.abi.launch import Local
from backend.abi.signature import ParameterKind
from backend.base.errors import Error, UnsupportedError
from backend.encode.binaries import is_container, read_binary
from backend.encode.zebin_writer import write_zebin
from backend.isa.listing import format_listing, parse_listing
from backend.isa.targets import GEN9
from tests.encode.ocloc import PLAIN, TINY, WITH_DATA, WITH_GLOBALS, ZEBIN, compiled
from tests.encode.roundtrip_suite import check_kernel, check_program
from tests.piglit.corpus import required_programs
from tests.sim.harness import run_cleanly

FORMATS = pytest.mark.parametrize("format", [ZEBIN, ()], ids=["zebin", "patch tokens"])


def kernels_of(source, *options, **device):
    data = compiled(source, *options, **device)
    assert is_container(data)
    return {kernel.name: kernel for kernel in read_binary(data, "k.bin")}


def reopenings(executable):
    yield executable
    yield parse_listing(format_listing(executable), "k.asm", GEN9)
    yield read_binary(write_zebin([executable]), "k.zebin")[0].executable


@FORMATS
def test_the_signature_is_read(format):
    kernels = kernels_of(PLAIN, *format)
    assert list(kernels) == ["mix", "recall"]
    interface = kernels["mix"].executable.interface
    assert [
        (each.name, each.kind, each.type_name, each.dtype, each.size, each.read_only)
        for each in interface.parameters
    ] == [
        ("out", ParameterKind.GLOBAL, "float4*", "float32", 16, False),
        ("in", ParameterKind.GLOBAL, "int*", "int32", 4, True),
        ("table", ParameterKind.CONSTANT, "short*", "int16", 2, True),
        ("tile", ParameterKind.LOCAL, "double*", "float64", 8, False),
        ("summary", ParameterKind.VALUE, "Summary", None, 32, False),
        ("shift", ParameterKind.VALUE, "uchar", "uint8", 1, False),
        ("bias", ParameterKind.VALUE, "float3", "float32", 16, False),
        ("idle", ParameterKind.VALUE, "int", "int32", 4, False),
    ]
    assert interface.has_barrier
    assert interface.local_memory >= 40
    recall = kernels["recall"].executable.interface
    assert recall.required_group_size == (8, 2, 1)
    assert recall.scratch_memory + recall.private_memory * recall.simd >= 2400 * recall.simd


@FORMATS
def test_the_payload_is_read_and_survives_our_formats(format):
    kernel = kernels_of(PLAIN, *format)["mix"]
    assert kernel.unrunnable is None
    summary = np.array([0, 0, 0, 0x42C80000, 0, 0, 1000, 0], np.uint32).tobytes()
    bias = np.array([0, 0.5, 0, 0], np.float32).tobytes()
    numbers, table = np.arange(8, dtype=np.int32), np.arange(10, 18, dtype=np.int16)
    for executable in reopenings(kernel.executable):
        out = np.zeros((8, 4), np.float32)
        run_cleanly(executable, (8,), (4,), out, numbers, table, Local(32), summary, 3, bias, 0)
        by_group = np.array([(1 << 3) + 12, (5 << 3) + 16]) + 100 + 1000 + 0.5 + 2 + 1
        assert out.ravel().tolist() == by_group.repeat(16).tolist()


@FORMATS
def test_private_memory_is_read_and_survives_our_formats(format):
    for executable in reopenings(kernels_of(PLAIN, *format)["recall"].executable):
        values = np.array([600, 500, *[0] * 8], np.int32)
        run_cleanly(executable, (8, 2), (8, 2), values)
        assert values[2:].tolist() == list(range(250_000, 250_008))


def test_constants_pointers_and_printf_are_read_and_survive_our_formats():
    executable = kernels_of(WITH_DATA, *ZEBIN)["report"].executable
    assert executable.pointers == (
        DataPointer(Segment.CONSTANTS, 16, Relocation(Segment.CONSTANTS, 4)),
        DataPointer(Segment.CONSTANTS, 24, Relocation(Segment.CONSTANTS, 12)),
    )
    for reopened in reopenings(executable):
        out = np.array([1, 0], np.int32)
        assert run_cleanly(reopened, (1,), (1,), out).output == "9 found\n"


@FORMATS
def test_program_data_is_read(format):
    executable = kernels_of(WITH_GLOBALS, *format, "-options", "-cl-std=CL2.0")["count"].executable
    for reopened in (executable, parse_listing(format_listing(executable), "k.asm", GEN9)):
        out = np.array([1, 0], np.int32)
        run_cleanly(reopened, (1,), (1,), out)
        assert out[1] == 509
    if not format:
        with pytest.raises(Error, match="the address of program data"):
            write_zebin([executable])


@pytest.mark.parametrize(
    ("source", "options", "device", "reason"),
    [
        (WITH_DATA, (), "skl", "ocloc --format zebin"),
        (TINY, ZEBIN, "bxt", "Broxton"),
    ],
    ids=["printf in patch tokens", "broxton"],
)
def test_what_cannot_run_still_opens(source, options, device, reason):
    (kernel,) = kernels_of(source, *options, device=device).values()
    assert reason in kernel.unrunnable
    assert list(check_kernel(kernel, Counter())) == []


@FORMATS
def test_other_generations_are_refused_by_name(format):
    with pytest.raises(UnsupportedError, match=r"k.bin: this binary is for .*Xe-HPC"):
        kernels_of(TINY, *format, device="pvc")


def test_an_archive_gives_its_gen9_member():
    assert kernels_of(TINY, device="bdw,kbl")["one"].code == kernels_of(TINY)["one"].code


@FORMATS
def test_a_truncated_file_is_refused(format):
    data = compiled(TINY, *format)
    for length in range(4, len(data) - 8, 7):  # the last few bytes may be padding
        with pytest.raises(Error, match="truncated or corrupt"):
            read_binary(data[:length], "k.bin")


def test_a_sample_of_piglit_makes_the_round_trip():
    programs = required_programs()
    named = [each for each in programs if each.path.name in ("calls.cl", "for-loop.cl")]
    reports = [check_program(program) for program in [*named, *programs[::45]]]
    assert [failure for report in reports for failure in report.failures] == []
    assert sum(report.counts["instructions"] for report in reports) > 2000
