"""The names and numbers that make an ELF file a zebin."""

from collections.abc import Sequence
from typing import NamedTuple

from backend.abi.interface import KernelInterface, Segment
from backend.abi.records import (
    format_parameter,
    format_record,
    parse_record,
    read_parameter,
    require_version,
)
from backend.abi.signature import Parameter
from backend.base.errors import Location
from backend.encode.containers.cursor import corrupt

ELF_TYPE = 1
ELF_MACHINE = 205
OLDER_ELF_TYPE = 0xFF12  # its machine field holds the product

TEXT_PREFIX = ".text."
INFO = ".ze_info"
INFO_TYPE = 0xFF000011
SIGNATURES = ".misc.gbetui"  # ours; the driver ignores it
BUILD_OPTIONS = ".misc.buildOptions"  # they tell the driver whether groups may be non-uniform
MISC_TYPE = 0xFF000014
# The driver puts these zeros right behind the segment's stored data.
ZEROED = {".bss.const": Segment.CONSTANTS, ".bss.global": Segment.GLOBALS}
# The size of the implicit arguments before the cross-thread data. Without any, it stays 0.
CROSS_THREAD_OFFSET = "__INTEL_PATCH_CROSS_THREAD_OFFSET_OFF_R0"

DEVICE_NOTES = ".note.intelgt.compat"
NOTE_OWNER = b"IntelGT\0"
PRODUCT_NOTE = 1
CORE_NOTE = 2
IP_VERSION_NOTE = 6


# Our own section of a zebin: the target, which the notes may leave open, and the parameters in
# full, of which `.ze_info` says only a part.

SIGNATURES_VERSION = 2
_VERSION_WITHOUT_TARGET = "1"

_FIRST_WORDS = "gbetui signatures "


class Signatures(NamedTuple):
    target: str | None  # its name
    parameters: dict[str, list[Parameter]]  # by kernel


def format_signatures(interfaces: Sequence[KernelInterface], target: str) -> str:
    lines = [f"{_FIRST_WORDS}{SIGNATURES_VERSION}", format_record("target", name=target)]
    for interface in interfaces:
        lines.append(format_record("kernel", name=interface.name))
        lines += map(format_parameter, interface.parameters)
    return "".join(f"{line}\n" for line in lines)


def parse_signatures(text: str, place: Location) -> Signatures:
    first, *lines = text.removesuffix("\n").split("\n")
    if not first.startswith(_FIRST_WORDS):
        raise corrupt(f"{SIGNATURES} does not start with its version", place)
    version = first.removeprefix(_FIRST_WORDS)
    if version != _VERSION_WITHOUT_TARGET:
        require_version(SIGNATURES, version, SIGNATURES_VERSION, place)
    target = None
    signatures: dict[str, list[Parameter]] = {}
    parameters = None
    for line in lines:
        record = parse_record(line, place)
        if record.title == "target" and not (target or signatures):
            target = record.text("name")
        elif record.title == "kernel":
            parameters = signatures[record.text("name")] = []
        elif record.title == "parameter" and parameters is not None:
            parameters.append(read_parameter(record))
        else:
            raise corrupt(f"{SIGNATURES} has a stray line", place)
        record.refuse_other_keys()
    return Signatures(target, signatures)
