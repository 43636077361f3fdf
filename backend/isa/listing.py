"""Assembly that reloads and runs: the code, under a header of comments that holds all else."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from backend.abi.data_rows import data_rows
from backend.abi.interface import (
    SAFE_ENVIRONMENT,
    AddressPart,
    Binding,
    DataPointer,
    Environment,
    KernelInterface,
    PayloadField,
    PayloadKind,
    Relocation,
    Segment,
)
from backend.abi.records import (
    Record,
    format_parameter,
    format_record,
    format_sampler,
    parse_record,
    read_environment,
    read_parameter,
    read_sampler,
    require_version,
)
from backend.base.errors import Error, Location
from backend.base.limits import MAX_GLOBAL_BYTES
from backend.isa import consistency
from backend.isa.describe import describe_send
from backend.isa.executable import Executable
from backend.isa.instruction import Label
from backend.isa.parser import parse_assembly
from backend.isa.printer import format_instruction
from backend.isa.targets import DEFAULT_TARGET, Target, are_siblings, find_target

VERSION = 4
# A listing has the lowest version that has all its lines, so that older programs can read it.
_TITLE_VERSIONS = {"environment": 2, "target": 3, "sampler": 4}

_FIRST_LINE = re.compile(r"^[ \t]*// gbetui listing\b(.*)$", re.MULTILINE)
_TITLES = (
    "target",
    "kernel",
    "environment",
    "parameter",
    "payload",
    "binding",
    "sampler",
    "data",
    "pointer",
)
_DATA_BYTES_A_LINE = 32
_PARTS = {part.name.lower(): part for part in AddressPart}


def format_listing(executable: Executable) -> str:
    """Bare code of the default target has no header, unless it has data."""
    records = [*_format_target(executable), *_format_interface(executable.interface)]
    records += _format_data(executable)
    version = max((_TITLE_VERSIONS.get(each.partition(" ")[0], 1) for each in records), default=1)
    header = [f"// {line}" for line in (f"gbetui listing {version}", *records)]
    lines = [*header, ""] if records else []
    for item in executable.code:
        if isinstance(item, Label):
            lines.append(f"{item.name}:")
        elif meaning := describe_send(item, executable.interface):
            lines.append(f"    {format_instruction(item)}  // {meaning}")
        else:
            lines.append(f"    {format_instruction(item)}")
    return "".join(f"{line}\n" for line in lines)


def _format_target(executable: Executable) -> Iterator[str]:
    target = executable.target
    interface = executable.interface
    has_newer_keys = interface and (interface.walk_order or not interface.has_uniform_groups)
    if target is not DEFAULT_TARGET or has_newer_keys:  # the line makes it version 3
        grf_count = None if target is target.usual else target.grf_count
        yield format_record("target", name=target.name, grf_count=grf_count)


def _format_interface(interface: KernelInterface | None) -> Iterator[str]:
    if interface is None:
        return
    yield format_record(
        "kernel",
        name=interface.name,
        simd=interface.simd,
        local_ids=interface.has_local_ids,
        barrier=interface.has_barrier or None,
        local_memory=interface.local_memory or None,
        scratch_memory=interface.scratch_memory or None,
        private_memory=interface.private_memory or None,
        group_size=",".join(map(str, interface.required_group_size or ())) or None,
        non_uniform=not interface.has_uniform_groups or None,
        local_id_count=interface.local_id_count if interface.local_id_count != 3 else None,
        walk_order=",".join(map(str, interface.walk_order or ())) or None,
        inline_data=interface.inline_data or None,
        skip_offset=interface.skip_offset or None,
    )
    if interface.environment != SAFE_ENVIRONMENT:
        pairs = (f"{key}={value}" for key, value in interface.environment)
        yield " ".join(["environment", *pairs])
    yield from map(format_parameter, interface.parameters)
    for field in interface.payload:
        yield format_record(
            "payload",
            kind=field.kind,
            offset=field.offset,
            size=field.size,
            parameter=field.parameter,
            source_offset=field.source_offset or None,
            binding=field.binding,
        )
    for binding in interface.bindings:
        yield format_record("binding", index=binding.index, parameter=binding.parameter)
    yield from map(format_sampler, interface.samplers)


def _format_data(executable: Executable) -> Iterator[str]:
    for segment, data in executable.segments.items():
        for start, row in data_rows(data, _DATA_BYTES_A_LINE) if data else [(0, b"")]:
            if isinstance(row, int):
                yield format_record("data", segment=segment, offset=start, zeros=row)
            else:
                yield format_record("data", segment=segment, offset=start, bytes=row.hex())
    for pointer in executable.pointers:
        yield format_record(
            "pointer",
            segment=pointer.segment,
            offset=pointer.offset,
            target=pointer.target.segment,
            addend=pointer.target.addend,
            part=pointer.target.part.name.lower(),
        )


def listed_target(text: str, file: str, wanted: Target | None = None) -> Target | None:
    """The one that the header names. It must be `wanted` or a sibling."""
    return _read_target([each for each in _header(text, file) if each.title == "target"], wanted)


def naming_target(text: str, target: Target) -> str:
    """The assembly under a header that names that target. Its other lines stay."""
    grf_count = None if target is target.usual else target.grf_count
    record = format_record("target", name=target.name, grf_count=grf_count)
    first = _FIRST_LINE.search(text)
    titles = ["target", *(each.title for each in _header(text, ""))]
    version = max(_TITLE_VERSIONS.get(title, 1) for title in titles)
    start = f"// gbetui listing {version}\n// {record}"
    if first is None:
        return f"{start}\n\n{text}"
    old = {each.location.line for each in _header(text, "") if each.title == "target"}
    lines = text.split("\n")
    lines[text.count("\n", 0, first.start())] = start
    return "\n".join(line for number, line in enumerate(lines, 1) if number not in old)


def parse_listing(text: str, file: str, target: Target) -> Executable:
    """Any assembly. Without a header it is bare code. A target in the header overrides `target`."""
    records = _header(text, file)
    by_title = {title: [each for each in records if each.title == title] for title in _TITLES}
    target = _read_target(by_title["target"]) or target
    interface = _read_interface(by_title, target)
    segments = _read_segments(by_title["data"])
    pointers = tuple(_read_pointer(record, segments) for record in by_title["pointer"])
    for record in records:
        record.refuse_other_keys()
    return Executable(
        parse_assembly(text, file, target), interface, segments, pointers, target=target
    )


def _header(text: str, file: str) -> list[Record]:
    """The comment lines that follow the first line, up to any other kind of line."""
    starts = _FIRST_LINE.finditer(text)
    first = next(starts, None)
    if first is None:
        return []
    if second := next(starts, None):
        place = Location(file, text.count("\n", 0, second.start()) + 1)
        raise Error("a second header starts here, and a listing holds one kernel", place)
    first_line = text.count("\n", 0, first.start()) + 1
    if (version := first[1].strip()) not in map(str, range(1, VERSION)):
        require_version("the listing", version, VERSION, Location(file, first_line))
    records = []
    for number, line in enumerate(text[first.end() :].split("\n")[1:], first_line + 1):
        if not line.lstrip().startswith("//"):
            break
        comment = line.lstrip()[2:].strip()
        place = Location(file, number)
        if comment.partition(" ")[0] not in _TITLES:
            message = f"a header line starts with one of {', '.join(_TITLES)}"
            raise Error(f"{message}; a blank line ends the header", place)
        records.append(parse_record(comment, place))
    return records


def _read_target(records: Sequence[Record], wanted: Target | None = None) -> Target | None:
    if len(records) > 1:
        raise records[1].error("the header has one such line")
    for record in records:
        name = record.text("name")
        grf_count = record.integer("grf_count", 0)
        try:
            target = find_target(name[:40])
            target = target.with_grf_count(grf_count or target.grf_count)
        except Error as error:
            raise Error(error.message, record.location) from None
        if wanted and not are_siblings(target, wanted):
            message = f"this listing is for {target.name}, and not for {wanted.name}"
            raise Error(message, record.location)
        return target
    return None


def _read_interface(by_title: dict[str, list[Record]], target: Target) -> KernelInterface | None:
    if not by_title["kernel"]:
        for title in ("environment", "parameter", "payload", "binding", "sampler"):
            for record in by_title[title]:
                raise record.error("the header has no kernel line")
        return None
    kernel, *others = by_title["kernel"]
    if others:
        raise others[0].error("a listing holds one kernel")
    interface = KernelInterface(
        kernel.text("name"),
        kernel.integer("simd"),
        tuple(map(read_parameter, by_title["parameter"])),
        tuple(map(_read_field, by_title["payload"])),
        has_local_ids=kernel.flag("local_ids", True),
        has_barrier=kernel.flag("barrier"),
        local_memory=kernel.integer("local_memory", 0),
        scratch_memory=kernel.integer("scratch_memory", 0),
        private_memory=kernel.integer("private_memory", 0),
        required_group_size=_read_triple(kernel, "group_size", "8,8,1"),
        has_uniform_groups=not kernel.flag("non_uniform"),
        environment=_read_environment(by_title["environment"]),
        local_id_count=kernel.integer("local_id_count", 3),
        walk_order=_read_triple(kernel, "walk_order", "0,1,2"),
        inline_data=kernel.integer("inline_data", 0),
        skip_offset=kernel.integer("skip_offset", 0),
        samplers=tuple(map(read_sampler, by_title["sampler"])),
    )
    # One at a time first, so that a fault is reported on its own line.
    for record, parameter in zip(by_title["parameter"], interface.parameters, strict=True):
        _refuse(consistency.parameter_problems(parameter), record)
    for record, field in zip(by_title["payload"], interface.payload, strict=True):
        _refuse(consistency.field_problems(field, interface, target), record)
    _refuse(consistency.interface_problems(interface, target), kernel)
    for record in by_title["binding"]:
        binding = Binding(record.integer("index"), record.integer("parameter"))
        interface = replace(interface, bindings=(*interface.bindings, binding))
        _refuse(consistency.binding_problems(interface), record)
    return interface


def _read_triple(record: Record, key: str, example: str) -> tuple[int, int, int] | None:
    match record.integers(key):
        case ():
            return None
        case (x, y, z):
            return x, y, z
    raise record.error(f"{key} is three numbers, such as {example}")


def _read_environment(records: Sequence[Record]) -> Environment:
    if len(records) > 1:
        raise records[1].error("the header has one such line")
    return (read_environment(records[0]) if records else ()) or SAFE_ENVIRONMENT


def _refuse(problems: Iterator[str], record: Record) -> None:
    if problem := next(problems, None):
        raise Error(problem, record.location)


def _read_field(record: Record) -> PayloadField:
    return PayloadField(
        record.choice("kind", PayloadKind),
        record.integer("offset"),
        record.integer("size"),
        record.integer("parameter") if "parameter" in record else None,
        record.integer("source_offset", 0),
        record.integer("binding") if "binding" in record else None,
    )


def _read_segments(records: Sequence[Record]) -> dict[Segment, bytes]:
    segments: dict[Segment, bytearray] = {}
    for record in records:
        data = segments.setdefault(record.choice("segment", Segment), bytearray())
        if record.integer("offset") != len(data):
            raise record.error(f"the lines before this one end at offset {len(data)}")
        data += _read_row(record, MAX_GLOBAL_BYTES - len(data))
    return {segment: bytes(data) for segment, data in segments.items()}


def _read_row(record: Record, room: int) -> bytes:
    if "zeros" in record:
        if not 0 <= record.integer("zeros") <= room:
            raise record.error(f"zeros is a number from 0 to {room}")
        return bytes(record.integer("zeros"))
    try:
        return bytes.fromhex(record.text("bytes"))
    except ValueError:
        raise record.error("bytes takes two hexadecimal digits for each byte") from None


def _read_pointer(record: Record, segments: dict[Segment, bytes]) -> DataPointer:
    part = _PARTS.get(record.text("part", "whole"))
    if part is None:
        raise record.error(f"part is one of {', '.join(_PARTS)}")
    target = Relocation(record.choice("target", Segment), record.integer("addend", 0), part)
    pointer = DataPointer(record.choice("segment", Segment), record.integer("offset"), target)
    _refuse(consistency.pointer_problems(pointer, segments), record)
    return pointer
