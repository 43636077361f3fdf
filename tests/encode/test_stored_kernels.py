"""Our listings and zebins reopen as what was written."""

import io
import subprocess
from dataclasses import replace

import pytest
from elftools.elf.elffile import ELFFile

from backend.abi.interface import PayloadKind, Segment
from backend.base.errors import Error, UnsupportedError
from backend.encode.binaries import read_binary, read_raw
from backend.encode.encoder import encode
from backend.encode.zebin_writer import write_zebin
from backend.isa.executable import Executable
from backend.isa.listing import format_listing, parse_listing
from backend.isa.targets import GEN9
from tests.encode.kernels import FULL_LISTING, compiled_sample, full_kernel, with_interface
from tests.inputs import SAMPLES
from tests.tools import require_tool


def as_written(reopened, original):
    """Without the places that the writer gives to unused local arguments."""
    payload, count = reopened.interface.payload, len(original.interface.payload)
    assert all(field.kind is PayloadKind.LOCAL_OFFSET for field in payload[count:])
    return with_interface(reopened, payload=payload[:count])


def test_version_1_of_the_listing_is_written_as_it_is_read():
    kernel = full_kernel()
    assert format_listing(kernel) == FULL_LISTING
    assert [each.name for each in kernel.interface.parameters[:3]] == ["out", "no", "größe"]
    assert kernel.interface.required_group_size == (5, 2, 2)
    assert len(kernel.segments[Segment.CONSTANTS]) == 40


def test_assembly_without_a_header_is_bare_code():
    bare = parse_listing("// kernel name=k simd=8\n    nop\n", "k.asm", GEN9)
    assert bare.interface is None
    assert format_listing(bare) == "    nop\n"


def test_comments_may_come_before_the_header():
    assert parse_listing("// mine\n\n" + FULL_LISTING, "k.asm", GEN9) == full_kernel()


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("listing 1", "listing 5", 1, "has version '5', and this gbetui reads version 4"),
        ("simd=16", "simd=12", 2, "the SIMD width is 8, 16 or 32"),
        ("simd=16", "", 2, "kernel: simd is missing"),
        ("barrier=true", "barier=true", 2, "unknown key 'barier'"),
        ("barrier=true", "barrier=1", 2, "barrier is true or false"),
        ("memory=1500", "memory=70000", 2, "local memory is 70000"),
        ("name=every.thing", 'name="a\'b"', 2, "is no name for a kernel"),
        ("=5,2,2", "=5,2", 2, "group_size is three numbers"),
        ("name=out", "name=out name=in", 3, "name is given twice"),
        ("name=out", 'name="a\\nb"', 3, "control character"),
        ("dtype=float32", "dtype=object", 3, "the dtype of out is one of"),
        ("components=4 size=16", "components=4 size=4", 3, "does not fit its dtype"),
        ("kind=constant", "kind=pipe", 4, "kind is one of global, constant, local, value"),
        ("offset=12 size=12", "offset=4000 size=12", 13, "outside the register file"),
        ("offset=12 size=12", "offset 12", 13, "expected key=value"),
        ("size=8 parameter=0", "size=8 parameter=2", 14, "needs a global or constant parameter"),
        ("index=1 parameter=0", "index=0 parameter=0", 27, "given twice"),
        ("index=1 parameter=0", "index=1 parameter=99", 27, "needs a buffer"),
        ("offset=32 bytes", "offset=99999999999 bytes", 29, "end at offset 32"),
        ("bytes=a1a2", "bytes=a1a", 30, "two hexadecimal digits"),
        ("offset=32 target", "offset=33 target", 31, "lies outside that data"),
        ("whole\n\n", "whole\n// a remark\n", 32, "a blank line ends the header"),
        ("jmpi L0050", "jmpi L0051", 36, "not defined"),
        ("L0050:", "// gbetui listing 1", 38, "a listing holds one kernel"),
    ],
)
def test_a_bad_listing_is_refused_at_its_line(old, new, line, message):
    with pytest.raises(Error) as caught:
        parse_listing(FULL_LISTING.replace(old, new, 1), "k.asm", GEN9)
    assert message in caught.value.message
    assert caught.value.line == line


def test_a_zebin_reopens_whole():
    kernel = full_kernel()
    (reopened,) = read_binary(write_zebin([kernel]), "k.zebin")
    assert as_written(reopened.executable, kernel) == kernel
    assert (reopened.name, reopened.unrunnable) == ("every.thing", None)
    assert reopened.code == encode(kernel.code, GEN9).data
    assert write_zebin([reopened.executable]) == write_zebin([kernel])


@pytest.mark.parametrize("simd", [8, 16])
@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
def test_samples_reopen(path, simd):
    kernels = compiled_sample(path, simd)
    for kernel, binary in zip(kernels, read_binary(write_zebin(kernels), ""), strict=True):
        listed = parse_listing(format_listing(kernel), "k.asm", GEN9)
        assert listed.interface == as_written(binary.executable, kernel).interface
        assert (listed.interface, listed.segments) == (kernel.interface, kernel.segments)
        assert encode(listed.code, GEN9) == encode(kernel.code, GEN9)
        assert binary.code == encode(kernel.code, GEN9).data


def test_kernels_share_equal_data_and_keep_their_own():
    first = full_kernel()
    twin = with_interface(first, name="twin")
    other = replace(first, segments=first.segments | {Segment.CONSTANTS: b"\xee" * 40})
    kernels = read_binary(write_zebin([first, twin, with_interface(other, name="other")]), "")
    addends = [each.executable.code[0].sources[0].relocation.addend for each in kernels]
    constants = kernels[0].executable.segments[Segment.CONSTANTS]
    assert addends == [8, 8, 136]
    assert [constants[addend] for addend in addends] == [8, 8, 0xEE]


def test_outside_tools_take_our_zebin(tmp_path):
    data = write_zebin([full_kernel()])
    file = ELFFile(io.BytesIO(data))
    assert (
        file.get_section_by_name(".text.every.thing").data()
        == encode(full_kernel().code, GEN9).data
    )
    relocations = file.get_section_by_name(".rela.text.every.thing").iter_relocations()
    assert [(each["r_offset"], each["r_addend"]) for each in relocations] == [
        (8, 8),
        (28, 2),
        (44, 2),
    ]
    (tmp_path / "k.zebin").write_bytes(data)
    command = [require_tool("ocloc"), "validate", "-file", "k.zebin"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=60).returncode == 0


def test_the_writer_refuses_what_the_driver_would():
    kernel = full_kernel()
    for kernels, message in (
        ([kernel, kernel], "the same name"),
        ([Executable(kernel.code, target=GEN9)], "bare code"),
        ([replace(kernel, segments={}, pointers=())], "the kernel has no such data"),
        ([with_interface(kernel, parameters=())], "needs a global or constant parameter"),
        ([with_interface(kernel, scratch_memory=3 << 20)], "scratch memory is"),
    ):
        with pytest.raises(Error, match=message):
            write_zebin(kernels)


@pytest.mark.parametrize(
    ("old", "new", "error", "message"),
    [
        (b"signatures 2", b"signatures 7", UnsupportedError, "has version '7'"),
        (b"'1.8'", b"'2.0'", UnsupportedError, "has version '2.0'"),
        (b"\x7fELF\x02", b"\x7fELF\x01", UnsupportedError, "64-bit"),
        (b"\x01\x00\xcd\x00", b"\x01\x00\x3e\x00", Error, "not for an Intel GPU"),
        (b"IntelGT\0\x0c", b"IntelGT\0\x0d", UnsupportedError, "is for Gen10"),
        (b"IntelGT", b"Someone", Error, "which device"),
        (b".ze_info", b".ze_none", Error, "no .ze_info"),
        (b".text.every", b".text.other", Error, "there is no code"),
        (b"simd_size: 16", b"simd_size: xx", Error, "simd_size is not an integer"),
        (b"simd_size: 16", b"simd_size: [[", Error, "not valid YAML at its line"),
        (b"simd_size: 16", b"simd_size: *a", Error, "alias"),
        (b"kind=constant", b"kind=local   ", Error, "the signature does not fit"),
    ],
)
def test_a_bad_zebin_is_refused_with_the_cause(old, new, error, message):
    with pytest.raises(error, match=message) as caught:
        read_binary(write_zebin([full_kernel()]).replace(old, new), "k.zebin")
    assert caught.value.location.file == "k.zebin"


def test_every_truncation_is_refused():
    data = write_zebin([full_kernel()])
    for length in range(4, len(data)):
        with pytest.raises(Error, match="truncated or corrupt"):
            read_binary(data[:length], "k.zebin")


def test_raw_code_loses_its_padding():
    code = encode(full_kernel().code, GEN9).data
    raw = read_raw(code + bytes(120), "k.bin", GEN9)
    assert (raw.code, raw.executable.interface) == (code, None)
    with pytest.raises(Error, match="only zeros"):
        read_raw(bytes(64), "k.bin", GEN9)
    with pytest.raises(Error, match="ends inside the instruction"):
        read_raw(code[:-1], "k.bin", GEN9)
