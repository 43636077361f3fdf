"""SPIR-V from each tool that writes it."""

import subprocess
import tempfile
from functools import cache
from pathlib import Path

from backend.frontend.clang import PRELUDE, zig_path
from backend.frontend.features import feature_arguments
from tests.tools import require_newer_tool, require_tool


def _output_of(command, text, name="k.cl"):
    """The command runs beside the text, and writes a .spv file."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(text if isinstance(text, bytes) else text.encode())
        process = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        assert process.returncode == 0, process.stdout + process.stderr
        return next(Path(folder).glob("*.spv")).read_bytes()


@cache
def by_clang(source, standard="CL1.2", level="-O2"):
    """LLVM's own back end for SPIR-V, which the ziglang package has."""
    command = [zig_path(), "clang", "-cc1", "-triple", "spirv64-unknown-unknown", "-emit-obj"]
    command += [level, f"-cl-std={standard}", *feature_arguments(None, standard)]
    command += [
        "-mllvm",
        "--spirv-ext=+SPV_INTEL_subgroups",
        "-fdeclare-opencl-builtins",
        "-include",
        PRELUDE,
        "k.cl",
        "-o",
        "k.spv",
    ]
    return _output_of(command, source)


@cache
def by_ocloc(source, standard="CL1.2", newer=False, options=""):
    ocloc = require_newer_tool("ocloc") if newer else require_tool("ocloc")
    command = [ocloc, "compile", "-q", "-device", "mtl" if newer else "skl", "-spv_only"]
    command += ["-file", "k.cl", "-options", f"-cl-std={standard} {options}"]
    return _output_of(command, source)


def by_newer_ocloc(source, standard="CL1.2"):
    return by_ocloc(source, standard, newer=True)


@cache
def by_translator(source, standard="CL1.2", level="-O2"):
    """Khronos's llvm-spirv, which SYCL compilers use."""
    clang = f"{require_tool('clang-15')} -target spir64 -cl-std={standard} {level} -c -emit-llvm"
    clang += " -Xclang -no-opaque-pointers -Xclang -finclude-default-header k.cl"
    translator = f"{require_tool('llvm-spirv-15')} --spirv-ext=+all k.bc"
    return _output_of(["sh", "-c", f"{clang} && {translator}"], source)


@cache
def assembled(text, version="1.6"):
    command = [require_tool("spirv-as"), "--target-env", f"spv{version}", "k.txt", "-o", "k.spv"]
    return _output_of(command, text, "k.txt")
