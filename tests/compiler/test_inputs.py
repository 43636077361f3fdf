"""Sources as people save them, build options, and the other languages that the compiler reads."""

import re
import subprocess
from pathlib import Path
from random import Random

import numpy as np
import pytest

import gbetui
from backend.base.errors import InternalError
from backend.isa.printer import format_code
from backend.isa.targets import GEN9
from backend.pipeline import CompileOptions, compile_gbe, compile_llvm, compile_source
from tests.compiler.helpers import checked
from tests.compiler.random_kernels.generator import generate
from tests.inputs import SAMPLES, sample
from tests.tools import require_tool

STORED = Path(__file__).with_name("selection")

HEADER = "// Größe\ninline int twice(int x) { return SCALE * x; }\n"
MAIN = """// café
#include "my header.h"
#include <deep.h>
kernel void k(global int *p) { *p = twice(*p) + DEEP; }
"""


def project(folder, encoding="utf-8", newline="\n"):
    (folder / "more").mkdir(parents=True)
    for name, text in (
        ("k.cl", MAIN),
        ("my header.h", HEADER),
        ("more/deep.h", "#define DEEP 5\n"),
    ):
        (folder / name).write_text(text, encoding, newline=newline)
    return gbetui.load(folder / "k.cl", ["-D", "SCALE=2", f"-I{folder / 'more'}"])["k"]


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8-sig", "\n"), ("utf-8", "\r\n"), ("latin-1", "\n"), ("utf-16", "\r\n")],
)
def test_any_encoding_gives_the_same_code(tmp_path, encoding, newline):
    kernel, value = project(tmp_path / "déjà vu; 2", encoding, newline), np.int32([10])
    kernel.run(1, 1, value)
    assert value[0] == 25
    assert kernel.code == project(tmp_path / "clean").code


def test_headers_are_among_the_sources_even_when_one_has_an_error(tmp_path):
    (tmp_path / "bad.h").write_text("\nint x = ;")
    build = compile_source('#include "bad.h"', str(tmp_path / "k.cl"), CompileOptions(GEN9))
    assert (build.error.location.file, build.error.line) == (str(tmp_path / "bad.h"), 2)
    assert build.error.location.file in build.sources


def test_the_standard_build_options_are_accepted():
    options = """-cl-single-precision-constant -cl-denorms-are-zero -cl-opt-disable -cl-mad-enable
        -cl-fp32-correctly-rounded-divide-sqrt -cl-no-signed-zeros -cl-unsafe-math-optimizations
        -cl-finite-math-only -cl-fast-relaxed-math -cl-strict-aliasing -cl-kernel-arg-info -w
        -Werror -cl-std=CL1.1 -cl-std=CL1.2 -cl-std=CL2.0 -cl-std=CL3.0"""
    for option in options.split():
        value = np.float32([3])
        gbetui.compile("kernel void k(global float *p) { *p *= 1.5; }", option)["k"].run(
            1, 1, value
        )
        assert value[0] == 4.5, option


def test_what_older_compilers_warned_about_stays_a_warning():
    source = """void set(global uint *p) { *p = 1; }
    kernel void k(global float *p) {
        set(p); long address = p; const n = 2; p[1] = n + !address;
    }"""
    assert gbetui.compile(source).warnings.count("warning:") == 3
    with pytest.raises(gbetui.Error):
        gbetui.compile(source, "-Werror")


@pytest.mark.parametrize(
    "source",
    [*(path.read_text() for path in SAMPLES), generate(2)],
    ids=[*(p.stem for p in SAMPLES), "random"],
)
def test_listings_open_again_and_give_the_same_code(source):
    for name, kernel in gbetui.compile(source).kernels.items():
        for stage, suffix in (("llvm", "ll"), ("gbe", "gbe")):
            again = gbetui.compile(kernel.listing(stage), name=f"k.{suffix}")[name]
            assert (again.code, again.parameters) == (kernel.code, kernel.parameters)
        assert again.listing("gbe") == kernel.listing("gbe")


OLDER = """
typedef struct { char c; long l; } S;
constant int table[] = {3, 1, 4, 1};
__attribute__((noinline)) int helper(S s, int i) {
    switch (i & 3) { case 0: return s.c; case 1: return s.l; }
    return i;
}
kernel void k(global int *out, S s) {
    int i = get_global_id(0);
    out[i] = helper(s, i) + table[i & 3];
}
"""


def older_clang(path, *flags):
    command = [require_tool("clang-15"), "-x", "cl", "-cl-std=CL1.2", "-emit-llvm", *flags]
    subprocess.run([*command, "-", "-o", path], input=OLDER.encode(), check=True)
    return path


@pytest.mark.parametrize(
    "flags",
    [
        "-S -O2",
        "-S -O0 -g",
        "-c -O2 -g",
        "-S -O1 -Xclang -no-opaque-pointers",
        "-c -O0 -Xclang -no-opaque-pointers",
    ],
)
def test_llvm_from_an_older_clang(tmp_path, flags):
    path = tmp_path / ("k.ll" if "-S" in flags else "k.bc")
    kernel = checked(gbetui.load(older_clang(path, "-target", "spir64", *flags.split()))["k"])
    out = np.zeros(8, np.int32)
    kernel.run(8, 8, out, np.int64([7, 20]).tobytes())
    assert out.tolist() == [10, 21, 6, 4, 10, 21, 10, 8]


@pytest.mark.parametrize(("flag", "name"), [("-S", "k.ll"), ("-c", "k.bc")])
def test_llvm_for_another_target_is_refused(tmp_path, flag, name):
    with pytest.raises(gbetui.Error, match="spir64"):
        gbetui.load(older_clang(tmp_path / name, "-target", "spir", flag))


@pytest.mark.parametrize(
    ("body", "line", "cause"),
    [
        ("%x = add i32 1, %absent", 4, "undefined value"),
        ("%x = atomicrmw nand ptr addrspace(1) %p, i32 1 seq_cst", 4, "atomic nand"),
        ("%x = add i32 %y, 1\n%y = add i32 1, 1", None, "dominate"),
    ],
)
def test_an_error_in_llvm_text_has_its_line(body, line, cause):
    text = (
        f"; comment\ndefine spir_kernel void @k(ptr addrspace(1) %p) {{\n\n{body}\nret void\n}}\n"
    )
    build = compile_llvm(text, "k.ll", CompileOptions(GEN9))
    error = build.error or build.kernels["k"].error
    assert cause in str(error) and error.line == line


@pytest.mark.parametrize("path", sorted(STORED.glob("*.gbe")), ids=lambda path: path.stem)
def test_a_stored_line_selects_what_its_comment_says(path):
    """A comment `// => TEXT` says that its line selects an instruction that contains TEXT."""
    text = path.read_text()
    checked(next(iter(gbetui.load(path).kernels.values())))
    (build,) = compile_gbe(text, str(path), CompileOptions(GEN9)).kernels.values()
    selected = [line for line in format_code(build.selected.code) if line.origin]
    for number, line in enumerate(text.split("\n"), start=1):
        own = [each.text for each in selected if each.origin.location.line == number]
        if wanted := re.findall(r"=> (.+?)(?= =>|$)", line):
            assert len(own) == len(wanted) - wanted.count("nothing"), (number, own)
            assert all(part in got for part, got in zip(wanted, own, strict=False)), (number, own)


def test_damaged_gbe_text_gets_an_error_with_a_line_or_compiles():
    texts = [path.read_text() for path in sorted(STORED.glob("*.gbe"))]
    texts += [
        kernel.listing("gbe")
        for name in ("histogram.cl", "pressure.cl", "reduce.cl")
        for kernel in gbetui.load(sample(name)).kernels.values()
    ]
    words, random, refused = re.findall(r"[\w%$-]+", " ".join(texts)), Random(0), 0
    for _ in range(600):
        parts = re.split(r"([\w%$-]+)", random.choice(texts))
        parts[random.randrange(len(parts))] = random.choice([*random.sample(words, 3), "", "\n"])
        build = compile_gbe("".join(parts), "k.gbe", CompileOptions(GEN9))
        for error in filter(None, [build.error, *(k.error for k in build.kernels.values())]):
            assert not isinstance(error, InternalError) and error.line, (error, "".join(parts))
            refused += 1
    assert refused > 200
