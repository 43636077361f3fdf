"""Each optional pass and pattern: it acts, says why, can be turned off, and keeps the result."""

from random import Random

import numpy as np
import pytest

import gbetui
from backend.encode.binaries import read_binary
from backend.ir.opcodes import Opcode
from backend.ir.passes.schedule import latency
from backend.isa import opcodes as gen
from backend.isa.instruction import instructions_of
from backend.isa.operands import Immediate
from backend.isa.targets import GEN9, XE2
from backend.pipeline import optional_passes
from benchmarks.peers import ocloc_binary
from gbetui.model.reasons import Reasons, fact_text
from tests.compiler.helpers import (
    assert_agrees_with_pocl,
    assert_computes,
    build_of,
    checked_kernel,
    instructions,
    mnemonics,
    noise,
)
from tests.compiler.test_later_opcodes import LATER_PATTERNS
from tests.tools import require_witness

XE2_PATTERNS = {"fold_address_offset"}  # see test_messages.py
FLOATS = "global float *f = (global float *)out; float u = a[i] & 7, v = b[i] & 3;"
CHAIN = " ".join(f"int16 v{n} = vload16(i + {n}, a) * 3;" for n in range(4))
EXAMPLES = {
    "fold_floats": f"{FLOATS} f[i] = u * exp2(3.0f) + fma(v, fabs(-1.0f), sqrt(4.0f));",
    "narrow_offsets": "int t[4] = {1, n, i, a[i]}; out[i] = t[b[i] & 3];",
    "narrow_integers": "size_t at = get_global_id(0); out[at * n + 1] = 2;",
    "divide_by_constants": "out[i] = a[i] / 7 + b[i] % 8;",
    "shortcut_divisions": "long x = (long)a[i] << (i & 31), y = b[i] & 0xFFFF | 1; "
    "out[i] = x / y + (ulong)x % (y + n);",
    "fold_clamps": "((global uchar *)out)[i] = clamp(a[i] >> 23, 0, 255);",
    "skip_conversions": f"{FLOATS} f[i] = get_global_id(0);",
    "flatten_branches": "int x = a[i]; if (x > 0) x = min(x, n) ^ 5; out[i] = x;",
    "number_values": "out[i] = clamp(a[i], 0, n) + 3 * clamp(a[i], 0, n + 1);",
    "hoist_invariants": "int x = a[i]; for (int k = 0; k < n; k++) out[i + 32 * k] = min(x, n);",
    "share_addresses": "out[i] = a[i * n + 9] + a[i * n + 30] + a[(i + 2) * 8 + i * n];",
    "step_addresses": "for (int k = 0; k < n; k++) out[k * n * 16 + i] = k;",
    "load_blocks": "out[i] = (a[n] ^ i) + (a[n + 1] ^ i) * (a[n + 2] ^ i) - a[n + 3];",
    "merge_loads": "out[i] = a[3 * i + 2] + a[3 * i] * a[3 * i + 1];",
    "merge_stores": "out[2 * i + 1] = i * 3; out[2 * i] = i + n;",
    "relieve_pressure": f"{CHAIN} vstore16((v0 ^ v1) * (v2 ^ v3) + (v0 & v2), i, out);",
    "compare_late": "int8 x = vload8(i, a), y = vload8(i, b); vstore8(x > y ? x ^ y : n, i, out);",
    "update_last": "uint x = i, y = 1; for (int k = 0; k < n; k++) { uint z = x * y + 1; "
    "y ^= x >> 1; x = z; } out[i] = x + y;",
    "schedule": "out[i] = (a[i] >> 3) * 5 + b[i * n];",
    "chain_comparisons": "if (a[i] > n & b[i] < 7) out[i] = 1;",
    "compare_into_mask": "((global int2 *)out)[i] = vload2(i, a) > vload2(i, b);",
    "condition_modifier": "if (a[i] & 4) out[i] = 1;",
    "count_condition": "out[i] = i + (a[i] < b[i]);",
    "define_private_vectors": "int t[6] = {0}; vstore3(vload3(i, a), 1, t); "
    "out[i] = t[4] ^ vload2(1, t).y;",
    "define_compare_exchanges": "int seen = a[i] & 1; "
    "atomic_compare_exchange_strong((global atomic_int *)out + i, &seen, n); b[i] = seen;",
    "extract_byte": "out[i] = a[i] >> 8 & 255;",
    "fold_immediates": "out[i] = a[i] ^ 77;",
    "fold_modifiers": f"{FLOATS} f[i] = fabs(u - v) * v; out[i + 32] = a[i] & ~b[i];",
    "fold_regions": "out[i] = a[i] ^ ((global uchar *)b)[i];",
    "fold_saturation": f"{FLOATS} f[i] = clamp(u * 0.25f - v, 0.0f, 1.0f);",
    "fuse_multiply_add": f"{FLOATS} f[i] = u * v + v;",
    "hoist_constants": f"{FLOATS} for (int k = 0; k < n; k++) u = u * 0.5f + v; f[i] = u;",
    "keep_loops": "int k = 0; while (k < 20 && a[i + k] < b[i]) k++; out[i] = k;",
    "math_macro": "double x = a[i]; ((global double *)out)[i] = x / sqrt(b[i] * x * x * b[i]) "
    "/ sqrt(n / 7.0);",
    "multiply_by_word": "out[i] = a[i] * 77;",
    "widening_multiply": "out[i] = mul_hi(a[i], b[i]);",
}
# An immediate stands in its instruction for all to see, and the others act on LLVM IR.
LEAVE_NO_TRACE = {
    "fold_immediates",
    "define_private_vectors",
    "define_compare_exchanges",
    "keep_loops",
}


def source_of(body):
    return f"""kernel void k(global int *out, global int *a, global int *b, int n) {{
        int i = get_global_id(0); {body}
    }}"""


def arguments():
    return np.zeros(1024, np.int32), noise(1024, np.int32, 1), noise(1024, np.int32, 2), np.int32(3)


def explanation(kernel):
    reasons = Reasons(build_of(kernel))
    facts = (fact for each in instructions(kernel) for fact in reasons.of(each.origin))
    return "\n".join(fact_text(fact) for fact in facts if fact.topic != "declined")


def final_ir(kernel):
    return [*build_of(kernel).selection.function.instructions()]


def test_every_optional_step_has_an_example():
    assert EXAMPLES.keys() | LATER_PATTERNS | XE2_PATTERNS == optional_passes().keys()


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_step_acts_and_says_so_unless_it_is_turned_off(name):
    source = source_of(EXAMPLES[name])
    options = "-cl-std=CL3.0" * ("atomic_int" in source)
    on = assert_agrees_with_pocl(source, (32, 16), *arguments(), options=options)
    off = assert_agrees_with_pocl(source, (32, 16), *arguments(), options=options, without=[name])
    assert on.code != off.code
    assert name in LEAVE_NO_TRACE or name in explanation(on)
    assert name not in explanation(off)


@pytest.mark.parametrize(("type", "size"), [("char", 1), ("short", 2), ("int", 4), ("long", 8)])
@pytest.mark.parametrize("sign", ["", "u"])
def test_division_by_constants_at_the_edges(sign, type, size):
    dtype = np.dtype(f"{sign or 'i'}{size}")
    low, high, random = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max), Random(0)
    divisors = [2, 3, 6, 7, 64, 100, high // 2, high // 3 + 1, high, random.randrange(2, high)]
    divisors += [-2, -7, -high, low] if low else []
    near = [m * d + e for d in divisors for m in (1, -1, high // d, low // d) for e in (-1, 0, 1)]
    xs = [x for x in [0, low, high, *near] if low <= x <= high]
    literals = (f"({sign}{type}){d % 2**64}UL" for d in divisors)
    stores = "".join(f"*out++ = x / {d}; *out++ = x % {d};" for d in literals)
    source = f"""kernel void k(global {sign}{type} *out, global {sign}{type} *in) {{
        {sign}{type} x = in[get_global_id(0)]; out += get_global_id(0) * {2 * len(divisors)};
        {stores}
    }}"""

    def truncated(x, d):
        quotient = abs(x) // abs(d) * (-1 if (x < 0) != (d < 0) else 1)
        return quotient, x - quotient * d

    wanted = np.array([[truncated(x, d) for d in divisors] for x in xs], dtype)
    args = np.zeros_like(wanted), np.array(xs, dtype)
    kernel = assert_computes(source, (len(xs), 1), args, (wanted, None))
    assert "math" not in mnemonics(kernel)


@pytest.mark.parametrize("without", [[], ["shortcut_divisions"]])
@pytest.mark.parametrize("sign", ["", "u"])
def test_long_division_at_every_size(sign, without):
    dtype, random = np.dtype(f"{sign or 'i'}8"), Random(0)
    bits = int(np.iinfo(dtype).max).bit_length()
    sizes = range(1, bits + 1)
    pairs = [(random.getrandbits(m), random.getrandbits(n) or 1) for m in sizes for n in sizes]
    pairs += [(max(x - x % y - less, 0), y) for x, y in pairs for less in (0, 1)]
    pairs += [(2**bits - 1, y) for y in (1, 2, 3, 2**32 - 1, 2**32, 2**bits - 1)]
    signs = [(1, 1) if sign else random.choices((1, -1), k=2) for _ in pairs]
    rows = [
        (x * s, y * t, x // y * s * t, x % y * s)
        for (x, y), (s, t) in zip(pairs, signs, strict=True)
    ]
    wanted = np.array(rows, dtype)
    source = f"""kernel void k(global {sign}long4 *rows) {{
        global {sign}long4 *r = rows + get_global_id(0);
        r->z = r->x / r->y, r->w = r->x % r->y;
    }}"""
    given = wanted * dtype.type([1, 1, 0, 0])
    assert_computes(source, (len(rows), None), (given,), (wanted,), without=without)


def test_a_long_division_by_zero_ends():
    source = "kernel void k(global ulong *x) { x[0] /= x[1]; x[2] = 5; }"
    x = np.uint64([2**63, 0, 0])
    checked_kernel(source).run(1, 1, x)
    assert x[2] == 5


@pytest.mark.parametrize("options", ["", "-cl-denorms-are-zero"])
@pytest.mark.parametrize("type", ["half", "float", "double"])
def test_folding_floats_changes_no_bit(type, options):
    calls = ["sin(X)", "exp(X)", "log(X)", "sqrt(X)", "rsqrt(X)", "rint(X)", "floor(X)", "erf(X)"]
    calls += ["pow(X, Y)", "atan2(X, Y)", "fma(X, Y, -X)", "fmin(X, Y)", "fabs(X) / Y"]
    calls += ["clamp(X, (T)0, (T)1)", "convert_int_sat(X)", "mix(x[0], X, fabs((T)1))"]
    numbers = ["0.3", "-2.5", "-0.0", "0.0", "1e-40", "100.7", "3e38", "INFINITY", "NAN", "1.0"]
    values = [
        call.replace("Y", f"(T){y}").replace("X", f"(T){x}")
        for call in calls
        for x, y in zip(numbers, numbers[1:] + numbers[:1], strict=True)
    ]
    stores = "".join(f"out[{n}] = {value};" for n, value in enumerate(values))
    source = f"""#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        typedef {type} T; kernel void k(global T *out, global T *x) {{ {stores} }}"""
    results, sizes = [], []
    for without in ([], ["fold_floats"]):
        out = np.zeros(len(values), type if type != "float" else np.float32)
        kernel = checked_kernel(source, options, without=without)
        kernel.run(1, 1, out, np.ones(1, out.dtype) / 3)
        results.append(out.view(f"u{out.itemsize}"))
        sizes.append(len(kernel.code))
    np.testing.assert_array_equal(*results)
    assert 2 * sizes[0] < sizes[1]


@pytest.mark.parametrize("divisor", ["sqrt(y[i])", "rsqrt(y[i])", "(float)as_int(y[i])"])
def test_a_moderate_divisor_is_not_scaled(divisor):
    kernel = checked_kernel(f"""kernel void k(global float *x, global float *y) {{
        int i = get_global_id(0);
        y[i] = {divisor};
        x[i] /= y[i];
    }}""")
    edges = np.float32([0, 1e-45, 1e-38, 3, 3e38, np.inf])
    dividends, y = (each.ravel() for each in np.meshgrid(edges, edges))
    x = dividends.copy()
    kernel.run(len(x), None, x, y)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(x, dividends / y, rtol=3e-7, atol=3e-45)
    assert "shr" not in mnemonics(kernel)


def test_a_builtin_of_constants_leaves_no_code():
    kernel = checked_kernel("kernel void k(global float *x) { *x = exp(sin(1.0f)) / log(3.0f); }")
    assert {"math", "mad", "mul"}.isdisjoint(mnemonics(kernel))


@pytest.mark.parametrize("type", ["char", "uchar", "short", "ushort", "int", "uint", "float"])
def test_comparisons_and_products_of_vectors(type):
    mask = {"float": "int"}.get(type, type.removeprefix("u"))
    source = f"""kernel void k(global {mask}8 *masks, global int8 *out, global {type}8 *a) {{
        int i = get_global_id(0);
        {type}8 x = a[i], y = a[i + 32];
        masks[i] = x > y, masks[i + 32] = a[0] <= a[1];
        out[i] = convert_int8(select(x, y, x >= ({type})3));
        if (sizeof({type}) < 4) {{
            out[i + 32] = as_int8(convert_uint8(x) * convert_uint8(as_{mask}8(y)));
            out[i + 64] = convert_int8(convert_ushort8(x) * convert_ushort8(y) >> 3);
        }}
    }}"""
    a = noise(1024, np.float32 if type == "float" else np.int32)
    masks = np.zeros(2048, np.uint8)
    assert_agrees_with_pocl(source, (32, 16), masks, np.zeros(768, np.int32), a.view(np.uint8))


@pytest.mark.parametrize(("start", "messages"), [(0, 1), (4, 1), (2, 4), ("n", 4)])
def test_bytes_share_a_message_only_at_an_offset_that_is_aligned(start, messages):
    body = f"((global uchar16 *)out)[i] = vload16(i, (global uchar *)a + {start});"
    kernel = assert_agrees_with_pocl(source_of(body), (32, 16), *arguments())
    assert sum(i.opcode is Opcode.LOAD for i in final_ir(kernel)) == messages


def test_a_loop_stays_unrolled_if_it_keeps_an_array_in_registers():
    fill = "for (int k = 0; k < 8; k++) t[k] = sin(u + k);"
    read = "for (int k = 0; k < 8; k++) v = v * v + t[7 - k];"
    build = build_of(checked_kernel(source_of(f"{FLOATS} float t[8]; {fill} {read} f[i] = v;")))
    assert not build.keeps_loops and not build.allocated.interface.private_memory


@pytest.mark.parametrize(
    "body",
    [
        "int x = a[2 * i]; b[2 * i + 1] = 5; out[i] = x + a[2 * i + 1];",
        "a[2 * i] = 1; out[i] = b[2 * i]; a[2 * i + 1] = 2;",
        "a[2 * i] = 1; b[2 * i] = 7; a[2 * i + 1] = 2;",
        "int x = a[2 * i]; atomic_inc(b + 2 * i + 1); out[i] = x + a[2 * i + 1];",
    ],
)
def test_no_access_passes_another_buffer_which_may_be_the_same(body):
    results = []
    for without in ([], ["all"]):
        out, both, _, n = arguments()
        checked_kernel(source_of(body), without=without).run(32, 16, out, both, both, n)
        results.append((out.tolist(), both.tolist()))
    assert results[0] == results[1]


@pytest.mark.parametrize(
    "body",
    [
        "volatile global int *v = a; out[i] = v[2 * i] + v[2 * i + 1];",
        "int x = a[2 * i]; barrier(CLK_GLOBAL_MEM_FENCE); out[i] = x + a[2 * i + 1];",
    ],
)
def test_volatile_loads_and_those_around_a_barrier_stay_apart(body):
    loads = [i for i in final_ir(checked_kernel(source_of(body))) if i.opcode is Opcode.LOAD]
    assert [len(each.dsts) for each in loads] == [1, 1]


def macro_steps(code):
    """The first macro, with each operand named by the step that wrote it or by what it holds."""
    names, steps = {}, []
    for i in instructions_of(code):
        if i.opcode is gen.Opcode.MOV and isinstance(i.sources[0], Immediate):
            names[i.dst.register] = i.sources[0].bits
        elif i.function in gen.MACRO_FUNCTIONS or i.opcode is gen.Opcode.MADM:
            names |= {s.register: n for n, s in zip("ab", i.sources, strict=False) if not steps}
            read = [(names[s.register], s.negate, s.macro_register) for s in i.sources]
            names[i.dst.register] = f"step {len(steps)}"
            steps.append((i.function, i.exec_size, i.dst.macro_register, read, i.dst.register))
        elif steps and i.opcode in (gen.Opcode.ENDIF, gen.Opcode.JOIN):
            assert steps[0][-1] == steps[-1][-1], "an early exit must leave the result in place"
            return [step[:-1] for step in steps]
    raise AssertionError("no macro")


@pytest.mark.parametrize("value", ["x[i] / y[i]", "sqrt(x[i])"])
@pytest.mark.parametrize("target", [GEN9, XE2], ids=lambda each: each.name)
def test_the_math_macros_are_those_of_intels_compiler(value, target, tmp_path):
    """The simulator always exits early, so no run can check the steps."""
    require_witness("ocloc", target)
    (path := tmp_path / "k.cl").write_text(
        f"kernel void k(global double *x, global double *y) {{ int i = get_global_id(0); "
        f"x[i] = {value}; }}"
    )
    binaries = gbetui.load(path, simd=16, target=target.name).binary, ocloc_binary(path, 16, target)
    own, intels = (macro_steps(read_binary(each, "k")[0].executable.code) for each in binaries)
    assert own == intels and len(own) == 11


def test_a_sum_that_wraps_to_zero_counts_as_zero():
    source = """kernel void k(global uint *x, global uint *y) {
        int i = get_global_id(0);
        if ((y[i] += x[i]) == 0) x[i] = 7;
    }"""
    x, y = np.uint32([2**31, 1, 2**32 - 1, 0]), np.uint32([2**31, 2**32 - 1, 2, 0])
    kernel = assert_computes(source, (4, 4), (x, y), (np.uint32([7, 7, 2**32 - 1, 7]), x + y))
    assert "cmp" not in mnemonics(kernel)


def test_a_loop_of_one_block_is_no_short_branch():
    body = "int s = 0, k = 0; do s = s * 3 + k; while (++k < a[i] % 5); out[i] = s;"
    assert_agrees_with_pocl(source_of(body), (32, 16), *arguments())


def stalls(kernel):
    """In straight code, by the scheduler's own latencies."""
    time, arrivals, waited = 0, {}, 0
    for i in final_ir(kernel):
        start = max([time, *(arrivals.get(source, 0) for source in i.sources)])
        waited, time = waited + start - time, start + 1
        arrivals |= dict.fromkeys(i.dsts, start + latency(i, build_of(kernel).allocated.target))
    return waited


def gather(count):
    steps = "".join(f"s = s * 3 + a[i + {k} * n];" for k in range(count))
    return source_of(f"uint s = 0; {steps} out[i] = s;")


def test_scheduling_overlaps_the_waits_for_loads():
    assert 6 * stalls(checked_kernel(gather(8))) < stalls(
        checked_kernel(gather(8), without=["schedule"])
    )


def test_scheduling_stops_short_of_a_spill():
    kernel = assert_agrees_with_pocl(gather(150), (32, 16), *arguments())
    assert not build_of(kernel).allocated.interface.scratch_memory


def test_scheduling_counts_a_loops_variables_for_the_whole_round():
    """Each keeps its register while the sums on the way to its next value take others."""
    rows = "".join(f"sums = sums + x.s{r} * vload16({r}, tile);" for r in range(4))
    source = f"""kernel void k(global float16 *out, global float4 *in, local float *tile, int n) {{
        int i = get_global_id(0);
        float16 sums = 0;
        float4 next = in[i];
        do {{
            float4 x = next;
            tile[i] = x.x;
            barrier(CLK_LOCAL_MEM_FENCE);
            next = in[i + n];
            {rows}
        }} while (--n);
        out[i] = sums;
    }}"""
    assert checked_kernel(source).simd == 16


def test_reordering_saves_a_spill():
    source = source_of(EXAMPLES["relieve_pressure"])
    assert checked_kernel(source).simd == 16
    assert checked_kernel(source, without=["relieve_pressure"]).simd == 8


def test_a_block_read_that_ends_outside_its_buffer_is_a_finding():
    kernel = checked_kernel(source_of(EXAMPLES["load_blocks"]))
    out, a, b, n = arguments()
    (finding,) = kernel.run(16, 16, out, a[:6].copy(), b, n).findings
    assert "a[6]" in finding.message


def test_a_block_must_have_a_uniform_address():
    text = """.version 1
.decl_function k
.decl_arg.global v int*
.decl_input.word %lid local_id
LABEL $0
  CVT.uint32.uint16 %at %lid
  LOAD.int32.global.aligned.block {%a %b %c %d} %at bti:0
  STORE.int32.global.aligned %at {%d} bti:0
  RET"""
    with pytest.raises(gbetui.Error, match="only a uniform load can read a block"):
        gbetui.compile(text, name="k.gbe")
