"""The documented Python names."""

import numpy as np
import pytest

import gbetui
from tests.encode.ocloc import ZEBIN, compiled
from tests.inputs import (
    COUNT,
    ENDLESS,
    ILLEGAL_ASSEMBLY,
    LEGAL_ASSEMBLY,
    RECURSION,
    SCALE,
    SYNTAX_ERROR,
    TWO_KERNELS,
    saved,
)

REVERSE = """
kernel void reverse(global int *data, local int *tile, global int *unused) {
    size_t i = get_global_id(0) - get_global_offset(0), n = get_local_size(0);
    tile[get_local_id(0)] = data[i] + get_global_offset(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    data[i] = tile[n - 1 - get_local_id(0)];
}"""


def scaled(kernel, **options):
    x, y = np.arange(50, dtype=np.float32), np.ones(50, np.float32)
    result = kernel.run(50, None, 2, x, y, **options)
    assert np.array_equal(y, 2 * (x + 1) + 1)
    return result


def test_a_session_ends_like_a_run():
    out = np.zeros(32, np.int32)
    kernel = gbetui.compile(COUNT)["count"]
    session = kernel.debug(32, 16, out)
    assert isinstance(session, gbetui.Session) and not out.any()
    session.resume()
    assert out.tolist() == [3 * n + 1 for n in range(32)]
    result = kernel.run(32, 16, out, check=True, profile=True)
    assert (result.findings, result.profile.counts.sum()) == ([], session.executed)


@pytest.mark.parametrize("simd", [8, 16])
@pytest.mark.parametrize("stage", ["binary", "select"])
def test_a_kernel_runs_from_its_bytes_and_before_allocation(simd, stage):
    kernel = gbetui.compile(SCALE, simd=simd)["scale"]
    result = scaled(kernel, stage=stage)
    assert kernel.simd == simd
    assert (result.simulated, result.undefined, result.ending) == (True, False, "finished")
    assert (result.findings, result.output, kernel.findings) == ([], "", [])
    assert result.instructions > 50 // simd


def test_a64_addressing_gives_the_same_result_by_other_messages():
    kernel = gbetui.compile(SCALE, addressing="a64")["scale"]
    scaled(kernel)
    assert "A64" in kernel.listing("regs")
    assert "A64" not in gbetui.compile(SCALE)["scale"].listing("regs")


def test_a_program_lists_its_kernels_and_their_parameters(tmp_path):
    program = gbetui.load(saved(tmp_path, "k.cl", TWO_KERNELS))
    assert [*program.kernels] == [*program] == ["scale", "count"]
    described = [(p.name, p.kind, p.type_name, p.dtype) for p in program["scale"].parameters]
    assert described == [
        ("a", "value", "float", "float32"),
        ("x", "global", "float*", "float32"),
        ("y", "global", "float*", "float32"),
    ]


def test_local_memory_a_null_pointer_and_an_offset():
    data = np.arange(24, dtype=np.int32)
    kernel = gbetui.compile(REVERSE)["reverse"]
    kernel.run((24,), (12,), data, gbetui.Local(48), None, global_offset=(100,))
    assert data.tolist() == [*range(111, 99, -1), *range(123, 111, -1)]


def test_the_binary_and_the_listing_reload(tmp_path):
    program = gbetui.compile(TWO_KERNELS)
    kernel = program["scale"]
    for name, content in (("k.zebin", program.binary), ("k.asm", kernel.listing("asm"))):
        reloaded = gbetui.load(saved(tmp_path, name, content))["scale"]
        assert (reloaded.code, reloaded.parameters) == (kernel.code, kernel.parameters)
        scaled(reloaded)


def test_a_zebin_of_intels_compiler_runs(tmp_path):
    scaled(gbetui.load(saved(tmp_path, "k.zebin", compiled(SCALE, *ZEBIN)))["scale"])


def test_options_come_as_text_or_as_words():
    for options in ("-D 'VALUE=3 + 4'", ["-D", "VALUE=3 + 4"]):
        out = np.zeros(1, np.int32)
        source = "kernel void k(global int *p) { *p = VALUE; }"
        gbetui.compile(source, options)["k"].run(1, 1, out)
        assert out[0] == 7


def test_assembly_has_findings_and_runs_on_registers():
    (illegal,) = gbetui.compile(ILLEGAL_ASSEMBLY, name="k.asm").kernels.values()
    assert [(each.rule, each.line) for each in illegal.findings] == [
        ("dst-stride-exec-type", 3),
        ("width-le-exec-size", 5),
    ]
    assert illegal.run().undefined
    legal = gbetui.compile(LEGAL_ASSEMBLY, name="k.asm")["k"]
    result = legal.run(registers={"r4:d": range(8), "r5": np.full(8, 10, np.int32)})
    assert result.registers[2].view(np.int32).tolist() == [*range(10, 18)]


def test_a_write_out_of_bounds_is_dropped_and_reported():
    memory = np.zeros(16, np.int32)
    (finding,) = gbetui.compile(COUNT)["count"].run(16, None, memory[:10]).findings
    assert (finding.rule, finding.line) == ("out-of-bounds", 3)
    assert memory.tolist() == [*range(1, 30, 3), *[0] * 6]


def test_the_step_limit_ends_an_endless_loop():
    result = gbetui.compile(ENDLESS)["spin"].run(1, 1, np.zeros(2, np.int32), step_limit=1000)
    assert result.ending == "step limit"


def test_one_bad_kernel_spares_the_others():
    program = gbetui.compile(RECURSION + SCALE)
    assert ([*program], [*program.errors]) == (["scale"], ["deep"])
    scaled(program["scale"])
    for use in (lambda: program["deep"], lambda: program.binary):
        with pytest.raises(gbetui.Error, match="recurs"):
            use()


def test_an_error_has_its_line():
    with pytest.raises(gbetui.Error, match="undeclared identifier") as caught:
        gbetui.compile(SYNTAX_ERROR)
    assert caught.value.line == 3


X = np.zeros(8, np.float32)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda p: gbetui.load("no such file.cl"), "cannot read the file"),
        (lambda p: gbetui.compile(SCALE, simd=4), "8, 16 or 32"),
        (lambda p: gbetui.compile(SCALE, "-D 'X"), "build options"),
        (lambda p: gbetui.compile(SCALE.encode()), "must be a str"),
        (lambda p: gbetui.compile(SCALE, fault="scalar"), "unknown fault"),
        (lambda p: p["other"], "no kernel is named 'other'"),
        (lambda p: p["scale"].listing("spirv"), "unknown stage"),
        (lambda p: p["scale"].run(8, None, 1.0, X), "takes 3 arguments, but got 2"),
        (lambda p: p["scale"].run(8, None, 1.0, X, 2.0), "argument y .* takes a numpy array"),
        (lambda p: p["scale"].run(None, None, 1.0, X, X), "global size"),
        (lambda p: p["scale"].run(8, None, 1.0, X, X, stage="gbe"), "'binary' and 'select'"),
        (lambda p: p["scale"].run(8, None, 1.0, X, X, on="cpu"), "not on 'cpu'"),
        (lambda p: p["scale"].run(8, None, 1.0, X, X, force=True), "need on='gpu'"),
        (lambda p: p["scale"].run(8, None, 1.0, X, X, ignore="races"), "no check called 'races'"),
    ],
)
def test_misuse_raises_our_error(misuse, message):
    with pytest.raises(gbetui.Error, match=message):
        misuse(gbetui.compile(SCALE))
