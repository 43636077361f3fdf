"""Recognising the folders that Intel's tools dump. The app's first frame waits for this."""

import os
import re
from pathlib import Path

from backend.base.errors import Error, Location
from backend.base.reading import decode_text, read_bytes
from gbetui.document.settings import split_options

# Of the intercept layer
KERNEL_NAME = "kernelName.txt"
WORK_SIZES = "worksizes.txt"
_REPLAYED_PROGRAM = re.compile(r"kernel\.(cl|spv)|DeviceBinary\d+\.bin")

# Of IGC: a program's hash, and then what the file is
SHADER_DUMP = re.compile(r"(OCL_asm[0-9a-f]+)(\.progbin|\.cl|\.spv|_\w+\.asm)")


def is_replay_folder(folder: str) -> bool:
    return all(os.path.isfile(os.path.join(folder, name)) for name in (KERNEL_NAME, WORK_SIZES))


def replay_folder_of(path: str) -> str | None:
    """If the file is the program of one."""
    folder, name = os.path.split(path)
    is_program = _REPLAYED_PROGRAM.fullmatch(name) and is_replay_folder(folder)
    return (folder or os.curdir) if is_program else None


def replayed_program(folder: str) -> str:
    """The source, if the driver gave it. One that has none may still give a C string's end."""
    for name in ("kernel.cl", "kernel.spv", "DeviceBinary0.bin"):
        path = os.path.join(folder, name)
        if os.path.isfile(path) and os.path.getsize(path) > 1:
            return path
    message = "bad replay folder: it has no kernel.cl, kernel.spv or DeviceBinary0.bin"
    raise Error(message, Location(folder))


def dumped_text(path: str) -> str:
    return (decode_text(read_bytes(Path(path)).rstrip(b"\0")) or "").strip()


def dumped_options(path: str) -> tuple[str, ...]:
    """The build options that were dumped with that program, if any."""
    folder, name = os.path.split(path)
    if shader := SHADER_DUMP.fullmatch(name):
        file = os.path.join(folder, f"{shader[1]}_options.txt")
    elif replay_folder_of(path):
        file = os.path.join(folder, "buildOptions.txt")
    else:
        return ()
    try:
        return split_options(dumped_text(file)) if os.path.isfile(file) else ()
    except ValueError as problem:
        raise Error(f"cannot read the build options: {problem}", Location(file)) from None
