"""Every image builtin that clang's own header declares compiles."""

import re
import subprocess

from backend.frontend.features import features_of
from backend.isa.targets import GEN9
from tests.images.runners import kernels_of
from tests.tools import require_tool

_DECLARATION = re.compile(r"^\s*(\w+)\s+(\w+)\s*\(([^()]*\bimage\w+_t[^()]*)\);", re.MULTILINE)


def declarations():
    extensions = ",".join(["-all", *(f"+{name}" for name in features_of(GEN9, "CL3.0"))])
    command = [require_tool("clang-15"), "-target", "spir64", "-x", "cl", "-cl-std=CL3.0"]
    command += ["-cl-no-stdinc", "-Xclang", f"-cl-ext={extensions}", "-include", "opencl-c.h"]
    ended = subprocess.run([*command, "-E", "-P", "-"], input="", capture_output=True, text=True)
    found = _DECLARATION.findall(re.sub(r"__attribute__\(\(\w+\)\)", "", ended.stdout))
    # By mistake, clang 15 declares four block writes for a read-only image.
    return [each for each in found if not ("write" in each[1] and "read_only" in each[2])]


def kernel_for(number, result, name, parameters):
    types = [
        re.sub(r"(_t|\d|int|float)\s+\w+$", r"\1", each.strip()) for each in parameters.split(",")
    ]
    declared = [f"{type} a{n}" for n, type in enumerate(types)]
    call = f"{name}({', '.join(f'a{n}' for n in range(len(types)))});"
    if result != "void":
        declared.append(f"global {result} *out")
        call = f"*out = {call}"
    return f"kernel void k{number}({', '.join(declared)}) {{ {call} }}\n"


def test_every_overload_compiles():
    found = declarations()
    source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
    source += "".join(kernel_for(number, *each) for number, each in enumerate(found))
    kernels = kernels_of(source, "gbetui", GEN9)
    assert len(kernels) == len(found) > 250
    assert [(found[int(name[1:])], k.problems) for name, k in kernels.items() if k.problems] == []
