"""Our own section of a zebin: the parameters in full, of which `.ze_info` says only a part."""

from collections.abc import Sequence

from backend.abi.interface import KernelInterface
from backend.abi.records import format_record, parse_record
from backend.abi.signature import Parameter
from backend.abi.stored_signature import format_parameter, read_parameter, require_version
from backend.base.location import Location
from backend.encode.containers import zebin
from backend.encode.containers.cursor import corrupt

VERSION = 1

_FIRST_WORDS = "gbetui signatures "


def format_signatures(interfaces: Sequence[KernelInterface]) -> str:
    lines = [f"{_FIRST_WORDS}{VERSION}"]
    for interface in interfaces:
        lines.append(format_record("kernel", name=interface.name))
        lines += map(format_parameter, interface.parameters)
    return "".join(f"{line}\n" for line in lines)


def parse_signatures(text: str, place: Location) -> dict[str, list[Parameter]]:
    first, *lines = text.removesuffix("\n").split("\n")
    if not first.startswith(_FIRST_WORDS):
        raise corrupt(f"{zebin.SIGNATURES} does not start with its version", place)
    require_version(zebin.SIGNATURES, first.removeprefix(_FIRST_WORDS), VERSION, place)
    signatures: dict[str, list[Parameter]] = {}
    parameters = None
    for line in lines:
        record = parse_record(line, place)
        if record.title == "kernel":
            parameters = signatures[record.text("name")] = []
        elif record.title == "parameter" and parameters is not None:
            parameters.append(read_parameter(record))
        else:
            raise corrupt(f"{zebin.SIGNATURES} has a stray line", place)
        record.refuse_other_keys()
    return signatures
