"""Every target's binaries name their target, and carry all that its payload needs."""

import random
import shlex
import subprocess
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import gbetui
from backend.abi.interface import PayloadKind
from backend.base.errors import Error, Location
from backend.encode.binaries import read_binary, read_container
from backend.encode.containers import devices, elf
from backend.isa.listing import format_listing, parse_listing
from backend.isa.targets import GEN8, GEN9, GEN11, TARGETS, XE2, XE_HPG, XE_LP, XE_LPG
from gbetui.document.opening import open_data
from gbetui.document.settings import Settings
from tests.encode.ocloc import ZEBIN, compiled
from tests.encode.test_properties import mutated_bytes, with_section
from tests.tools import require_tool

SOURCE = """
constant int squares[4] = {0, 1, 4, 9};
global int start[3] = {100, 200, 300};
global int counts[300];

kernel void k(global int *out, local int *tile, short bias)
{
    int i = get_global_id(0), l = get_local_id(0), seen[600];
    for (int n = 0; n < out[i]; n++)
        seen[n] = 2 * n;
    tile[l] = seen[out[i] - 1 - l] + squares[i & 3];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = tile[l ^ 1] + start[i % 3]++ * (i < 3) + counts[i]++ + bias;
}
"""
LANGUAGE = "-cl-std=CL2.0"
SMALL = "kernel void k(global int *out) { out[get_global_id(0)] = 7; }"
OLD_ARCHIVE = "icllp,bxt,kbl,tgllp,acm-g10,acm-g11,pvc"

# A target, a format, and whether the newer ocloc writes it.
BUILDS = [
    *((target, format, False) for target in (GEN8, GEN11, XE_LP, XE_HPG) for format in (ZEBIN, ())),
    *((target, ZEBIN, True) for target in (XE_LP, XE_HPG, XE_LPG, XE2)),
]


def build_name(build):
    target, format, newer = build
    return f"{target.name} {'zebin' if format else 'patch tokens'}{' newer' if newer else ''}"


def binary_of(build, source=SOURCE, options=LANGUAGE):
    target, format, newer = build
    return compiled(source, *format, "-options", options, target=target, newer=newer)


def saved(tmp_path, data, name="k.bin"):
    (tmp_path / name).write_bytes(data)
    return tmp_path / name


def check_results(kernel):
    out = np.full(4, 500, np.int32)
    assert kernel.run(4, 4, out, gbetui.Local(16), -5).findings == []
    tile = [2 * (499 - i) + i * i for i in range(4)]
    assert out.tolist() == [tile[i ^ 1] + 100 * (i + 1) * (i < 3) - 5 for i in range(4)]


@pytest.mark.parametrize("build", BUILDS, ids=build_name)
def test_a_binary_and_its_listing_name_their_target_and_run(build, tmp_path):
    kernel = gbetui.load(saved(tmp_path, binary_of(build)))["k"]
    listed = gbetui.compile(kernel.listing("asm"), name="k.asm")["k"]
    assert kernel.target == listed.target == build[0].name
    assert listed.listing("asm") == kernel.listing("asm")
    check_results(kernel)
    check_results(listed)


@pytest.mark.parametrize("format", [ZEBIN, ()], ids=["zebin", "patch tokens"])
def test_the_prologues_facts_are_read(format):
    (kernel,) = read_binary(binary_of((XE_HPG, format, False)), "")
    interface = kernel.executable.interface
    assert (interface.inline_data, interface.skip_offset, interface.local_id_count) == (32, 192, 3)


def test_bindless_arguments_and_fewer_ids_are_read():
    (kernel,) = read_binary(binary_of((XE_LPG, ZEBIN, True)), "")
    assert PayloadKind.BINDLESS_SURFACE in {f.kind for f in kernel.executable.interface.payload}
    (kernel,) = read_binary(binary_of((XE2, ZEBIN, True)), "")
    interface = kernel.executable.interface
    assert (interface.local_id_count, interface.walk_order) == (1, (0, 1, 2))


@pytest.mark.parametrize(
    "build", [(XE_HPG, ZEBIN, False), (XE_HPG, (), False), (XE2, ZEBIN, True)], ids=build_name
)
def test_a_kernel_can_have_256_registers(build, tmp_path):
    data = binary_of(build, options=f"{LANGUAGE} -cl-intel-256-GRF-per-thread")
    (kernel,) = read_binary(data, "")
    assert (kernel.target.usual, kernel.target.grf_count) == (build[0], 256)
    assert parse_listing(format_listing(kernel.executable), "", GEN9).target is kernel.target
    opened = gbetui.load(saved(tmp_path, data), target=build[0].name)["k"]
    assert opened.findings == []
    check_results(opened)


def with_info(old, new):
    file = elf.read_elf(binary_of((XE_HPG, ZEBIN, False), SMALL), Location(""))
    text = file.find(".ze_info").data.decode().rstrip("\0")
    assert old in text
    (kernel,) = read_binary(with_section(file, ".ze_info", text.replace(old, new, 1)), "k.bin")
    return kernel


ENVIRONMENT = "    execution_env:\n"
ARGUMENTS = "    payload_arguments:\n"


def test_unknown_keys_are_skipped():
    later = "      ratio: 1.5\n      modes: [a, b]\n      limits:\n        - low: 1\n"
    kernel = with_info(ENVIRONMENT, f"    later_section:\n      a: 1\n{ENVIRONMENT}{later}")
    assert kernel == with_info(ENVIRONMENT, ENVIRONMENT)
    assert kernel.unrunnable is None


@pytest.mark.parametrize(
    ("old", "added", "reason"),
    [
        (ARGUMENTS, "      - {arg_type: sync_buffer, offset: 64, size: 8}\n", "'sync_buffer'"),
        ("  - name:            k\n", "    user_attributes: {invalid_kernel: fp64}\n", "'fp64'"),
        (
            "  - name:            k\n",
            "    per_thread_memory_buffers: [{type: scratch, size: 64, slot: 1}]\n",
            "a second scratch space",
        ),
    ],
)
def test_what_needs_more_than_we_supply_opens_but_does_not_run(old, added, reason):
    assert reason in with_info(old, old + added).unrunnable


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("grf_count:       128", "grf_count: 192", "has 128 or 256 registers, not 192"),
        ("data_load: 192", "data_load: 200", "the skip offset is a multiple of 64, not 200"),
        ("simd_size:       32", "simd_size: 1", "an explicit-SIMD kernel"),
    ],
)
def test_an_impossible_environment_is_refused(old, new, message):
    with pytest.raises(Error, match=message):
        with_info(old, new)


def test_a_function_that_needs_the_implicit_arguments_is_refused(tmp_path):
    source = """
        __attribute__((noinline)) int more(int x) { return x + AMOUNT; }
        kernel void k(global int *out) { *out = more(*out); }
    """

    def result_with(amount):
        data = binary_of((XE2, ZEBIN, True), source, f"-cl-opt-disable -DAMOUNT={amount}")
        out = np.array([5], np.int32)
        gbetui.load(saved(tmp_path, data))["k"].run(1, 1, out)
        return out[0]

    assert result_with("3") == 8
    with pytest.raises(Error, match="implicit arguments"):
        result_with("get_global_size(0)")


def test_an_archive_names_its_choice_and_the_others(command, tmp_path):
    path = saved(tmp_path, compiled(SMALL, device=OLD_ARCHIVE))
    ended = command("check", path)
    assert (
        "code for gen9 (Kaby Lake). It also holds gen11 (Ice Lake), gen9lp (Broxton)" in ended.err
    )
    assert "checked for gen9, no findings" in ended.err
    for device, name in (("tgllp", "xe-lp"), ("xe-hpg", "xe-hpg"), ("glk", "gen9lp")):
        program = gbetui.load(path, target=device)
        assert (program["k"].target, program.warnings) == (name, "")
    with pytest.raises(Error, match=r"is for gen11 \(Ice Lake\), .*Ponte Vecchio.*not for xe2"):
        gbetui.load(path, target="bmg")


def test_a_devices_name_picks_among_members_of_one_target():
    data = compiled(SMALL, device="lnl,bmg,mtl,ptl", target=XE2)
    for device in ("lnl", "bmg", "mtl"):
        (alone,) = read_binary(compiled(SMALL, device=device, target=XE2), "")
        assert read_container(data, "", device).kernels == [alone]
    assert "Panther Lake" in read_container(data, "").note


def test_each_name_of_a_device_belongs_to_its_target():
    parts = [devices.identify(product=number) for number in range(1, 1400)]
    parts += [devices.by_version(major, minor) for major in range(31) for minor in range(80)]
    named = {(name, part.target) for part in filter(None, parts) for name in part.devices.split()}
    assert len(named) > 40
    assert named <= {(name, target) for target in TARGETS.values() for name in target.aliases}


def test_a_target_that_contradicts_the_file_is_an_error(command, tmp_path):
    path = saved(tmp_path, binary_of((XE_LP, ZEBIN, False), SMALL))
    Path("k.asm").write_text(command("dump", path, "--stage", "asm").out)
    assert (
        "is for xe-lp (Tiger Lake), and not for gen9" in command("check", path, "--target=skl").err
    )
    assert (
        "k.asm:2: error: this listing is for xe-lp" in command("run", "k.asm", "--target=dg2").err
    )
    for file in (path, "k.asm"):
        assert command("check", file, "--target", "adl-p").status == 0
        assert command("build", file, "-o", "out").status == 0
        assert gbetui.load("out")["k"].target == "xe-lp"


def test_a_sibling_checks_code_and_leaves_its_bits_alone(command, tmp_path):
    data = compiled(SMALL, *ZEBIN)
    path = saved(tmp_path, data)
    assert "src-dst-span-mismatch" in command("check", path, "--target", "gen7.5").out
    unit = open_data("k.bin", data, Settings(target="gen7.5")).unit(None)
    assert (unit.target.name, unit.words_target) == ("gen7.5", GEN9)


def test_the_advice_for_a_target_that_we_cannot_compile_for_works(command):
    require_tool("ocloc")
    Path("my k.cl").write_text(SMALL.replace("7", "N"))
    ended = command("run", "my k.cl", "--target", "bxt", "-DN=3 + 4")
    assert ended.status == 2
    assert "cannot compile for gen9lp" in ended.err
    subprocess.run(shlex.split(ended.err.splitlines()[-1]), check=True, capture_output=True)
    kernel = gbetui.load("my k.out")["k"]
    assert kernel.target == "gen9lp" and " 7:" in kernel.listing()


MUTATED = {
    "zebin": lambda: binary_of((XE_HPG, ZEBIN, False), SMALL),
    "patch tokens": lambda: b"CTNI" + binary_of((XE_HPG, (), False), SMALL).partition(b"CTNI")[2],
    "archive": lambda: compiled(SMALL, device="icllp,tgllp"),
    "newer zebin": lambda: binary_of((XE2, ZEBIN, True)),
}


@pytest.mark.parametrize("name", MUTATED)
def test_a_mutated_binary_opens_whole_or_is_refused(name):
    data = MUTATED[name]()
    generator = random.Random(name)
    opened = 0
    for _ in range(200):
        with suppress(Error):
            kernels = read_binary(mutated_bytes(generator, data), "")
            opened += 1
            for kernel in kernels if opened < 40 else ():
                check_listing(kernel.executable)
    assert 10 < opened < 200


def check_listing(executable):
    try:
        reopened = parse_listing(format_listing(executable), "", GEN9)
    except Error as error:
        pytest.fail(str(error))
    assert (reopened.target, reopened.interface) == (executable.target, executable.interface)
