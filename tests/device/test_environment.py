"""How the driver is told to run threads: without preemption within one, and in turns."""

from dataclasses import replace

import numpy as np
import pytest

import gbetui
from backend.abi.interface import SAFE_ENVIRONMENT
from backend.device.process import Driver
from backend.device.records import BufferArgument, Submission
from backend.encode.binaries import read_binary
from backend.encode.zebin_writer import write_zebin
from backend.isa.listing import format_listing, parse_listing
from backend.isa.targets import GEN9
from gbetui.run.device.devices import choose
from gbetui.run.options import HardwareSettings
from tests.device.capture import read_capture
from tests.encode.ocloc import TINY, ZEBIN, compiled

PREEMPTION, ARBITRATION = 0x2580, 0xE404
BETWEEN_GROUPS, WITHIN_THREADS = 0x60002, 0x60000
IN_TURNS, OLDEST_FIRST = 0x100, 0

DIVISION = "kernel void one(global double *x) { x[get_global_id(0)] /= x[9]; }"
NO_PROGRESS = ("-options", "-cl-std=CL2.0 -cl-no-subgroup-ifp")
ATOMIC = "kernel void one(global int *x) { atomic_inc(x); }"
A64 = "kernel void one(global ulong *x) { if (x[0]) *(global int *)x[0] = 1; }"


def registers(folder):
    (dispatch,) = read_capture(folder)
    return dispatch.register(PREEMPTION), dispatch.register(ARBITRATION)


def sent_by_gbetui(folder, name, content):
    (folder / name).write_bytes(content)
    gbetui.load(folder / name)["one"].run(8, 8, np.zeros(256, np.uint8), on="gpu")
    return registers(folder)


def sent_untouched(folder, binary):
    with Driver() as driver:
        device = choose(driver.devices(), HardwareSettings())
        launch = (8,), (8,), (0,), (BufferArgument(0),), (bytes(256),)
        driver.run(Submission(device, binary, "one", *launch), 60)
    return registers(folder)


def executable_of(binary):
    return read_binary(binary, "k")[0].executable


@pytest.mark.parametrize("source", [DIVISION, TINY])
def test_our_code_runs_as_oclocs_division_does(capturing, source):
    assert sent_untouched(capturing, compiled(DIVISION, *ZEBIN)) == (BETWEEN_GROUPS, IN_TURNS)
    assert sent_by_gbetui(capturing, "k.cl", source.encode()) == (BETWEEN_GROUPS, IN_TURNS)


@pytest.mark.parametrize("format", [ZEBIN, ()], ids=["zebin", "patch tokens"])
@pytest.mark.parametrize(
    ("source", "options", "wanted"),
    [
        (DIVISION, (), (BETWEEN_GROUPS, IN_TURNS)),
        (TINY, (), (WITHIN_THREADS, IN_TURNS)),
        (A64, NO_PROGRESS, (WITHIN_THREADS, OLDEST_FIRST)),
    ],
    ids=["division", "plain", "no flags"],
)
def test_intels_binary_is_sent_with_its_own_flags(capturing, format, source, options, wanted):
    binary = compiled(source, *format, *options)
    assert sent_untouched(capturing, binary) == wanted
    assert sent_by_gbetui(capturing, "k.bin", binary) == wanted


@pytest.mark.parametrize(("source", "options"), [(ATOMIC, ()), (TINY, ()), (A64, NO_PROGRESS)])
def test_intels_flags_survive_a_listing_and_a_zebin_of_ours(source, options):
    original = executable_of(compiled(source, *ZEBIN, *options))
    assert original.interface.environment != SAFE_ENVIRONMENT
    listing = format_listing(original)
    version = 2 if original.interface.has_uniform_groups else 3
    assert listing.startswith(f"// gbetui listing {version}\n")
    rewritten = executable_of(write_zebin([parse_listing(listing, "k.asm", GEN9)]))
    assert rewritten.interface.environment == original.interface.environment


def test_a_list_among_the_flags_survives():
    listing = gbetui.compile(TINY)["one"].listing("asm")
    line = "// environment work_group_walk_order_dimensions=1,0,2\n"
    edited = parse_listing(listing.replace("// parameter", line + "// parameter"), "k.asm", GEN9)
    binary = write_zebin([edited])
    assert b"work_group_walk_order_dimensions: [1, 0, 2]\n" in binary
    assert executable_of(binary).interface.environment == edited.interface.environment


@pytest.mark.parametrize("pair", ['a="b\\nsimd_size: 8"', "simd_size=8"])
def test_a_listing_cannot_put_other_text_among_the_flags(pair):
    listing = gbetui.compile(TINY)["one"].listing("asm")
    with pytest.raises(gbetui.Error) as raised:
        parse_listing(
            listing.replace("// parameter", f"// environment {pair}\n// parameter"), "k", GEN9
        )
    assert raised.value.line == 3


def test_our_files_that_state_no_flags_get_the_safe_ones(capturing):
    program = gbetui.compile(DIVISION)
    executable = executable_of(program.binary)
    silent = replace(executable, interface=replace(executable.interface, environment=()))
    binary = write_zebin([silent])
    assert b"preemption" not in binary
    assert sent_by_gbetui(capturing, "k.zebin", binary) == (BETWEEN_GROUPS, IN_TURNS)
    listing = program["one"].listing("asm")
    assert listing.startswith("// gbetui listing 1\n") and "preemption" not in listing
    assert sent_by_gbetui(capturing, "k.asm", listing.encode()) == (BETWEEN_GROUPS, IN_TURNS)
