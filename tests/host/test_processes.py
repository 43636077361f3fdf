"""However a program, its server or `exec` ends, there is a clean error and nothing is left."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.host.running import EXEC, PRELUDE, environment_in, run_python

SPINNING = """
spin = kernel('''kernel void spin(volatile global int *a, int go) {
    while (go && !*a);
}''')
a = cl.Buffer(context, 0, 4)
spin(queue, (1,), None, a, np.int32(0))
print(os.getpid(), flush=True)
try:
    spin(queue, (1,), None, a, np.int32(1))
except cl.Error as error:
    print(error.code)
"""


def running_in(session):
    """The command lines of the processes in that session, by their ids."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            state, _, _, own = (folder / "stat").read_text().rpartition(")")[2].split()[:4]
            if int(own) == session and state != "Z":
                found[int(folder.name)] = (folder / "cmdline").read_bytes()
    return found


def cpu_ticks(process):
    return int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11])


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def spinning(folder, script=SPINNING):
    """Gives `exec`, and the ids of the host and its server, during an endless launch."""

    def launches():
        (counters,) = (folder / "tmp").glob("*/counters")
        return counters.read_bytes()[0]

    command = [*EXEC, "--step-limit", str(10**14), "--", sys.executable, "-c", PRELUDE + script]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    environment = environment_in(folder)
    with subprocess.Popen(command, env=environment, start_new_session=True, **streams) as process:
        try:
            host = int(process.stdout.readline())
            wait_until(lambda: launches() == 2)
            (server,) = running_in(process.pid).keys() - {process.pid, host}
            yield process, host, server
            wait_until(lambda: not running_in(process.pid))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert not os.listdir(folder / "tmp")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_launch_and_reaches_the_program(tmp_path, number):
    with spinning(tmp_path) as (process, _, _):
        process.send_signal(number)
        err = process.communicate()[1]
        assert not running_in(process.pid)
    assert process.returncode == 128 + number
    assert f"signal {number} ended the program" in err.splitlines()[-1]


def test_the_server_ends_with_a_host_that_crashes(tmp_path):
    with spinning(tmp_path) as (process, host, _):
        os.kill(host, signal.SIGKILL)
        err = process.communicate()[1]
        assert not running_in(process.pid)
    assert process.returncode == 128 + signal.SIGKILL
    note, summary = err.splitlines()
    assert note.startswith("gbetui: launch 2, of spin, was interrupted")
    assert summary == "gbetui: 2 launches, no findings; signal 9 ended the program (Killed)"


def test_an_interrupted_launch_reports_what_it_has_found(tmp_path):
    """The host dies of the signal at once, as a C program does."""
    script = SPINNING.replace("while (go && !*a);", "if (go) for (;;) *a = a[go];")
    script = f"import signal; signal.signal(signal.SIGINT, signal.SIG_DFL){script}"
    with spinning(tmp_path, script) as (process, _, server):
        begun = cpu_ticks(server)
        wait_until(lambda: cpu_ticks(server) > begun + 20)
        process.send_signal(signal.SIGINT)
        err = process.communicate()[1]
    assert "spin, launch 2: out-of-bounds: read of a[1]" in err
    assert re.search(r"launch 2, of spin, was interrupted \(it was at \S+\.cl:2\)", err)


def test_a_host_gets_an_error_code_when_its_server_dies(tmp_path):
    with spinning(tmp_path) as (process, _, server):
        os.kill(server, signal.SIGKILL)
        out, err = process.communicate()
    assert (process.returncode, out) == (3, "-5\n")
    assert "the platform's process has ended; OpenCL calls fail from here on" in err
    assert "Traceback" not in err


def test_the_server_cleans_up_for_an_exec_that_is_killed(tmp_path):
    with spinning(tmp_path) as (process, _, _):
        process.kill()
        assert process.communicate()[0] == "-5\n"


def test_a_forked_child_gets_an_error_and_its_parent_goes_on(tmp_path):
    script = """
a = buffer(np.int32([7]))
if not os.fork():
    try:
        cl.Buffer(context, 0, 4)
    except cl.Error as error:
        os._exit(-error.code)
print(os.waitstatus_to_exitcode(os.wait()[1]), read(a))
try:
    os.wait()
except ChildProcessError:
    print("no other child")
"""
    ran = run_python(tmp_path, script)
    assert (ran.status, ran.out) == (0, "5 [7]\nno other child\n")
    assert "was forked after its parent had begun to use OpenCL" in ran.err
