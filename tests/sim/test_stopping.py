"""Where a session stops: at findings, under conditions, and at the writer of a value."""

from functools import cache

import numpy as np
import pytest

import gbetui

FAULTY = """kernel void k(global int *a, global int *b, int rounds) {
    int i = get_global_id(0), sum = 0;
    for (int j = 0; j < rounds; j++)
        sum += a[i + (j & 3)];
    b[i + 2] = sum;
}"""
BODIES = """typedef struct { float4 at; float mass; int links[2]; } Body;
kernel void k(global Body *p, global int *x, global float *out, int n) {
    int gid = get_global_id(0), i = 15 - gid, negative = -gid;
    uint large = 0x80000000u + gid;
    float4 v = p[gid].at;
    float acc[2][3] = {{0}};
    global int *row = x + 2;
    for (int j = 0; j < n; j++) {
        for (int r = 0; r < 2; r++)
            for (int c = 0; c < 3; c++)
                acc[r][c] += gid * (r + c);
        atomic_add(x + 19, j + gid);
    }
    out[gid] = acc[1][2] * acc[0][1] + acc[1][1] + length(v) + row[i];
}"""
BODY = np.dtype({"names": ["at", "mass", "links"], "formats": ["4f", "f", "2i"], "itemsize": 32})


@cache
def compiled(source, *options):
    return gbetui.compile(source, *options, simd=16)["k"]


def faulty(rounds=4):
    session = compiled(FAULTY).debug(32, 16, np.ones(32, np.int32), np.zeros(32, np.int32), rounds)
    session.stops_at_findings = True
    return session


def trail(move):
    stops = []
    while (stop := move()).reason not in ("finished", "start"):
        stops.append((stop.reason, stop.finding and stop.finding.line, move.__self__.work_item))
    return stops


def test_continuing_stops_once_at_each_fault_in_both_directions():
    session = faulty()
    expected = [("finding", 4, (31,)), ("finding", 5, (30,))]
    assert trail(session.resume) == expected
    assert trail(session.resume_back) == expected[::-1]
    stop = session.resume()
    assert "read of a[32]" in stop.message and session.line == 4
    assert not all(access.is_inside for access in session.effect().accesses)


def test_resuming_runs_past_findings_by_default():
    session = compiled(FAULTY).debug(32, 16, np.ones(32, np.int32), np.zeros(32, np.int32), 4)
    assert session.resume().reason == "finished" and len(session.findings) == 2
    assert session.resume_back().reason == "start"


def test_a_finding_ends_a_run_that_would_go_on_for_long():
    session = compiled(FAULTY).debug(
        16, 16, np.ones(16, np.int32), np.zeros(32, np.int32), 2**31 - 1
    )
    session.stops_at_findings = True
    assert session.resume().reason == "finding" and session.executed < 100


def test_findings_and_breakpoints_come_in_the_order_of_the_run():
    session = faulty()
    session.break_at(line=5)
    reasons = [reason for reason, *_ in trail(session.resume)]
    assert reasons == ["breakpoint", "finding", "breakpoint", "finding"]
    assert [reason for reason, *_ in trail(session.resume_back)] == reasons[::-1]


def test_a_race_that_a_checked_run_found_stops_the_session():
    kernel = compiled("kernel void k(global int *o) { o[get_global_id(0) / 2] = get_local_id(0); }")
    findings = kernel.run(16, 16, np.zeros(8, np.int32), check=True).findings
    session = kernel.debug(16, 16, np.zeros(8, np.int32))
    session.expect(findings)
    session.stops_at_findings = True
    assert session.resume().finding.rule == "data-race"
    assert session.resume().reason == "finished"


def bodies(options=""):
    p = np.zeros(16, BODY)
    p["at"] = np.arange(64).reshape(16, 4)
    p["mass"] = np.arange(16) / 10
    p["links"][:, 1] = np.arange(16) * 3
    x = np.arange(20, dtype=np.int32) * 2
    return compiled(BODIES, options).debug(16, 16, p, x, np.zeros(16, np.float32), 3)


@pytest.mark.parametrize(
    ("condition", "item"),
    [
        ("x[i] < 7", 12),
        ("x[i + 1] == 2 * gid", 8),
        ("acc[1][2] == 42 && gid != 14", 7),
        ("v.y == 21 || v.s2 == 100", 5),
        ("v[3] == 11", 2),
        ("p[gid].mass == 0.3", 3),
        ("p[i].links[1] == 6 && p[gid].at.x > 0", 13),
        ("gid > 3 && !(gid < 9 || gid % 2)", 10),
        ("gid == 1 || gid == 6 && j == 7", 1),
        ("gid & 4 == 4", 1),
        ("negative / 4 == -1 && negative % 4 == -3", 7),
        ("gid > 0 && negative > large", 1),
        ("large + large == 8", 4),
        ("gid << 33 == 010", 4),
        ("gid && 12 / gid == 2", 5),
        ("get_global_id(0) == 11", 11),
        ("gid > 99", None),
        ("gid == 1_0", 10),
        ("gid == 0o11", 9),
        ("p[gid].mass == nan", None),
        ("x[3].0:d == 7", None),
    ],
)
def test_a_condition_means_what_it_does_in_c(condition, item):
    session = bodies("-cl-opt-disable" if "acc" not in condition and "v" in condition else "")
    session.break_at(line=12, condition=condition)
    stop = session.resume()
    assert "no answer" not in stop.message
    assert (session.work_item if stop.point else None) == (item and (item,))


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("gid = 3", "write =="),
        ("gid > 3 and j", "write &&"),
        ("(gid > 3", r"ends where \) should come"),
        ("sin(gid) > 0", "cannot call sin"),
        ("p->mass > 0", "write p"),
        ("j++", "cannot change"),
        ("p[gid].weight > 0", "no member .weight; it has .at.x, .mass"),
        ("v[4] > 0", "outside v"),
        ("v[1][0] > 0", "such as v.x"),
        ("row[i] == 10", "its address is unknown"),
        ("gid[0]", "gid is one int"),
        ("x[1.5]", "must be an integer"),
        ("p[0].mass & 1", "needs integers"),
        ("gid < 0 && nope", "no 'nope'; the variables there are p, x"),
        ("(" * 50 + "1" + ")" * 50, "levels deep"),
        ("1+" * 300, "at most"),
    ],
)
def test_a_bad_condition_is_refused_with_its_reason(condition, words):
    with pytest.raises(gbetui.Error, match=words):
        bodies().break_at(line=12, condition=condition)


@pytest.mark.parametrize("part", ["v.z", "v.s2", "v[2]"])
def test_a_component_has_all_its_names_where_the_others_are_optimised_away(part):
    source = """kernel void k(global float4 *p, global float *o) {
        float4 v = p[get_global_id(0)] * 3; o[16] = dot(v, v);
        barrier(CLK_GLOBAL_MEM_FENCE);
        o[get_global_id(0)] = v.z;
    }"""
    p = np.arange(64, dtype=np.float32)
    session = compiled(source).debug(16, 16, p, np.zeros(17, np.float32))
    session.break_at(line=4, condition=f"{part} == 30")
    assert session.resume().reason == "breakpoint" and session.work_item == (2,)
    assert "v.z" in [each.name for each in session.variables()]


def test_a_condition_without_an_answer_stops_and_says_why():
    session = bodies()
    session.break_at(line=12, condition="x[gid + 10] < 0")
    assert "x[20] is outside x" in session.resume().message and session.work_item == (10,)


@pytest.mark.parametrize("stage", ["binary", "select"])
def test_who_wrote_leads_from_an_element_through_a_variable_to_a_load(stage):
    source = """kernel void k(global int *a, global int *o) {
        int i = get_global_id(0), best = -1;
        for (int j = 0; j < i; j++) {
            if (a[j + 16]) continue;
            best = a[j + i];
            o[16] = j;
        }
        o[i] = best;
    }"""
    skipped = np.arange(32, dtype=np.int32)
    skipped[16:19] = 0
    session = compiled(source).debug(16, 16, skipped, np.zeros(17, np.int32), stage=stage)
    session.resume()
    assert session.who_wrote("o[9]").message == "work-item 9 writes o[9] here"
    assert session.who_wrote("best").message == "work-item 9 writes best here"
    assert session.line == 5
    assert [each.text for each in session.effect().accesses if each.channel == 9] == ["a[11]"]


def test_a_members_place_is_read_written_and_watched():
    session = bodies()
    session.write("p[2].links[1]", 77)
    assert session.read("p[2].links").tolist() == [0, 77]
    assert session.read("p[2].at.z").tolist() == [10]
    assert session.who_wrote("p[2].links[1]").message == "p[2].links[1] was edited here"
