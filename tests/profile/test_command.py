"""`gbetui profile`: its table, its JSON and its baseline."""

import json

import numpy as np
import pytest

from tests.inputs import ENDLESS, LEGAL_ASSEMBLY, saved

STRIDED = """\
kernel void k(global const float *a, global float *o, int s) {
    int i = get_global_id(0);
    float x = a[i * s];
    o[i] = x;
}
"""
LAUNCH = ["--global", "1024", "--local", "64", "--simd", "16", "--arg", "a=ones:16384"]


@pytest.fixture
def profile(gbetui, tmp_path):
    path = saved(tmp_path, "k.cl", STRIDED)
    return lambda stride, *words: gbetui("profile", path, *LAUNCH, f"--arg=s={stride}", *words)


@pytest.fixture
def baseline(profile, tmp_path):
    path = tmp_path / "before.json"
    path.write_text(profile(1, "--json").out)
    return path


def test_json_tells_a_scattered_load_from_a_coalesced_one(profile):
    near, far = (profile(stride, "--json").json for stride in (1, 16))
    assert near["version"] == 1 and near["complete"] and not near["advice"]
    assert near["totals"]["instructions"] == far["totals"]["instructions"] == far["instructions"]
    assert near["totals"]["estimated_cycles"] < far["totals"]["estimated_cycles"]
    assert {each["line"]: each["cache_lines"] for each in far["lines"] if each["cache_lines"]} == {
        3: 1024,
        4: 64,
    }
    for parts in (far["lines"], far["by_instruction"]):
        assert {name: sum(each[name] for each in parts) for name in far["totals"]} == far["totals"]
    (advice,) = far["advice"]
    assert advice["message"].startswith("line 3 touches 16 cache lines where 1 would do")
    (send,) = (each for each in far["by_instruction"] if each["offset"] == advice["offset"])
    assert send["worst_access"]["offsets"] == [*range(0, 1024, 64)]


def test_the_table_has_a_row_for_each_line_and_labels_estimates(profile, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    ended = profile(16)
    lines = [" ".join(line.split()) for line in ended.out.splitlines()]
    assert ended.status == 0
    assert any(each.endswith("64 4,096 1,024 64 float x = a[i * s];") for each in lines)
    assert "estimated cache fewest" in lines
    assert any(each.startswith("estimated, not measured: ") for each in lines)
    assert "note: the estimate sampled 4 of 16 work-groups; the counts cover them all" in lines
    assert "send" in profile(16, "--by-instruction").out

    monkeypatch.setenv("COLUMNS", "72")
    table = profile(16).out.split("\n\n")[1]
    assert max(map(len, table.splitlines())) <= 72 and "a[i * s]" in table


def test_it_takes_the_options_of_run(profile, tmp_path):
    assert profile(1, "--check", "--out", "out.npz").status == 0
    assert (np.load(tmp_path / "out.npz")["o"] == 1).all()
    assert profile(1, "--expect", "out.npz").status == 0
    ended = profile(17)
    assert ended.status == 1 and "out-of-bounds: read" in ended.out


def test_bare_code_and_binaries_can_be_profiled(gbetui, tmp_path):
    bare = gbetui("profile", saved(tmp_path, "k.asm", LEGAL_ASSEMBLY), "--json").json
    assert bare["totals"]["instructions"] == bare["instructions"] > 0
    assert gbetui("build", saved(tmp_path, "k.cl", STRIDED), "-o", "k.bin").status == 0
    launch = [word for word in LAUNCH if word not in ("--simd", "16")]
    ended = gbetui("profile", "k.bin", *launch, "--arg", "s=16", "--arg", "o=zeros:1024")
    assert "offset" in ended.out and "advice: the instruction at 0x" in ended.out


def test_an_unfinished_run_has_no_estimate_and_is_no_baseline(gbetui, tmp_path, baseline):
    words = "profile", saved(tmp_path, "endless.cl", ENDLESS), "--step-limit", "500"
    ended = gbetui(*words, "--json")
    assert (ended.status, ended.json["complete"], ended.json["estimate"]) == (1, False, None)
    assert ended.json["totals"]["estimated_cycles"] is None
    assert "not compared" in gbetui(*words, "--baseline", baseline).err
    baseline.write_text(ended.out)
    assert "did not finish" in gbetui(*words, "--baseline", baseline).err


def test_a_regression_past_the_threshold_exits_with_1(profile, baseline):
    assert profile(1, "--baseline", baseline, "--threshold", "0").status == 0
    ended = profile(16, "--baseline", baseline)
    assert ended.status == 1
    assert "cache lines: from 128 to 1,088 (+750.0%), a regression" in ended.out
    found = profile(16, "--baseline", baseline, "--json").json["baseline"]
    assert found["regressed"] and not found["totals"]["instructions"]["regressed"]
    assert "another target" in profile(1, "--baseline", baseline, "--target", "xe-lp").out

    baseline.write_text(json.dumps({"totals": {"cache_lines": 128}}))  # it rises by half
    statuses = {"50%": 0, "0.5": 0, "49.9%": 1, ".49": 1, "50": 2, "-1%": 2, "nan": 2}
    for threshold, status in statuses.items():
        assert profile(2, "--baseline", baseline, f"--threshold={threshold}").status == status
    assert profile(1, "--threshold", "5%").status == 2


def test_a_note_names_what_else_differs_from_the_baseline(profile, baseline):
    assert "has another" not in profile(1, "--baseline", baseline).out
    assert "note: the baseline has another value of s\n" in profile(0, "--baseline", baseline).out
    record = json.loads(baseline.read_text())
    assert record["compiler"] == "gbetui"
    baseline.write_text(json.dumps(record | {"compiler": "ocloc"}))
    found = profile(1, "--baseline", baseline, "--json").json["baseline"]
    assert found["differs_in"] == ["compiler"]


def test_each_total_of_a_handwritten_baseline_is_compared(profile, baseline):
    baseline.write_text(json.dumps({"totals": {"cache_lines": 9999, "bytes": 8}}))
    ended = profile(1, "--baseline", baseline)
    assert ended.status == 1 and "bytes: from 8 to 8,192" in ended.out


def test_sarif_holds_regressions_and_unexpected_results(profile, baseline, tmp_path):
    np.savez(tmp_path / "want.npz", o=np.zeros(1024, "f4"))
    ended = profile(16, "--baseline", baseline, "--expect", "want.npz", "--sarif", "-")
    results = json.loads(ended.out)["runs"][0]["results"]
    found = {
        (each["ruleId"], each["locations"][0]["physicalLocation"]["region"]["startLine"])
        for each in results
    }
    assert found == {("regression", 3), ("unexpected-result", 1)}
    assert "k.cl:3 has the most" in ended.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_baseline_may_be_saved_in_any_encoding(profile, baseline, encoding):
    text = json.dumps(json.loads(baseline.read_text()), indent=2)
    baseline.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert [profile(stride, "--baseline", baseline).status for stride in (1, 16)] == [0, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("{\n,", "bad.json:2:1: error: the baseline is not JSON"),
        ("[" * 100_000, "too deep"),
        ("[]", "has no totals"),
        ('{"version": 2, "totals": {}}', "version 2"),
        ('{"totals": {}}', "have none of"),
        ('{"totals": {"messages": NaN}}', "messages is not a number"),
        ('{"totals": {"messages": "3"}}', "messages is not a number"),
        ('{"totals": {"messages": 9999, "spils": 0}}', "unknown total 'spils'"),
    ],
    ids=range(9),
)
def test_a_bad_baseline_is_named(profile, tmp_path, text, message):
    ended = profile(1, "--baseline", saved(tmp_path, "bad.json", text))
    assert ended.status == 2 and message in ended.err


def test_no_output_replaces_the_baseline(profile, baseline):
    ended = profile(1, "--baseline", baseline, "--sarif", baseline)
    assert ended.status == 2 and "would overwrite the input" in ended.err
