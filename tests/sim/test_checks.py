"""Each check finds what is planted, says it in the source's terms, and is silent on clean code."""

import re
import subprocess
from functools import cache

import numpy as np
import pytest

import gbetui
from backend.abi.launch import make_launch
from backend.isa.messages import Kind
from backend.isa.targets import GEN9
from backend.sim import observer
from backend.sim.control import CHECK_KINDS
from gbetui.debug.session import Session
from gbetui.run.checking import build_for_checks, launch_for
from gbetui.run.code import KernelCode
from gbetui.run.launch import Launch
from tests.compiler.random_kernels import generator
from tests.encode.ocloc import intel_executable
from tests.inputs import SAMPLES
from tests.sim import harness
from tests.sim.planted import (
    BARRIER,
    BOUNDS,
    CLEAN,
    COPY,
    FAULTY,
    GIVES_UP,
    GLOBAL_SIZE,
    LOCAL,
    LOCAL_SIZE,
    PADDED,
    RACE,
    UNSET,
    Case,
    arguments,
)
from tests.tools import require_tool

CASES = FAULTY | CLEAN
PICK = "(f0.0) sel (8) r20.0<1>:d r10.0<8;8,1>:d r30.0<8;8,1>:d"
PICK_BY_ANY = "(f0.0.any8h) sel (8) r20.0<1>:d r10.0<8;8,1>:d 1:w"


@cache
def kernel_of(source, **settings):
    return gbetui.compile(source, **settings)["k"]


def checked(case, **options):
    run = kernel_of(case.source).run
    return run(GLOBAL_SIZE, LOCAL_SIZE, *arguments(), **{"check": True} | options)


def messages(result):
    return [finding.message for finding in result.findings]


@pytest.mark.parametrize("name", CASES)
def test_a_planted_fault_is_the_only_finding(name):
    case, result = CASES[name], checked(CASES[name])
    found = [(finding.rule, finding.message) for finding in result.findings]
    assert found == [(case.rule, case.message)] * bool(case.rule)
    assert not result.notes and result.ending == "finished"


OCLGRIND_WORDS = {
    BOUNDS: "Invalid (read|write)|exceeds static array",
    BARRIER: "divergence",
    RACE: "data race",
    COPY: "without waiting|Invalid wait event",
    UNSET: "[Uu]ninitiali[sz]ed",
}


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name].oclgrind != GIVES_UP])
def test_oclgrind_agrees(name, tmp_path):
    require_tool("oclgrind")
    case, size = CASES[name], 4 * GLOBAL_SIZE
    (tmp_path / "k.cl").write_text(case.source)
    launch = f"k.cl k {GLOBAL_SIZE} 1 1 {LOCAL_SIZE} 1 1".replace(" ", "\n", 2)
    values = f"<size={size} fill=0>\n<size={size} range=0:1:{GLOBAL_SIZE - 1}>\n<size=4>\n8\n"
    (tmp_path / "k.sim").write_text(f"{launch}\n{values}")
    options = "--data-races", "--uninitialized", "--build-options", "-cl-opt-disable"
    command = ["oclgrind-kernel", *options, "--num-threads", "1", "k.sim"]
    child = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    verdicts = {rule for rule, words in OCLGRIND_WORDS.items() if re.search(words, child.stderr)}
    expected = case.rule if case.oclgrind is None else case.oclgrind
    assert child.returncode == 0 and "FATAL" not in child.stderr, child.stderr
    assert expected in verdicts if expected else not verdicts, child.stderr[:1000]


def test_a_fault_is_counted_and_its_kind_can_be_turned_off():
    case = Case("int x;\no[i / 2] = a[i + 2] + i;\nif (x) n = 0;\no[63] = n;")
    counts = {finding.rule: finding.count for finding in checked(case).findings}
    assert counts.keys() == {BOUNDS, RACE, UNSET}
    assert (counts[BOUNDS], counts[RACE], counts[UNSET]) == (2, 32, 64)
    for kind in counts:
        assert {each.rule for each in checked(case, ignore=[kind]).findings} == {*counts} - {kind}
    case = Case("o[i / 2] = a[i + 2];")
    assert [each.rule for each in checked(case, check=False).findings] == [BOUNDS]
    assert not checked(case, check=False, ignore=[BOUNDS]).findings


def test_two_faults_of_a_kind_are_two_findings():
    case = Case("int x, y;\no[i] = x;\nif (y) o[i] = 1;")
    assert [finding.line for finding in checked(case).findings] == [4, 5]


def test_checks_change_no_result_and_run_the_kernel_once():
    kernel = kernel_of(Case('o[i] += a[i] + 1; if (!i) printf("once");').source)
    plain, careful = arguments(), arguments()
    first, second = kernel.run(64, 32, *plain), kernel.run(64, 32, *careful, check=True)
    assert careful[0].tolist() == plain[0].tolist() == [*range(1, 65)]
    assert (second.output, second.instructions) == ("once", first.instructions)


def test_one_array_passed_twice_races_with_itself():
    data = np.zeros(64, np.int32)
    result = kernel_of(Case("o[i] = a[i ^ 1] + 1;").source).run(64, 32, data, data, 0, check=True)
    assert [finding.rule for finding in result.findings] == [RACE]


@pytest.mark.parametrize("is_writable", [True, False])
@pytest.mark.parametrize(("shift", "races"), [(0, False), (1, True), (63, True), (64, False)])
def test_a_const_input_races_with_an_output_that_overlaps_it(shift, races, is_writable):
    source = """kernel void k(global const int *a, global int *o) {
        int i = get_global_id(0); o[i] = a[i] + 1; }"""
    data = np.zeros(128, np.int32)
    view = data[:64]
    view.flags.writeable = is_writable
    result = kernel_of(source).run(64, 32, view, data[shift:][:64], check=True)
    assert [finding.rule for finding in result.findings] == [RACE] * races


def test_one_array_as_a_const_input_and_then_the_output():
    source = """kernel void k(global const int *a, global int *o) {
        int i = get_global_id(0); o[i] = a[i ^ 1]; }"""
    data = np.arange(64, dtype=np.int32)
    result = kernel_of(source).run(64, 32, data, data, check=True)
    assert [finding.rule for finding in result.findings] == [RACE]


@pytest.mark.parametrize(("start", "races"), [(3, True), (4, False)])
def test_views_of_other_types_race_byte_by_byte(start, races):
    source = """kernel void k(global int *o, global char *c) {
        if (get_global_id(0)) c[0] = 1; else o[0] = 2; }"""
    data = np.zeros(4, np.int32)
    result = kernel_of(source).run(2, 2, data, data.view(np.int8)[start:], check=True)
    assert [finding.rule for finding in result.findings] == [RACE] * races


@pytest.mark.parametrize(
    ("flag", "body", "message"),
    [
        ("ro", "o[i] = p[i].x;", None),
        ("ro", "p[1] = 0;", "write to p[1], which is in a read-only buffer"),
        ("ro", "atomic_inc((global int *)p);", "write to p[0], which is in a read-only buffer"),
        ("wo", "p[i] = o[i];", None),
        ("wo", "p[i].y = 1; p[i].zx = 2;", None),
        ("wo", "p[i].y += 1;", "read of p[0], which is in a write-only buffer"),
        ("noinit", "p[i].y = 1; o[i] = p[i].y;", None),
        ("noinit", "p[i].y = 1; o[i] = p[i].x;", "written to o[0] depends on p[0], which is not"),
        ("noinit", "p[i] += 1;", "written to p[0] depends on p[0], which is not set"),
        ("noinit", "atomic_inc((global int *)p);", "depends on p[0], which is not set"),
        ("noinit", "atomic_xchg((global int *)p, 1);", None),
    ],
)
def test_the_flags_of_a_sim_file(flag, body, message, tmp_path, command):
    head = "kernel void k(global int *o, global int4 *p) { int i = get_global_id(0);"
    (tmp_path / "k.cl").write_text(f"{head} {body} }}")
    contents = "" if flag == "noinit" else "fill=0"
    sim = tmp_path / "k.sim"
    sim.write_text(f"k.cl\nk\n2 1 1\n1 1 1\n<size=8 fill=0>\n<size=32 {contents} {flag}>\n")
    found = command("run", sim, "--check", "--json").json["findings"]
    assert [message in each["message"] for each in found] == [True] * bool(message)
    assert command("run", sim, "--check", "--arg", "p=ones:2").status == 0


def test_a_local_argument_has_bounds_of_its_own():
    source = """kernel void k(global int *o, local int *s, local int *t) {
        int l = get_local_id(0); s[l + 1] = t[l] = l; o[l] = t[l]; }"""
    local = gbetui.Local(32)
    result = kernel_of(source).run(8, 8, np.zeros(8, np.int32), local, local, check=True)
    assert messages(result) == ["write to s[8], 8 elements, work-item 7, line 2"]


@pytest.mark.parametrize(
    ("element", "body", "unset"),
    [
        ("S", "S s; s.c = 1; s.v = 2;", False),
        ("S", "S s; s.c = 1;", True),
        ("float3", "float3 s; s.x = s.y = s.z = 1;", False),
        ("float3", "float3 s; s.x = s.y = 1;", True),
        ("U", "U s; s.c = 1;", False),
        ("U", "U s;", True),
    ],
)
def test_padding_may_be_stored_unset(element, body, unset):
    types = f"{PADDED} typedef union {{ char c; int v; }} U;"
    kernel = kernel_of(f"{types} kernel void k(global {element} *o) {{ {body} *o = s; }}")
    result = kernel.run(1, 1, np.zeros(16, np.uint8), check=True)
    assert [finding.rule for finding in result.findings] == [UNSET] * unset


@pytest.mark.parametrize(("partner", "races"), [(1, False), (16, True)])
def test_a_sub_group_barrier_orders_only_its_own_lanes(partner, races):
    body = f"local int t[32]; t[l] = i; sub_group_{LOCAL} o[i] = t[l ^ {partner}];"
    kernel = kernel_of(Case(body).source)
    assert len(kernel.run(64, 32, *arguments(), check=True).findings) == races


def test_a_sub_group_barrier_orders_only_the_memory_that_it_names():
    result = checked(Case(f"o[i] = i; sub_group_{LOCAL} {LOCAL} if (o[i ^ 1] < 0) o[i] = 0;"))
    assert [finding.rule for finding in result.findings] == [RACE]


@pytest.mark.parametrize("body", ["o[i] = v[l];", "v[l] = 1; o[i] = v.x;"])
def test_an_index_must_stay_inside_a_vector(body):
    result = checked(Case(f"int4 v = i; {body}"))
    assert messages(result) == ["index 4 is outside a vector of 4 components, work-item 4, line 3"]


def test_generic_pointers_can_be_checked():
    case = Case("int t[2] = {1, 2}, *p; p = t; o[i] = p[l];")
    result = kernel_of(case.source, options="-cl-std=CL2.0").run(64, 32, *arguments(), check=True)
    assert messages(result) == ["read of t[2], 2 elements, work-item 2, line 3"]


def test_a_loop_that_only_the_unoptimised_build_never_leaves():
    result = checked(Case("int j, s = 0;\nwhile (j < 0) s += n;\no[i] = s;"))
    assert messages(result) == ["a branch depends on j, which is not set, work-item 0, line 4"]
    assert "did not finish" in result.notes[0]


def test_a_run_with_more_phases_than_a_cell_holds_is_refused(monkeypatch):
    monkeypatch.setattr(observer, "MAX_PHASES", 1)
    with pytest.raises(gbetui.Error, match="at most 1 work-groups, barriers and fences"):
        checked(FAULTY["lanes write one element"])


def test_a_buffer_past_the_limit_is_named(monkeypatch):
    monkeypatch.setattr(observer, "MAX_CELL_BYTES", 1000)
    result = checked(FAULTY["lanes write one element"])
    assert {*result.notes} == {f"{name} is too large to be checked for data races" for name in "oa"}


@pytest.mark.parametrize("name", ["groups write one element", "an unset scalar"])
def test_a_session_goes_to_the_moment_of_a_finding(name):
    kernel, (finding,) = kernel_of(FAULTY[name].source), checked(FAULTY[name]).findings
    session = kernel.debug(GLOBAL_SIZE, LOCAL_SIZE, *arguments())
    stop = session.go_to_finding(finding)
    assert (stop.reason, session.work_item) == ("finding", finding.work_item)
    assert ("unoptimised" in stop.message) == finding.is_unoptimised == (finding.rule != RACE)
    if finding.is_unoptimised:
        unit = build_for_checks(kernel._document, kernel._unit).unit("k")
        launch = make_launch(
            kernel._unit.interface, GLOBAL_SIZE, LOCAL_SIZE, arguments(), target=GEN9
        )
        session = Session(KernelCode(unit), Launch(launch_for(unit, launch)))
        session.go_to_finding(finding)
    access = next(each for each in session.effect().accesses if each.channel == session.channel)
    assert session.line == finding.line and f" {access.text}" in finding.message


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
def test_the_samples_are_clean(path, command):
    for name in gbetui.load(path):
        ended = command("run", path, "--kernel", name, "--check")
        assert ended.status == 0, ended


def test_a_random_kernel_is_clean():
    kernel = gbetui.compile(generator.generate(1))["random_kernel"]
    sizes = generator.GLOBAL_SIZE, generator.LOCAL_SIZE
    result = kernel.run(*sizes, *generator.arguments(1), check=True)
    assert not result.findings and not result.notes


@pytest.mark.parametrize(
    "name",
    [
        "a sum without atomics",
        "a missing barrier within a thread",
        "unset local memory",
        "an unset element",
        "an exchange through global memory",
        "atomics",
        "64-bit local atomics",
        "a read beside exchanges that fail",
    ],
)
def test_the_checks_also_judge_intels_code(name):
    case = CASES[name]
    outcome = harness.launch(
        intel_executable(case.source, "k"), 64, 32, *arguments(), checks=CHECK_KINDS
    )
    assert [finding.rule for finding in outcome.findings] == [case.rule] * bool(case.rule)


def test_intels_lock_does_not_cover_a_plain_read():
    clean = CLEAN["64-bit local atomics"]
    case = clean._replace(body=clean.body.replace(f"(long)l); {LOCAL}", "(long)l);"))
    code = intel_executable(case.source, "k")
    outcome = harness.launch(code, 64, 32, *arguments(), checks=CHECK_KINDS)
    assert {finding.rule for finding in outcome.findings} == {RACE}


@pytest.mark.parametrize(
    ("text", "source"),
    [
        ("mov (8) r20.0<1>:ud r30.0<8;8,1>:ud", "byte 0 of r30"),
        ("and (8) r20.0<1>:ud r30.0<8;8,1>:ud 0:ud", None),
        ("or (8) r20.0<1>:d r30.0<8;8,1>:d -1:d", None),
        ("xor (8) r20.0<1>:ud r30.0<8;8,1>:ud r30.0<8;8,1>:ud", None),
        ("mul (8) r20.0<1>:d r30.0<8;8,1>:d 0:w", None),
        ("mov (8) r20.0<2>:uw 1:uw", "byte 2 of r20"),
        ("mov (8) r20.0<2>:uw 1:uw\nshl (8) r20.0<1>:ud r20.0<8;8,1>:ud 16:w", None),
        ("mov (8) r20.0<2>:uw 1:uw\nshl (8) r20.0<1>:ud r20.0<8;8,1>:ud 15:w", "byte 2 of r20"),
        ("mov (8) r20.1<2>:uw 1:uw\nasr (8) r20.0<1>:d r20.0<8;8,1>:d 16:w", None),
        ("mov (8) r20.0<1>:d 0:w\n(f1.1) mov (8) r20.0<1>:d 1:w", "f1.1"),
        (
            "(W) mov (1) f0.0<1>:uw 0xFF:uw\n" + PICK,
            None,
        ),
        (
            "(W) mov (1) f0.0<1>:uw 0xF7:uw\n" + PICK,
            "byte 12 of r30",
        ),
        (
            "cmp (1) (eq)f0.0 null<1>:d r10.0<0;1,0>:d 0:w\n" + PICK_BY_ANY,
            None,
        ),
        (
            "cmp (1) (ne)f0.0 null<1>:d r10.0<0;1,0>:d 0:w\n" + PICK_BY_ANY,
            "f0.0",
        ),
        ("mov (8) r20.0<1>:d acc0.0<8;8,1>:d", "acc0"),
        ("(W) and (1) a0.0<1>:uw a0.0<0;1,0>:uw 32:uw\nmov (8) r20.0<1>:d r[a0.0]<8;8,1>:d", "a0"),
        ("(W) mov (1) a0.0<1>:uw 320:uw\nmov (8) r20.0<1>:d r[a0.0]<8;8,1>:d", None),
    ],
)
def test_undefined_bits_in_assembly(text, source):
    text += "\nshl (8) r12.0<1>:ud r10.0<8;8,1>:ud 2:w\n" + harness.send(
        Kind.UNTYPED_WRITE, data="r20"
    )
    outcome = harness.launch(harness.kernel(text), 8, 8, np.zeros(8, np.uint32), checks=CHECK_KINDS)
    found = [re.search("depends on (.*), which", each)[1] for each in messages(outcome)]
    assert found == [source] * bool(source)


@pytest.mark.parametrize("name", [name for name in FAULTY if " barrier" in FAULTY[name].message])
def test_a_session_goes_to_a_divergent_barrier(name):
    (finding,) = checked(FAULTY[name], check=False).findings
    session = kernel_of(FAULTY[name].source).debug(GLOBAL_SIZE, LOCAL_SIZE, *arguments())
    assert session.go_to_finding(finding).message == finding.message
    assert "barrier(" in FAULTY[name].source.split("\n")[session.line - 1]
