"""What `gbetui exec` reports, and how it ends."""

import json
import shutil
import sys

import pytest

from backend.sim.cache import cache_path, warm_up
from tests.host.running import PRELUDE, run_python, run_under_exec
from tests.tools import require_tool

OVERRUN = """
fill = kernel('''kernel void fill(global int *a, int n) {
    a[get_global_id(0)] = n;
}''')
a = cl.Buffer(context, 0, 16)
for size in (4, 5, 6):
    fill(queue, (size,), None, a, np.int32(size))
print(read(a), context.devices[0].name)
"""


def test_a_fault_is_reported_once_over_launches_and_processes(tmp_path):
    (tmp_path / "host.py").write_text(PRELUDE + OVERRUN)
    ran = run_under_exec(tmp_path, ["sh", "-c", '"$0" host.py; "$0" host.py', sys.executable])
    assert ran.status == 1
    assert ran.out == "[6, 6, 6, 6] gbetui simulator (gen9)\n" * 2
    first, source, summary = ran.err.splitlines()
    assert ".cl:2: fill, launch 2: out-of-bounds: write to a[4], 4 elements" in first
    assert source == "     2 | a[get_global_id(0)] = n;"
    assert summary == "gbetui: 6 launches, 1 finding (1 out-of-bounds)"
    (finding,) = ran.report["findings"]
    assert (finding["launch"], finding["launches"], finding["count"]) == (2, 4, 6)


def test_the_status_of_the_program_comes_first(tmp_path):
    ran = run_python(tmp_path, OVERRUN + "sys.exit(42)", "--json", "--target", "dg2")
    own, record = ran.out.splitlines()
    assert own == "[6, 6, 6, 6] gbetui simulator (xe-hpg)"
    assert ran.status == json.loads(record)["status"] == 42
    assert ran.faults == [("fill", "out-of-bounds", 2)]


def test_the_code_of_ocloc_runs_with_its_lines(tmp_path):
    require_tool("ocloc")
    ran = run_python(tmp_path, OVERRUN, "--compiler", "ocloc")
    assert ran.out == "[6, 6, 6, 6] gbetui simulator (gen9, built by ocloc)\n"
    assert ran.faults == [("fill", "out-of-bounds", 2)]


def test_a_race_is_found_captured_and_replayed(tmp_path, gbetui):
    script = """
shift = kernel('''kernel void shift(global int *a) {
    int i = get_global_id(0);
    a[i] = a[i + 1];
}''')
shift(queue, (64,), (16,), buffer(np.arange(65, dtype=np.int32))).wait()
"""
    ran = run_python(tmp_path, script, "--check", "--capture", "saved")
    assert ran.status == 1
    assert set(ran.faults) == {("shift", "data-race", 3)}
    (folder,) = (each for each in (tmp_path / "saved").iterdir() if "shift" in each.name)
    replay = gbetui("run", folder, "--check", "--json")
    assert {(each["rule"], each["line"]) for each in replay.json["findings"]} == {("data-race", 3)}


def test_only_the_bytes_that_something_wrote_are_set(tmp_path):
    script = """
program = cl.Program(context, '''
kernel void use(global int *in, global int *out, int at) { *out = in[at]; }
kernel void set(global int *a) { a[4] = 1; }''').build()
a, b, out = (cl.Buffer(context, 0, 32) for _ in range(3))
cl.enqueue_copy(queue, a, np.int32([1]))
cl.enqueue_fill_buffer(queue, a, np.int32(1), 4, 4)
mapped, _ = cl.enqueue_map_buffer(queue, a, cl.map_flags.WRITE, 8, (2,), np.int32)
mapped[0] = 0
mapped.base.release()
program.set(queue, (1,), None, a)
cl.enqueue_copy(queue, b, a)
use = program.use
for at in range(6):
    use(queue, (1,), None, b, out, np.int32(at))
print(read(b))
"""
    ran = run_python(tmp_path, script, "--check")
    assert ran.out == "[1, 1, 0, 0, 1, 0, 0, 0]\n"
    (finding,) = ran.report["findings"]
    assert finding["rule"] == "uninitialized" and "in[3]" in finding["message"]
    assert finding["launches"] == 2  # and in[5]


def test_an_endless_kernel_fails_at_the_step_limit(tmp_path):
    script = """
spin = kernel("kernel void spin(volatile global int *a) { while (!*a); }")
try:
    spin(queue, (1,), None, cl.Buffer(context, 0, 4))
except cl.Error as error:
    print(error.code)
"""
    ran = run_python(tmp_path, script, "--step-limit", "1000")
    assert (ran.status, ran.out, ran.faults) == (1, "-5\n", [("spin", "step-limit", 1)])
    assert ".cl:1); see --step-limit" in ran.err


def test_races_of_one_read_with_two_writes_are_two_findings(tmp_path):
    script = """
mix = kernel('''kernel void mix(global int *a, global int *out, int which) {
    int i = get_global_id(0);
    if (which) a[i] = i;
    else atomic_xchg(a + i, i);
    out[i] = a[i ^ 1];
}''')
for which in (0, 1, 1):
    mix(queue, (2,), (2,), buffer(np.int32([0, 0])), buffer(np.int32([0, 0])), np.int32(which))
"""
    ran = run_python(tmp_path, script, "--check")
    assert [each["message"][-6:] for each in ran.report["findings"]] == ["line 4", "line 3"]


def test_a_fault_in_a_header_names_it(tmp_path, gbetui):
    (tmp_path / "inc").mkdir()
    (tmp_path / "inc/put.h").write_text("void put(global int *a) { a[9] = 1; }")
    script = """
source = '#include "put.h"\\nkernel void k(global int *a) { put(a); }'
kernel(source, "-I inc")(queue, (1,), None, cl.Buffer(context, 0, 4))
"""
    ran = run_python(tmp_path, script, "--capture", "saved")
    assert ran.err.startswith("inc/put.h:1: k, launch 1: out-of-bounds")
    assert "put.h: out-of-bounds" in gbetui(tmp_path / "saved").out


def test_a_clean_run_says_what_was_not_checked(tmp_path):
    ran = run_python(tmp_path, OVERRUN.replace("(4, 5, 6)", "(4,)"))
    assert ran.status == 0
    assert "data races and uninitialized values were not looked for; give --check" in ran.err


def test_a_build_comes_from_the_cache_unless_that_is_damaged(tmp_path):
    def files():
        return {path: path.stat().st_ino for path in (cache / "gbetui/programs").iterdir()}

    warm_up()
    cache = tmp_path / "cache"
    shutil.copytree(
        cache_path().parent, cache / "gbetui", ignore=shutil.ignore_patterns("programs")
    )
    cold = run_python(tmp_path, OVERRUN, XDG_CACHE_HOME=str(cache))
    stored = files()
    assert len(stored) == 2  # the program, and its kernel
    damaged = max(stored, key=lambda path: path.stat().st_size)
    assert run_python(tmp_path, OVERRUN, XDG_CACHE_HOME=str(cache)) == cold
    assert files() == stored
    damaged.write_bytes(damaged.read_bytes()[:-1])
    assert run_python(tmp_path, OVERRUN, XDG_CACHE_HOME=str(cache)) == cold
    assert [path for path, inode in files().items() if stored[path] != inode] == [damaged]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--", "./absent"], "cannot start ./absent: No such file"),
        (["--target", "gen7.5", "--", "true"], "cannot compile for gen7.5"),
        (["--target", "xe2", "--simd", "8", "--", "true"], "the SIMD width is 16 or 32"),
        (["--ignore", "all", "--", "true"], "there is no check called 'all'"),
        (["--data-races", "true"], "Oclgrind's option; here, give --check\nSee gbetui exec --help"),
        ([], "Missing argument"),
    ],
)
def test_a_bad_command_is_refused(gbetui, words, message):
    ended = gbetui("exec", *words)
    assert ended.status == 2
    assert message in ended.err


def test_the_words_after_the_program_are_its_own(tmp_path, gbetui):
    ended = gbetui("exec", "sh", "-c", 'echo "$@" > words', "sh", "-cl-std=CL2.0", "--check", "--")
    assert (ended.status, ended.err) == (0, "gbetui: sh did not use OpenCL\n")
    assert (tmp_path / "words").read_text() == "-cl-std=CL2.0 --check --\n"
