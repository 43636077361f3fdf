"""The API's tables beside Khronos's headers, and its rules through pyopencl."""

import re
import sys
from pathlib import Path

from gbetui.host.api import dispatcher  # noqa: F401 (it declares the entries)
from gbetui.host.api.constants import CL, SLOTS, Status
from gbetui.host.api.entries import ENTRIES
from tests.host.running import run_under_exec
from tests.tools import missing

HEADERS = Path("/usr/include/CL")


def header(name):
    if not (HEADERS / name).exists():
        missing("Khronos's headers", "opencl-c-headers")
    return re.sub(r"/\*.*?\*/", "", (HEADERS / name).read_text(), flags=re.DOTALL)


def test_the_slots_are_those_of_the_dispatch_table_and_all_are_served():
    table = header("cl_icd.h").partition("struct _cl_icd_dispatch")[2]
    assert re.findall(r"(cl[A-Z]\w+);", table) == [*SLOTS]
    assert sorted(ENTRIES) == [*SLOTS.values()]


def test_the_numbers_are_those_of_the_headers():
    pairs = re.findall(r"#define CL_(\w+) +(-?\d\w*)", header("cl.h") + header("cl_ext.h"))
    numbers = {name: int(text, 0) for name, text in pairs if re.fullmatch(r"-?\d+|0x\w+", text)}
    ours = CL | {status.name: status for status in Status}
    for name, number in ours.items():
        is_newer = name.endswith("_FP_ATOMIC_CAPABILITIES_EXT") and name not in numbers
        assert is_newer or numbers[name] == number, name


def test_each_handler_reads_its_arguments_at_their_widths():
    declarations = dict(re.findall(r"\b(cl[A-Z]\w+)\(([^;]*)\)[^;)]*;", header("cl.h")))
    narrow = re.compile(r"cl_(u?int|bool|\w+_(info|mode)|(buffer_create|mem_object)_type) +\w+")
    checked = 0
    for name, text in declarations.items():
        entry = ENTRIES[SLOTS[name]]
        arguments = [each.strip() for each in re.sub(r"\([^()]*\)", "", text).split(",")]
        creates = "errcode_ret" in arguments[-1]
        assert entry.status_argument == (len(arguments) - 1 if creates else None), name
        for read, position in entry.readers if "_refuse" not in repr(entry.handler) else ():
            try:
                value = read(None, [1 << 40] * 14, position)
            except AttributeError:  # a handle, which needs a host
                continue
            if isinstance(value, int):
                assert (value == 0) == bool(narrow.fullmatch(arguments[position])), (name, position)
                checked += 1
    assert checked > 200


def test_the_rules_hold_for_pyopencl(tmp_path):
    cases = Path(__file__).with_name("api_cases.py")
    options = ["-q", "--noconftest", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'cases'}"]
    ran = run_under_exec(tmp_path, [sys.executable, "-m", "pytest", *options, cases])
    assert ran.status == 0, ran.out + ran.err
    sentence = "the global size 4 is not a multiple of the local size 3"
    assert f"gbetui: clEnqueueNDRangeKernel gives CL_INVALID_WORK_GROUP_SIZE: {sentence}" in ran.err
    assert ran.err.endswith(" other functions gave an error code\n")
