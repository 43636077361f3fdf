"""OpenCL C to LLVM IR, by the clang in the ziglang package, within limits on time and memory."""

import errno
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import IO, NamedTuple

from backend.base import limits
from backend.base.cleanup import start_child, temporary_folder
from backend.base.errors import Error, Location
from backend.base.reading import decode_text, encode_text, read_bytes
from backend.base.sources import BITCODE_MAGIC
from backend.frontend.features import feature_arguments
from backend.frontend.inlining import oversized_kernel, too_large
from backend.frontend.options import BuildOptions, for_file
from backend.frontend.refusals import error_for

PRELUDE = Path(__file__).with_name("prelude.h")
MAIN_FILE = "<stdin>"  # clang's name for the source that we feed it
KERNEL_BODY_PREFIX = (
    "__clang_ocl_kern_imp_"  # a kernel starts as a call of a function with its body
)
TARGET_LINES = (
    'target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512'
    '-v1024:1024-G1"\ntarget triple = "spir64-unknown-unknown"\n'
)
_LINKED_FILE = "<linked>"

_TRIPLES = (
    "spir64-unknown-unknown",
    "spir64",
    "spir64-unknown",
    "spirv64",
    "spirv64-unknown-unknown",
)

# Errors since clang 16. Older OpenCL compilers only warned, and real kernels rely on that.
_WARNINGS = (
    "incompatible-pointer-types",
    "incompatible-function-pointer-types",
    "int-conversion",
    "implicit-int",
    "return-mismatch",
)
_LANGUAGE = (
    *("-fdeclare-opencl-builtins", "-include", str(PRELUDE)),
    *("-ferror-limit", "20"),
)
_C = ("-x", "cl", "-fgnu89-inline")  # a plain C99 `inline` function would otherwise have no body
_CPP = ("-x", "clcpp", "-fc++-static-destructors=none")
_OUTPUT = ("-emit-llvm", "-debug-info-kind=limited", "-cl-kernel-arg-info", "-o", "-")
# Every call is inlined in the end. What clang inlines, it also optimises.
# Unrolling a loop in full lets the private array that it indexes live in registers.
_OPTIMISED = ("-O2", "-mllvm", "-inline-threshold=5000", "-mllvm", "-unroll-threshold=400")
_UNOPTIMISED = ("-O0", "-disable-O0-optnone")
# Without debug information, which takes quadratic time on a long line.
_BITCODE = ("-emit-llvm-bc", "-disable-llvm-passes", "-discard-value-names", "-w", "-o", "-")

_PATIENCE_SECONDS = 0.7  # after this, a runaway macro or an oversized kernel is worth ruling out
_DIAGNOSTIC = re.compile(r"^(?:(.+?):(\d+):(\d+): )?(?:fatal )?error: (.*)$", re.MULTILINE)
_RENAMED_CONVENTION = re.compile(rb"cc: DW_CC_LLVM_OpenCLKernel")  # in older debug information
# The prelude declares these only on request, so that they cost other programs no time.
_ON_REQUEST = {
    "-D__declare_ctz": re.compile(r"error: .*undeclared .*'ctz'"),
    "-D__declare_image_blocks": re.compile(r"(error|note): .*'intel_sub_group_block_\w+'"),
    "-D__declare_narrow_sub_groups": re.compile(r"error: .*'intel_sub_group_\w+'"),
}
_PLACE = re.compile(r"^(In file included from )?(\S.*?)(?=:\d+:)", re.MULTILINE)
_WIDE_INCLUDE = re.compile(r"UTF-\d+ \(.E\) byte order mark detected in '(.*)', but")
_CLANG = ("clang", "-cc1", "-triple", "spir64-unknown-unknown", "-disable-free")
_POLL_SECONDS = 0.0005


@cache
def zig_path() -> Path:
    package = find_spec("ziglang")
    if package is None or package.origin is None:
        raise Error("the ziglang package, which holds clang, is not installed")
    return Path(package.origin).with_name("zig.exe" if os.name == "nt" else "zig")


@dataclass(frozen=True)
class _Clang:
    """A running clang. Its streams are files, so it never waits for us."""

    child: subprocess.Popen[bytes]
    output: IO[bytes]
    log: IO[bytes]

    def finishes(self, seconds: float, max_output: float = float("inf")) -> bool:
        deadline = time.monotonic() + seconds
        while self.child.poll() is None:
            if time.monotonic() > deadline or self.output_size > max_output:
                return False
            time.sleep(_POLL_SECONDS)
        return self.output_size <= max_output

    @property
    def output_size(self) -> int:
        return os.fstat(self.output.fileno()).st_size


def _contents(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read()


@contextmanager
def _reporting_disk_errors() -> Iterator[None]:
    """Around the use of temporary files."""
    try:
        yield
    except OSError as error:
        message = f"cannot write clang's temporary files: {error.strerror}"
        raise Error(message, detail="TMPDIR sets their folder.") from None


@contextmanager
def _running_clang(arguments: Sequence[str], input: bytes, folder: Path) -> Iterator[_Clang]:
    command = [str(zig_path()), *_CLANG, *arguments, "-"]
    with (
        _reporting_disk_errors(),
        tempfile.TemporaryFile() as source,
        tempfile.TemporaryFile() as output,
        tempfile.TemporaryFile() as log,
    ):
        source.write(input)
        source.seek(0)
        try:
            child = start_child(command, stdin=source, stdout=output, stderr=log, cwd=folder)
        except OSError as error:
            raise Error(f"cannot start clang: {error.strerror}") from None
        try:
            _limit_memory(child.pid)
            yield _Clang(child, output, log)
            # With no room for its log, clang cannot say so itself.
            if child.returncode and not shutil.disk_usage(tempfile.gettempdir()).free:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        finally:
            child.kill()
            child.wait()


def _limit_memory(pid: int) -> None:
    if sys.platform == "linux":
        import resource

        with suppress(OSError, ValueError):  # it has ended, or has a lower limit
            resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))
            resource.prlimit(pid, resource.RLIMIT_AS, (limits.CLANG_MEMORY_BYTES,) * 2)


class Compiled(NamedTuple):
    llvm: str
    warnings: str


def user_file(name: str, path: str) -> str:
    """What clang calls `name`, as the user who opened `path` would name it."""
    if name == MAIN_FILE:
        return path
    if name.startswith(_LINKED_FILE):
        return os.fsdecode(bytes.fromhex(name.removeprefix(_LINKED_FILE)))
    if name.startswith("<"):
        return name
    return os.path.normpath(os.path.join(os.path.dirname(path), name))


def linked_name(file: str) -> str:
    """A name from which `user_file` gives back that file, in a program of several sources."""
    return _LINKED_FILE + os.fsencode(file).hex()


def compile_opencl(
    text: str, path: str, options: BuildOptions, included: list[str] | None = None
) -> Compiled:
    """`included` receives the names of the user's headers, even if there is an error."""
    level = _OPTIMISED if options.optimises else _UNOPTIMISED
    return _run_on_opencl(text, path, options, (*level, *_OUTPUT), included)


def preprocess(text: str, path: str, options: BuildOptions, included: list[str]) -> str:
    """The source with its headers in place and its macros expanded."""
    return _run_on_opencl(text, path, options, ("-E", "-w"), included).llvm


def _run_on_opencl(
    text: str, path: str, options: BuildOptions, action: Sequence[str], included: list[str] | None
) -> Compiled:
    source = encode_text(text)
    if len(source) > limits.MAX_SOURCE_BYTES:
        message = f"the source is larger than the limit of {limits.MAX_SOURCE_BYTES >> 20} MiB"
        raise Error(message, Location(path))
    options = for_file(options, path)
    features = feature_arguments(options.target, options.standard)
    arguments = [*_dialect(options), *_LANGUAGE, *features, *options.clang_arguments]
    if "-Werror" not in arguments:
        arguments += [f"-Wno-error={name}" for name in _WARNINGS]
    with _reporting_disk_errors(), temporary_folder() as copies:
        remapped: dict[str, str] = {}  # headers that clang gets copies of
        overlay = Path(copies, "overlay")
        headers = Path(copies, "headers")
        actions = [*action, "-header-include-file", str(headers)]

        def remap(name: str, header: str) -> None:
            copy = Path(copies, str(len(remapped)))
            copy.write_bytes(encode_text(header))
            remapped[name] = str(copy)

        for name, header in {os.path.abspath(n): each for n, each in options.includes}.items():
            remap(name, header)
        while True:
            if remapped:
                overlay.write_text(_overlay(remapped, Path(path).parent), "utf-8")
            redirect = ["-ivfsoverlay", str(overlay)] if remapped else []
            status, output, log = _run([*arguments, *redirect], actions, source, path)
            if included is not None:
                included[:] = _header_names(headers, path)
            requests = (
                macro for macro, error in _ON_REQUEST.items() if status and error.search(log)
            )
            if fresh := [macro for macro in requests if macro not in arguments]:
                arguments += fresh
                continue
            wide = _WIDE_INCLUDE.search(log) if status else None
            if wide is None or wide[1] in remapped:
                return _result(status, output, log, path, options)
            # clang refuses a header in UTF-16.
            remap(wide[1], decode_text(read_bytes(Path(user_file(wide[1], path)))) or "")


def _dialect(options: BuildOptions) -> tuple[str, ...]:
    if not options.is_cpp:
        return *_C, f"-cl-std={options.standard}"
    is_first = options.standard == "CL2.0"
    # The prelude goes by the version of OpenCL C, and then takes the macro away.
    version = f"-D__OPENCL_C_VERSION__={200 if is_first else 300}"
    return *_CPP, f"-cl-std=CLC++{'1.0' if is_first else '2021'}", version


def compile_in_two_steps(
    text: str, path: str, options: BuildOptions, edit: Callable[[str], str]
) -> str:
    """The LLVM IR of `compile_opencl`, but `edit` gets clang's output before LLVM's passes do."""
    # Some passes go by the order of a value's uses, which the text alone does not keep.
    front = (*options.clang_arguments, "-w", "-disable-llvm-passes", "-emit-llvm-uselists")
    llvm = edit(compile_opencl(text, path, replace(options, clang_arguments=front)).llvm)
    return run_llvm_passes(llvm, path, options)


def run_llvm_passes(llvm: str, path: str, options: BuildOptions) -> str:
    """The second half of `compile_opencl`."""
    pairs = itertools.pairwise(options.clang_arguments)
    tuning = [word for pair in pairs if pair[0] == "-mllvm" for word in pair]
    tuning.append("-fexperimental-assignment-tracking=disabled")  # its records have another form
    actions = [*(_OPTIMISED if options.optimises else _UNOPTIMISED), "-emit-llvm", "-o", "-"]
    return _result(*_run(["-x", "ir", *tuning], actions, encode_text(llvm), path), path).llvm


def _overlay(remapped: dict[str, str], folder: Path) -> str:
    files = [
        {
            "type": "file",
            "name": os.path.abspath(folder.resolve() / name),
            "external-contents": copy,
        }
        for name, copy in remapped.items()
    ]
    return json.dumps(
        {"version": 0, "use-external-names": False, "roots": files}, ensure_ascii=False
    )


def _header_names(listing: Path, path: str) -> list[str]:
    lines = os.fsdecode(listing.read_bytes()).split("\n") if listing.exists() else []
    names = (re.sub(r"\\(.)", r"\1", line) for line in dict.fromkeys(lines) if line)
    return [user_file(name, path) for name in names if name != str(PRELUDE)]


def upgrade_llvm(data: bytes, path: str) -> str:
    """Text or bitcode of any age as today's text. Bad bitcode can crash LLVM, hence the child."""
    if not data.startswith(BITCODE_MAGIC):
        data = _RENAMED_CONVENTION.sub(b"cc: DW_CC_normal", data)
    for triple in _TRIPLES:
        actions = ["-triple", triple, "-emit-llvm", "-disable-llvm-passes", "-o", "-"]
        compiled = _result(*_run(["-x", "ir"], actions, data, path), path)
        is_for_any_target = not data.startswith(BITCODE_MAGIC) and b"target triple" not in data
        if is_for_any_target or "overriding the module target triple" not in compiled.warnings:
            return compiled.llvm
    raise Error("this LLVM module is for another target; compile it for spir64", Location(path))


def _run(
    arguments: Sequence[str], actions: Sequence[str], source: bytes, path: str
) -> tuple[int, str, str]:
    parent = Path(path).parent
    folder = parent if parent.is_dir() else Path()
    with _running_clang([*arguments, *actions], source, folder) as clang:
        if not clang.finishes(_PATIENCE_SECONDS):
            if "ir" not in arguments:
                _require_finite_expansion(arguments, source, folder, path)
                if not clang.finishes(_PATIENCE_SECONDS) and "-E" not in actions:
                    _require_small_kernels(arguments, source, folder, path)
            if not clang.finishes(limits.CLANG_SECONDS):
                raise _too_slow(path)
        output, log = (_contents(f).decode(errors="replace") for f in (clang.output, clang.log))
        return clang.child.returncode, output, log


def _require_finite_expansion(
    arguments: Sequence[str], source: bytes, folder: Path, path: str
) -> None:
    seconds = limits.PREPROCESSOR_SECONDS
    size = limits.MAX_PREPROCESSED_BYTES
    with _running_clang([*arguments, "-E", "-w"], source, folder) as preprocessor:
        if not preprocessor.finishes(seconds, size) or preprocessor.child.returncode < 0:
            limit = f"{size >> 20} MiB or {seconds} seconds"
            raise Error(f"macros or includes expand past the limit of {limit}", Location(path))


def _require_small_kernels(
    arguments: Sequence[str], source: bytes, folder: Path, path: str
) -> None:
    with _running_clang([*arguments, *_UNOPTIMISED, *_BITCODE], source, folder) as parser:
        if not parser.finishes(limits.CLANG_SECONDS):
            raise _too_slow(path)
        kernel = None if parser.child.returncode else oversized_kernel(_contents(parser.output))
    if kernel:
        header = re.search(rb"kernel\b[^;{}]*\b%b\s*\(" % re.escape(kernel.encode()), source)
        line = source.count(b"\n", 0, header.end()) + 1 if header else 0
        raise too_large(kernel, Location(path, line))


def _too_slow(path: str) -> Error:
    message = f"clang takes longer than the limit of {limits.CLANG_SECONDS} seconds"
    return Error(message, Location(path))


def _result(
    status: int, output: str, log: str, path: str, options: BuildOptions | None = None
) -> Compiled:
    log = _PLACE.sub(lambda place: (place[1] or "") + _renamed(place[2], path), log).rstrip()
    if status == 0:
        return Compiled(output, log)
    first = _DIAGNOSTIC.search(log)
    if first is None or status < 0:
        cause = "ran out of memory" if "out of memory" in log else "crashed"
        raise Error(f"clang {cause} on this file; it may be too large or too deep", Location(path))
    is_in_file = (first[1] and not first[1].startswith("<")) or first[1] == path
    location = Location(first[1], int(first[2]), int(first[3])) if is_in_file else Location(path)
    raise error_for(first[4], location, log[first.end() :].strip("\n"), options)


def _renamed(name: str, path: str) -> str:
    return user_file(name, path) if name == MAIN_FILE or name.startswith("./") else name
