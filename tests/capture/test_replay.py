"""A captured launch gives what it gave in its program, wherever its folder is."""

import itertools
import shutil
import struct

import numpy as np
import pytest

from backend.abi.images import Image
from backend.abi.launch import BufferFlag, Local
from backend.abi.samplers import Sampler
from backend.base.sources import Language, SourceFile
from backend.pipeline import CompileOptions, compile_linked
from backend.sim.driver import initial_program_data
from gbetui.document.model import Document, FileKind, Unit, zebin_of
from gbetui.document.settings import Settings
from gbetui.run.form import whole_spec
from gbetui.run.resolve import resolve
from gbetui.run.saving import save_launch
from gbetui.run.spec import LaunchSpec
from tests.capture.launching import SHIFT, Host, built
from tests.spirv.producers import by_clang
from tests.tools import require_tool


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path / "capture", check=True)


@pytest.fixture
def replay(gbetui, host, tmp_path):
    """Runs the last launch, once it is moved and all else is gone."""

    def run(*words):
        moved = shutil.copytree(host.folder / host.names[-1], tmp_path / "far away")
        for other in set(tmp_path.iterdir()) - {moved}:
            shutil.rmtree(other)
        ended = gbetui("run", "far away", "--json", *words)
        assert not ended.json["errors"]
        assert not ended.json["inferred"]
        return ended

    return run


def findings_of(outcome):
    if hasattr(outcome, "json"):
        return [(each["rule"], each["line"], each["message"]) for each in outcome.json["findings"]]
    return [(each.rule, each.line, each.message) for each in outcome.findings]


def test_every_kind_of_value_keeps_its_bits(host, replay):
    source = """
    typedef struct { char c; float f; } pair;
    typedef struct { long n[40]; } large;
    kernel void k(global uint *o, float nan, float tenth, half2 h, pair p, large big, char c,
                  local int *tile, global int *none, global float4 *odd) {
        tile[0] = 3;
        uint all[] = {as_uint(nan), as_uint(tenth), as_uint(h), p.c, as_uint(p.f), big.n[39], c,
                      tile[0], none == 0, as_uint(odd->y), get_global_id(1), get_work_dim()};
        for (int i = 0; i < 12; i++) o[i] = all[i];
    }"""
    document = built("#pragma OPENCL EXTENSION cl_khr_fp16 : enable" + source, target="xe-lp")
    out = np.zeros(12, np.uint32)
    values = [struct.pack("I", 0xFFC12345), 0.1, struct.pack("2e", -0.0, 6e-8)]
    values += [struct.pack("bf", -7, 2.5), np.arange(40).tobytes(), -3, Local(4), None]
    host.launch(document, "k", (1, 1), out, *values, np.arange(18, dtype=np.uint8), offset=(0, 5))
    assert (out[0], out[10]) == (0xFFC12345, 5)
    assert replay().buffers["o"].tolist() == out.tolist()


def test_buffers_of_any_type_and_size_keep_their_bytes(host, tmp_path):
    types = ["void", "char", "bool", "half", "float3", "double", "ulong16", "odd", "mixed", "alike"]
    source = """#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    typedef struct { char c[3]; short s; } odd;
    typedef struct { float f; long n; } mixed;
    typedef struct { float x, y, z; } alike;
    kernel void k("""
    document = built(source + ", ".join(f"global {t} *p{n}" for n, t in enumerate(types)) + ") {}")
    random = np.random.default_rng(0)
    for size, top in itertools.product((1, 6, 12, 50, 384), (1, 256)):
        buffers = [random.integers(0, top, size, np.uint8) for _ in types]
        host.launch(document, "k", 1, *buffers)
        file = host.folder / host.names[-1] / "program.launch.toml"
        launch = resolve(document.unit("k"), LaunchSpec(file=str(file)))
        assert [*map(bytes, launch.kernel.arguments)] == [*map(bytes, buffers)]


def test_the_form_saves_into_a_capture(host, replay):
    memory = np.arange(9, dtype=np.int32)
    flags = {1: BufferFlag.READ_ONLY}
    host.launch(built(SHIFT), "shift", 4, memory[4:], memory[:5], 0, buffer_flags=flags)
    unit = built(SHIFT, host.folder / host.names[0] / "program.cl").unit("shift")
    save_launch(unit, whole_spec(unit, LaunchSpec(arguments={"by": "1"})))
    ended = replay()
    assert ended.buffers["in"].tolist() == [0, 1, 2, 3, 2]
    assert ended.json["launch"]["arguments"]["in"] == "ro:far away/data/1-in.npy"


@pytest.mark.parametrize(("out", "inside"), [((0, 16), (0, 16)), ((4, 20), (0, 16))])
def test_buffers_still_share_their_memory(host, replay, out, inside):
    memory = np.arange(20, dtype=np.int32) * 10
    live = host.launch(built(SHIFT), "shift", 12, memory[slice(*out)], memory[slice(*inside)], 1)
    ended = replay()
    assert ended.buffers["in"].tolist() == memory[:16].tolist() != [*range(0, 160, 10)]
    assert findings_of(ended) == findings_of(live)


def test_bytes_that_were_never_written_stay_so(host, replay):
    source = """kernel void k(global int *o, global int *part, global int *wo) {
        if (part[0]) o[0] = 1;
        if (part[1]) o[1] = 1;
        o[2] = *wo;
    }"""
    flags = {1: BufferFlag.UNINITIALIZED, 2: BufferFlag.WRITE_ONLY}
    buffers = [np.zeros(size, np.int32) for size in (3, 2, 1)]
    unset = {1: np.arange(8) >= 4}
    live = host.launch(built(source), "k", 1, *buffers, buffer_flags=flags, unset=unset)
    assert {each[:2] for each in findings_of(live)} == {("uninitialized", 3), ("access-mode", 4)}
    assert findings_of(replay()) == findings_of(live)


def test_images_and_samplers(host, replay):
    source = """kernel void k(read_only image2d_t a, sampler_t s, write_only image2d_t b,
                              global uchar *under) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imagef(b, at, read_imagef(a, s, convert_float2(at) * 0.37f));
    }"""
    texels = np.arange(48, dtype=np.uint8).reshape(3, 4, 4) * 5
    first = Image(texels, order="BGRA", type="unorm_int8")
    second = Image(np.zeros((3, 4), np.uint16), order="R", type="unorm_int16")
    under = second.array.reshape(-1).view(np.uint8)
    host.launch(built(source), "k", (4, 3), first, Sampler("repeat", "linear"), second, under)
    buffers = replay().buffers
    assert buffers["b"].tolist() == second.array.ravel().tolist()
    assert buffers["under"].tolist() == under.tolist()
    assert under.any()


def test_program_scope_variables(host, replay, gbetui):
    source = """global int calls = 5;
    kernel void k(global int *o) { *o = ++calls; }"""
    document = built(source, options=("-cl-std=CL2.0",))
    data = initial_program_data(document.unit("k").executable)
    for _ in range(3):
        host.launch(document, "k", 1, np.zeros(1, np.int32), program_data=data)
    assert replay().buffers["o"].tolist() == [8]
    with open("far away/program.cl", "w") as file:
        file.write(source.replace("calls", "other"))
    assert "program-scope variables in another way" in gbetui("run", "far away").err


def test_headers_come_along_however_they_are_named(host, replay, tmp_path):
    headers = {
        "app/src/near.h": '#include "../up.h"\n#define A 1',
        "app/up.h": "#define B 20",
        "lib/one/include/sub/x.h": "#define C 300",
        "lib/two/include/x.h": "#define D 4000",
        "etc/a/b/full.h": "#define E 50000",
        "etc/c/d/by_macro.h": "#define F 600000",
    }
    for name, text in headers.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    source = f"""#include "near.h"
    #include <sub/x.h>
    #include <x.h>
    #include "{tmp_path}/etc/a/b/full.h"
    #include NAMED
    kernel void k(global int *o) {{ *o = A + B + C + D + E + F + G; }}"""
    options = ("-I", f"{tmp_path}/lib/one/include", f"-I{tmp_path}/lib/two/include", "-I/unused")
    options += (f'-DNAMED="{tmp_path}/etc/c/d/by_macro.h"', "-D", "G=(7000000 + 0)")
    document = built(source, tmp_path / "app/src/program.cl", options=options)
    host.launch(document, "k", 1, np.zeros(1, np.int32))
    texts = [path.read_text() for path in host.folder.rglob("*") if path.is_file()]
    assert not any(str(tmp_path) in text or "unused" in text for text in texts)
    assert replay().buffers["o"].tolist() == [7654321]


def test_sources_that_were_compiled_apart(host, replay, tmp_path):
    def part(name, text, option, header):
        includes = ((str(tmp_path / "own.h"), header),)
        content = f'#include "own.h"\n{text}'
        return SourceFile(str(tmp_path / name), Language.OPENCL, content, (option,), includes)

    main = "int f(void); kernel void k(global int *o) { *o = f() + N + M; }"
    parts = [
        part("a.cl", main, "-DN=1", "#define M 20"),
        part("b.cl", "int f(void) { return N + M; }", "-DN=300", "#define M 4000"),
    ]
    document = Document(parts[0].path, Settings(), kind=FileKind.LINKED, inputs=parts)
    program = compile_linked(parts, CompileOptions(document.target))
    document.sources = program.sources
    document.units = {"k": Unit(program.kernels["k"], document.path, document.target)}
    host.launch(document, "k", 1, np.zeros(1, np.int32))
    assert replay().buffers["o"].tolist() == [4321]


@pytest.mark.parametrize("form", ["binary", "spirv", "ocloc"])
def test_programs_that_are_not_our_build_of_source(host, replay, form):
    if form == "binary":
        document = built(zebin_of(built(SHIFT, target="xe-lp").select(None)), "program")
    elif form == "spirv":
        document = built(by_clang(SHIFT), "program")
    else:
        require_tool("ocloc")
        document = built(SHIFT, compiler="ocloc")
    out = np.zeros(8, np.int32)
    live = host.launch(document, "shift", 8, out, np.arange(8, dtype=np.int32), 1)
    ended = replay()
    first = next(iter(ended.json["buffers"].values()))
    assert np.array(first["after"], first["dtype"]).tobytes() == out.tobytes()
    assert ended.json["instructions"] == live.instructions
    assert findings_of(ended) == findings_of(live) != []
