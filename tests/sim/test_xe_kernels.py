"""Kernels of our own, as Intel's compiler builds them for each target from Xe on."""

import numpy as np
import pytest

import gbetui
from backend.abi.launch import Local
from backend.isa.instruction import instructions_of
from backend.isa.opcodes import Opcode
from backend.isa.targets import XE2, XE_HPG, XE_LP, XE_LPG
from backend.sim.control import CHECK_KINDS
from gbetui.run.inference.usage import Usage
from tests.device.drivers import install_only
from tests.encode.ocloc import ZEBIN, compiled, intel_executable
from tests.piglit.compilers import compile_with_ocloc
from tests.piglit.corpus import required_programs
from tests.piglit.running import problems_of
from tests.sim import test_intel_code as on_gen9
from tests.sim.harness import launch
from tests.sim.test_stack_calls import CASES

SOURCE = (
    on_gen9.SOURCE[: on_gen9.SOURCE.index("kernel void exact")]
    + """
kernel void talk(global int *x)
{
    int i = get_global_id(0);
    printf("%d: %5.2f %s %lu\\n", i, x[i] / 4.0f, "so", 1ul << 63);
}

kernel void mirror(global int *x, local int *tile, int synchronises)
{
    int i = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0)
          + get_local_id(0);
    tile[i] = x[i];
    if (synchronises) barrier(CLK_LOCAL_MEM_FENCE);
    x[i] = tile[get_local_size(0) * get_local_size(1) * get_local_size(2) - 1 - i];
}

kernel void unset(global int *x)
{
    local int tile[64];
    if (get_local_id(0) != 5) tile[get_local_id(0)] = x[1];
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    x[get_local_id(0)] = tile[get_local_id(0) ^ 1];
}

__attribute__((intel_reqd_sub_group_size(16)))
kernel void share(global uint *x, global uint *y, global char4 *a, global char4 *b)
{
    int i = get_global_id(0);
    uint v = intel_sub_group_block_read(x + i - get_sub_group_local_id());
    v = sub_group_reduce_add(v) + intel_sub_group_shuffle(v, 15 - get_sub_group_local_id());
    char4 p = a[i], q = b[i];
    v += p.x * q.x + p.y * q.y + p.z * q.z + p.w * q.w;
    intel_sub_group_block_write(y + i - get_sub_group_local_id(), v);
}

kernel void divide(global int *x, global int *y)
{
    int i = get_global_id(0), a = x[i], b = y[i];
    x[i] = a / b;
    y[i] = (uint)~a % (uint)b;
}

kernel void scale(global float *out, const global float *in, int width, int height, int stride)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height) out[y * width + x] = 2 * in[y * stride + x];
}
"""
)

MATRICES = """
#define KERNEL(NAME, TYPE, BUILTIN) \\
    __attribute__((overloadable)) TYPE##8 intel_sub_group_##BUILTIN(ROW, int8, TYPE##8); \\
    __attribute__((intel_reqd_sub_group_size(LANES))) \\
    kernel void NAME(global TYPE##8 *c, global ROW *a, global int8 *b) { \\
        int i = get_global_id(0); \\
        c[i] = intel_sub_group_##BUILTIN(a[i], b[i], c[i]); }
KERNEL(bytes, int, i8_i8_matrix_mad_k32)
KERNEL(nibbles, int, i4_i4_matrix_mad_k64)
KERNEL(halves, float, f16_f16_matrix_mad_k16)
KERNEL(bfloats, float, bf16_bf16_matrix_mad_k16)
"""

PIGLIT = """
    atomic_cmpxchg-local.cl atomic_xchg-global-return.cl switch-case.cl program-scope-arrays.cl
    v3i32-stack-array.cl gegl-gamma-2-2-to-linear.cl builtin-long-mul_hi-1.0.generated.cl
    builtin-int-rotate-1.0.generated.cl
""".split()  # noqa: SIM905


@pytest.fixture(params=[XE_LP, XE_HPG, XE_LPG, XE2], ids=lambda target: target.name)
def target(request):
    return request.param


def checked(name, target, *arguments, source=SOURCE, options=()):
    executable = intel_executable(source, name, *options, target=target)
    return launch(executable, *arguments, checks=CHECK_KINDS)


def opened(target, name, tmp_path):
    path = tmp_path / "k.zebin"
    path.write_bytes(compiled(SOURCE, *ZEBIN, target=target))
    return gbetui.load(path).kernels[name]


def test_piglits_values(target):
    programs = [each for each in required_programs() if each.path.name in PIGLIT]
    assert len(programs) == len(PIGLIT)
    for program in programs:
        assert problems_of(program, lambda each: compile_with_ocloc(each, target)) == []


def test_gotos(target):
    x = np.arange(200, dtype=np.int32)
    assert checked("nest", target, 48, 24, x).findings == ()
    assert x[:48].tolist() == [*map(on_gen9.nested, range(48))]
    x = np.arange(100, dtype=np.int32)
    assert checked("tangle", target, 100, 50, x).findings == ()
    assert x.tolist() == [*map(on_gen9.tangled, range(100))]


def test_spills_in_a_divergent_loop(target):
    x = np.random.default_rng(1).integers(0, 2**32, (40, 160), np.uint32)
    expected = x.tolist()
    for item, v in enumerate(expected):
        for i in [*range(160)] * (2 + item % 3):
            v[i] = (v[i] * 3 + v[(i + 1) % 160]) % 2**32
    assert checked("spill", target, 40, 20, x, 2).findings == ()
    assert x.tolist() == expected


def test_each_thread_of_the_largest_group_has_its_own_private_memory(target):
    size = target.max_work_group_size
    x = np.array([9, 8] + [0] * size, np.int32)
    outcome = launch(intel_executable(SOURCE, "hoard", target=target), size, size, x)
    assert (x[2:].tolist(), outcome.findings) == ([8 * n for n in range(size)], ())


def test_printf(target):
    outcome = checked("talk", target, 2, 2, np.array([1, -6], np.int32))
    assert outcome.output == "0:  0.25 so 9223372036854775808\n1: -1.50 so 9223372036854775808\n"
    assert outcome.findings == ()


@pytest.mark.parametrize("name", ["mutually recursive", "private array and constants"])
def test_stack_calls(name, target):
    functions, model = CASES[name]
    source = functions + "kernel void k(global int *o) { int i = get_global_id(0); o[i] = f(i); }"
    out = np.zeros(48, np.int32)
    executable = intel_executable(source, "k", "-options", "-cl-opt-disable", target=target)
    assert launch(executable, 48, 24, out).findings == ()
    assert out.tolist() == [*map(model, range(48))]


@pytest.mark.parametrize("size", [(8, 4, 3), (5, 4, 4), (5, 3, 7)])
def test_a_barrier_orders_local_memory_in_any_group(size, target):
    x = np.arange(np.prod(size), dtype=np.int32)
    assert checked("mirror", target, size, size, x, Local(x.nbytes), 1).findings == ()
    assert x.tolist() == [*range(x.size)][::-1]
    findings = checked("mirror", target, size, size, x, Local(x.nbytes), 0).findings
    assert {each.rule for each in findings} == {"data-race"}


def test_findings_name_the_buffer(target):
    (finding,) = checked("overrun", target, 32, 32, np.zeros(8, np.int32)).findings
    assert (finding.message, finding.count) == ("write to o[8], 8 elements, work-item 7", 25)
    (finding,) = checked("unset", target, 64, 64, np.zeros(64, np.int32)).findings
    assert "x[4] depends on byte 20 of local memory, which is not set" in finding.message


def test_sub_groups_and_dot_products(target):
    generator = np.random.default_rng(4)
    x = generator.integers(0, 1000, (3, 16), np.uint32)
    a, b = generator.integers(-128, 128, (2, 3, 16, 4), np.int8)
    wanted = x.sum(axis=1, keepdims=True).astype(int) + x[:, ::-1] + (a.astype(int) * b).sum(axis=2)
    y = np.zeros_like(x)
    assert checked("share", target, 48, 48, x, y, a, b).findings == ()
    assert (y.view(np.int32) == wanted).all()
    code = intel_executable(SOURCE, "share", target=target).code
    assert Opcode.DP4A in {each.opcode for each in instructions_of(code)}


def test_integer_division(target):
    """From Xe-HPG on, it is exact only if floats round toward zero."""
    generator = np.random.default_rng(5)
    a, b = generator.integers(-(2**31), 2**31, (2, 1 << 16)) >> generator.integers(
        0, 31, (2, 1 << 16)
    )
    b[b == 0] = 3
    x, y = a.astype(np.int32), b.astype(np.int32)
    assert (
        launch(intel_executable(SOURCE, "divide", target=target), x.size, 64, x, y).findings == ()
    )
    assert (x == np.sign(a * b) * (abs(a) // abs(b))).all()
    assert (y.view(np.uint32) == ~a % 2**32 % (b % 2**32)).all()


def test_no_gpu_gets_code_for_another(target, tmp_path, monkeypatch):
    install_only(monkeypatch, tmp_path, "intel", product="skl")
    kernel = opened(target, "overrun", tmp_path)
    with pytest.raises(gbetui.Error, match=f"this is {target.name} code, and .* runs gen9 code"):
        kernel.run(8, 8, np.zeros(9, np.int32), on="gpu")


def test_an_inferred_launch_fits_the_kernel(target, tmp_path):
    path = tmp_path / "k.zebin"
    path.write_bytes(compiled(SOURCE, *ZEBIN, target=target))
    kernel = gbetui.load(path).kernels["scale"]
    usage = Usage(kernel._unit.runnable.code, kernel._unit.interface, target)
    assert (usage.dimensions, usage.guards) == (2, {2: 0, 3: 1})
    assert (usage.is_written(0), usage.is_written(1), usage.only_addresses(4)) == (
        True,
        False,
        True,
    )


def test_stepping_both_ways(target, tmp_path):
    size = (5, 4, 4)
    x = np.arange(80, dtype=np.int32)
    session = opened(target, "mirror", tmp_path).debug(size, size, x, Local(320), 1)
    assert session.resume().reason == "finished" and x[33] == 46
    session.who_wrote("x[33]")
    assert (session.work_item, x[33]) == ((3, 2, 1), 33)
    assert "x[33]" in [each.text for each in session.effect().accesses]
    session.step()
    assert x[33] == 46
    session.follow((4, 0, 3))
    assert session.work_item == (4, 0, 3)


def matrix_of(generator, name, shape):
    """Its values, and their bits along the last axis."""
    if name == "nibbles":
        values = generator.integers(-8, 8, shape, np.int8)
        return values, values[:, ::2] & 15 | values[:, 1::2] << 4
    values = generator.integers(-100, 100, shape, np.int8)
    if name == "bfloats":
        return values, (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    return values, values.astype(np.float16) if name == "halves" else values


@pytest.mark.parametrize(
    ("name", "length"), [("bytes", 32), ("nibbles", 64), ("halves", 16), ("bfloats", 16)]
)
@pytest.mark.parametrize(("target", "lanes", "row"), [(XE_HPG, 8, "int8"), (XE2, 16, "short8")])
def test_matrix_builtins(name, length, target, lanes, row):
    generator = np.random.default_rng(3)
    a, a_bits = matrix_of(generator, name, (8, length))
    b, b_bits = matrix_of(generator, name, (lanes, length))
    start = generator.integers(-99, 99, (lanes, 8))
    c = start.astype(np.int32 if length > 16 else np.float32)
    shares = np.ascontiguousarray(a_bits.view(f"u{32 // lanes}").T)  # each lane has a part of a row
    source = f"#define LANES {lanes}\n#define ROW {row}\n{MATRICES}"
    executable = intel_executable(source, name, target=target)
    assert Opcode.DPAS in {each.opcode for each in instructions_of(executable.code)}
    arguments = (each.view(np.uint8).ravel() for each in (c, shares, b_bits))
    assert launch(executable, lanes, lanes, *arguments, checks=CHECK_KINDS).findings == ()
    assert (c == start + b.astype(int) @ a.T).all()
