"""What cannot be compiled gets a message with its cause and its line."""

import pytest

import gbetui
from backend.base.errors import InternalError
from backend.ir.passes import simplify
from backend.isa.targets import GEN9
from backend.pipeline import CompileOptions, compile_source

DOUBLING_CALLS = "".join(
    f"__attribute__((noinline)) void f{n + 1}(global int *p) {{ f{n}(p); f{n}(p + 1); }}"
    for n in range(30)
)


@pytest.mark.parametrize(
    ("source", "options", "line", "cause"),
    [
        ("kernel void k() {\nint x = ;\n}", "", 2, "expected expression"),
        ('\n#include "absent.h"', "", 2, "file not found"),
        ("\nkernel void k(read_only pipe int p) {}", "-cl-std=CL2.0", 2, "pipes are not supported"),
        ("\nkernel void k(read_only pipe int p) {}", "", 2, "pipe"),
        (
            "kernel void k(global int *p) {\nndrange_t r;\n"
            "enqueue_kernel(get_default_queue(), 0, r, ^{ *p = 1; }); }",
            "-cl-std=CL2.0",
            3,
            "device enqueue",
        ),
        ("kernel void k() {\nenqueue_kernel(get_default_queue()); }", "", 2, "device enqueue"),
        (
            "int f(int n) {\nreturn n < 2 ? n : f(n - 1) * f(n - 2); }\n"
            "kernel void k(global int *p) { *p = f(*p); }",
            "",
            2,
            "recursion",
        ),
        (
            "int f(int);\nkernel void k(global int *p) {\n*p = f(1); }",
            "",
            3,
            "f is declared but never",
        ),
        ('kernel void k() {\n__asm__ volatile("nop"); }', "", 2, "inline assembly"),
        (
            "kernel void k(global int *p) {\nlocal int big[20000];\nbig[*p] = 1; *p = big[1]; }",
            "",
            3,
            "local memory",
        ),
        (
            "kernel void k(global int *p) {\nint big[1 << 20]; big[*p] = 1; *p = big[p[1]]; }",
            "",
            1,
            "private memory",
        ),
        ("typedef struct { int a[999]; } S;\nkernel void k(S s) {}", "", 2, "arguments take"),
        (
            "\n__attribute__((reqd_work_group_size(32, 32, 1))) kernel void k() {}",
            "",
            2,
            "at most 256",
        ),
        (
            "\n__attribute__((intel_reqd_sub_group_size(4))) kernel void k() {}",
            "",
            2,
            "8, 16 or 32",
        ),
        (
            f"void f0(global int *p) {{ ++*p; }} {DOUBLING_CALLS}\n"
            "kernel void k(global int *p) { f30(p); }",
            "",
            2,
            "limit of 200,000 instructions",
        ),
    ],
)
def test_a_refusal_names_its_cause_and_line(source, options, line, cause):
    with pytest.raises(gbetui.Error, match=cause) as caught:
        gbetui.compile(source, options)
    assert caught.value.line == line
    assert not isinstance(caught.value, InternalError)


@pytest.mark.parametrize(
    "source",
    [
        "#define M0 1+\n"
        + "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(40))
        + "int x = M40 1;",
        "#define D(x) x x\n" + "D(" * 40 + ";" + ")" * 40,
        '#if __INCLUDE_LEVEL__ < 40\n#include "runaway.cl"\n#include "runaway.cl"\n#endif\n',
    ],
    ids=["macro", "macro arguments", "include"],
)
def test_a_runaway_expansion_is_stopped(source, tmp_path):
    (tmp_path / "runaway.cl").write_text(source)
    with pytest.raises(gbetui.Error, match=r"limit|too large"):
        gbetui.load(tmp_path / "runaway.cl")


def test_a_source_past_the_limit():
    with pytest.raises(gbetui.Error, match="limit of 4 MiB"):
        gbetui.compile("kernel void k() {}" + " " * (4 << 20))


@pytest.mark.parametrize("option", ["-cl-sparkle", "-cl-std=CL9", "-D", "-load"])
def test_a_bad_option(option):
    with pytest.raises(gbetui.Error, match=option):
        gbetui.compile("kernel void k() {}", option)


def test_one_refused_kernel_leaves_the_others():
    program = gbetui.compile("""
        __attribute__((noinline)) int f(int n) { return n < 2 ? n : f(n - 1) * f(n - 2); }
        __attribute__((noinline)) int g(int n) { return n + 1; }
        kernel void bad(global int *p) { *p = f(*p); }
        kernel void good(global int *p) { *p = g(*p); }""")
    assert (list(program.kernels), list(program.errors)) == (["good"], ["bad"])


def test_the_verifier_names_the_pass_that_broke_a_function(monkeypatch):
    def drop_too_much(function):
        return function.with_bodies(block.instructions[-2:] for block in function.blocks)

    monkeypatch.setattr(simplify, "remove_dead_code", drop_too_much)
    source = "kernel void k(global int *p) { ++*p; }"
    build = compile_source(source, "k.cl", CompileOptions(GEN9)).kernels["k"]
    assert isinstance(build.error, InternalError) and "simplify" in build.error.message
    assert build.llvm and build.gbe and not build.selected


def test_a_kernel_that_is_too_large_is_refused_before_llvm_has_optimised_it():
    """LLVM would pass its own limit of time on this."""
    source = f"""
    kernel void k(global float16 *p) {{
        float16 v = p[0], y = p[1]; {"v = v * v + y;" * 40_000} p[0] = v;
    }}"""
    with pytest.raises(gbetui.Error, match="limit of 200,000 instructions") as refusal:
        gbetui.compile(source)["k"]
    assert refusal.value.line == 2
