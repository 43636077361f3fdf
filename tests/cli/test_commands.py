"""dump, check and build."""

import os
import subprocess
import sys

import llvmlite.binding as llvm
import pytest

from tests.inputs import ILLEGAL_ASSEMBLY, LEGAL_ASSEMBLY, SCALE, TOO_WIDE, TWO_KERNELS, saved


@pytest.mark.parametrize(
    ("stage", "text"),
    [
        ("source", "float product = x[i] + 1.0f;"),
        ("llvm", "fadd float"),
        ("gbe", "ADD.float"),
        ("select", "mad (8) %"),
        ("regs", "untyped read of a dword from"),
        ("asm", "mad (8) r"),
        ("binary", "\n0010  "),
    ],
)
def test_dump_prints_each_stage(gbetui, tmp_path, stage, text):
    ended = gbetui("dump", saved(tmp_path, "k.cl", SCALE), "--stage", stage, "--simd", "8")
    assert (ended.status, ended.err) == (0, "")
    assert text in ended.out


def test_dump_as_json_gives_each_row_its_source_line(gbetui, tmp_path):
    record = gbetui("dump", saved(tmp_path, "k.cl", TWO_KERNELS), "--json").json
    assert record["version"] == 1
    assert [kernel["name"] for kernel in record["kernels"]] == ["scale", "count"]
    assert [row["line"] for row in record["kernels"][0]["lines"] if "mad (" in row["text"]] == [6]


def test_dump_gives_the_stages_before_a_failure(gbetui, tmp_path):
    path = saved(tmp_path, "k.cl", TOO_WIDE)
    assert "define" in gbetui("dump", path, "--stage", "llvm").out
    assert gbetui("dump", path, "--stage", "regs").status == 2


def test_macros_includes_and_build_options_reach_the_compiler(gbetui, tmp_path):
    (tmp_path / "my headers").mkdir()
    saved(tmp_path, "my headers/h.h", "#define TWICE(x) ((x) * 2)\n")
    source = '#include "h.h"\nkernel void k(global int *p) { p[0] = TWICE(N); }\n'
    words = ("-D", "N=2100", "-I", "my headers", "--stage", "llvm")
    assert "store i32 4200" in gbetui("dump", saved(tmp_path, "k.cl", source), *words).out

    source = "kernel void k(global float *p) { int i = get_global_id(0);\n"
    path = saved(tmp_path, "m.cl", source + "float t = p[i] * p[i + 1];\np[i] = t + p[i + 2]; }")
    assert "mad (" not in gbetui("dump", path).out
    assert "mad (" in gbetui("dump", path, "-cl-mad-enable").out
    assert "mad (" in gbetui("dump", "--options", "-cl-fast-relaxed-math", path).out


def test_check_lists_findings_by_file_and_line(gbetui, tmp_path):
    saved(tmp_path, "k.asm", ILLEGAL_ASSEMBLY)
    ended = gbetui("check", "k.asm")
    assert ended.status == 1
    assert ended.out.startswith("k.asm:3: dst-stride-exec-type: ")
    assert "\nk.asm:5: width-le-exec-size: " in ended.out
    assert "legal: add (8) r6.0<1>:d r4.0<8;8,1>:d r5.0<8;8,1>:d" in ended.out

    finding = gbetui("check", "k.asm", "--json").json["findings"][0]
    assert (finding["line"], finding["offset"], finding["operand"]) == (3, 16, "dst")
    assert finding["bytes"] == [*range(64, 80)]


def test_code_without_an_encoding_is_not_clean(gbetui, tmp_path):
    saved(tmp_path, "k.asm", "(f7.0) mov (8) r2.0<1>:d r4.0<8;8,1>:d\n")
    ended = gbetui("check", "k.asm")
    assert ended.status == 1
    assert ended.out.startswith("k.asm:1: no-encoding: ")
    assert gbetui("build", "k.asm", "-o", "out", "--force").status == 2
    assert not (tmp_path / "out").exists()


def test_check_goes_by_the_target(gbetui, tmp_path):
    path = saved(tmp_path, "k.asm", "mov (16) r2.0<1>:d r4.0<16;8,2>:b\n")
    assert gbetui("check", path)[:2] == (0, "")
    assert "src-dst-span-mismatch" in gbetui("check", path, "--target", "gen7.5").out


@pytest.mark.parametrize("has_suffix", [True, False])
@pytest.mark.parametrize(
    ("stage", "suffix"), [("llvm", ".ll"), ("gbe", ".gbe"), ("asm", ".asm"), (None, ".zebin")]
)
def test_what_we_write_reopens_and_runs_the_same(gbetui, tmp_path, stage, suffix, has_suffix):
    source, name = saved(tmp_path, "k.cl", SCALE), "out" + suffix * has_suffix
    if stage:
        saved(tmp_path, name, gbetui("dump", source, "--stage", stage).out)
    else:
        assert gbetui("build", source, "-o", name).status == 0
    assert gbetui("check", name).status == 0
    assert gbetui("run", name, "--json").json == gbetui("run", source, "--json").json


def test_bitcode_opens(gbetui, tmp_path):
    source = saved(tmp_path, "k.cl", SCALE)
    module = llvm.parse_assembly(gbetui("dump", source, "--stage", "llvm").out)
    module.triple = "spir64-unknown-unknown"
    path = saved(tmp_path, "k.bc", module.as_bitcode())
    assert "fadd float" in gbetui("dump", path, "--stage", "source").out
    assert gbetui("run", path, "--json").json == gbetui("run", source, "--json").json


def test_addressing_a64_is_recorded_as_the_reason(gbetui, tmp_path):
    ended = gbetui("dump", saved(tmp_path, "k.cl", SCALE), "--addressing", "a64")
    assert "pointer origins: A64: x, by --addressing a64" in ended.out
    assert "from buffer" not in ended.out


def test_build_refuses_code_that_breaks_a_rule_unless_forced(gbetui, tmp_path):
    path, out = saved(tmp_path, "k.asm", ILLEGAL_ASSEMBLY), saved(tmp_path, "out", "old")
    ended = gbetui("build", path, "-o", out)
    assert (ended.status, out.read_text()) == (1, "old")
    assert "--force" in ended.err
    assert gbetui("build", path, "-o", out, "--force").status == 0
    assert "dst-stride-exec-type" in gbetui("check", out).out


@pytest.mark.parametrize("out", ["k.cl", "./k.cl", "link", "h.h"])
def test_build_never_overwrites_an_input(gbetui, tmp_path, out):
    saved(tmp_path, "h.h", "// a header\n")
    (tmp_path / "link").symlink_to(saved(tmp_path, "k.cl", '#include "h.h"\n' + SCALE))
    before = (tmp_path / out).read_bytes()
    ended = gbetui("build", "k.cl", "-o", out)
    assert (ended.status, (tmp_path / out).read_bytes()) == (2, before)
    assert "would overwrite" in ended.err


def test_a_fault_of_ours_has_its_own_status_and_no_traceback(gbetui, tmp_path, monkeypatch):
    monkeypatch.delenv("GBETUI_TRACEBACK", raising=False)
    monkeypatch.setattr("gbetui.document.model.check_code", lambda *_: 1 / 0)
    ended = gbetui("check", saved(tmp_path, "k.asm", LEGAL_ASSEMBLY), "--json")
    assert ended.status == 3
    assert "internal error: ZeroDivisionError" in ended.err
    assert "Traceback" not in ended.err
    assert "ZeroDivisionError" in ended.json["errors"][0]["message"]


def process(*words, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run([sys.executable, *map(str, words)], text=True, timeout=120, **options)


def test_a_closed_pipe_ends_quietly(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    ended = process("-m", "gbetui", "dump", saved(tmp_path, "k.asm", LEGAL_ASSEMBLY), stdout=writer)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (141, "")


def test_a_users_own_backend_package_is_named(tmp_path):
    (tmp_path / "backend").mkdir()
    saved(tmp_path, "backend/__init__.py", "")
    ended = process("-m", "gbetui", "check", "k.cl", cwd=tmp_path)
    assert ended.returncode == 2
    assert "hides gbetui's own package" in ended.stderr
    assert "Traceback" not in ended.stderr


def test_the_first_frame_waits_for_no_heavy_import():
    script = "import sys, gbetui.cli.start_app, gbetui.app.application; print(*sys.modules)"
    modules = set(process("-c", script).stdout.split())
    assert "textual.app" in modules
    assert not modules & {"numpy", "numba", "llvmlite", "backend.isa", "pygments.lexers.asm"}


def test_the_first_stages_wait_for_no_heavy_import():
    script = "import sys, gbetui.views.inspectors.cursor, gbetui.model.margins; print(*sys.modules)"
    modules = set(process("-c", script).stdout.split())
    assert "gbetui.model.explorer" in modules
    assert not modules & {"numpy", "numba", "llvmlite", "backend.encode.zebin_writer"}


def test_a_plain_run_imports_nothing_for_devices():
    script = "import sys, gbetui.cli.running, gbetui.program; print(*sys.modules)"
    modules = process("-c", script).stdout.split()
    assert "gbetui.run.execute" in modules
    assert not [name for name in modules if "device" in name.split(".")]


def test_a_build_imports_no_heavy_library(tmp_path):
    source = tmp_path / "k.cl"
    source.write_text("kernel void k(global float *a) { *a = exp(*a); }")
    command = [sys.executable, "-X", "importtime", "-m", "gbetui", "build", source, "-o", "k.bin"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.rpartition(" ")[2] for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "llvmlite", "yaml", "elftools", "textual", "rich", "pygments"}
