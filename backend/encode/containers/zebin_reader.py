"""A zebin, ours or Intel's, to its kernels."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from backend.abi.interface import (
    PLAIN_ENVIRONMENT,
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
from backend.abi.records import Record, Value, read_environment
from backend.abi.signature import ParameterKind
from backend.base.errors import Error, Location, UnsupportedError
from backend.encode.containers import devices, elf, zebin
from backend.encode.containers.cursor import corrupt, text_of
from backend.encode.containers.elf import ElfFile
from backend.encode.containers.kernel import (
    SYMBOL_TABLE_KERNEL,
    BinaryKernel,
    KernelDraft,
    StoredParameter,
    check_addend,
    program_data,
)
from backend.encode.containers.zebin import parse_signatures
from backend.encode.encoder import PlacedRelocation
from backend.isa.targets import Target

_DEVICE_NOTES = {  # the most exact first
    zebin.PRODUCT_NOTE: devices.by_product,
    zebin.CORE_NOTE: devices.by_core,
    zebin.IP_VERSION_NOTE: devices.by_ip_version,
}


@dataclass
class _Links:
    """The relocations of one section."""

    resolved: list[PlacedRelocation] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)


def read_zebin(file: ElfFile) -> list[BinaryKernel]:
    place = file.place
    if file.machine != zebin.ELF_MACHINE and file.type != zebin.OLDER_ELF_TYPE:
        raise Error(f"this ELF file is not for an Intel GPU: its machine is {file.machine}", place)
    target = _target(file)
    contents = {section.name: section.data for section in file.sections}
    if zebin.INFO not in contents:
        raise corrupt(f"it has no {zebin.INFO} section to describe its kernels", place)
    signatures = {}
    if zebin.SIGNATURES in contents:
        signatures = parse_signatures(text_of(contents[zebin.SIGNATURES]), place)
    links = _links(file)
    segments = {segment: contents[segment] for segment in Segment if segment in contents}
    pointers = (DataPointer(each, *placed) for each in segments for placed in links[each].resolved)
    data = program_data(segments, pointers, place)
    has_unstored_data = any(section.type == elf.NO_BITS for section in file.sections)
    kernels: dict[str, BinaryKernel] = {}
    # Code that gbetui wrote needs the safe environment, even if its file does not ask for it.
    default = SAFE_ENVIRONMENT if zebin.SIGNATURES in contents else PLAIN_ENVIRONMENT
    for draft in _parse_ze_info(text_of(contents[zebin.INFO]), target, place, default):
        name = draft.interface.name
        text = zebin.TEXT_PREFIX + name
        if name in kernels or text not in contents:
            raise draft.corrupt("the name is used twice" if name in kernels else "there is no code")
        for section in (text, *segments):
            draft.obstacles += links[section].obstacles[:1]
        if has_unstored_data:
            draft.obstacles.append("it has zeroed data that the file does not store")
        kernels[name] = draft.finish(
            contents[text], data, links[text].resolved, signatures.get(name)
        )
    return list(kernels.values())


def _target(file: ElfFile) -> Target:
    section = file.find(zebin.DEVICE_NOTES)
    numbers = {
        type: int.from_bytes(content[:4], "little")
        for owner, type, content in (file.notes(section) if section else ())
        if owner == zebin.NOTE_OWNER
    }
    if file.type == zebin.OLDER_ELF_TYPE and file.machine != zebin.ELF_MACHINE:
        numbers.setdefault(zebin.PRODUCT_NOTE, file.machine)
    for type, identify in _DEVICE_NOTES.items():
        if numbers.get(type):
            return devices.target_of(identify(numbers[type]), file.place)
    raise corrupt("it does not say which device it is for", file.place)


def _links(file: ElfFile) -> defaultdict[str, _Links]:
    """By the name of the section that they change."""
    links: defaultdict[str, _Links] = defaultdict(_Links)
    for table in file.sections:
        if table.type not in (elf.RELOCATIONS, elf.RELOCATIONS_WITH_ADDENDS):
            continue
        changed = file.section(table.info, "what a relocation changes").name
        if not changed.startswith((zebin.TEXT_PREFIX, *Segment)):
            continue  # debug information
        for entry, symbol in file.relocations(table):
            is_defined = symbol.section < len(file.sections)
            owner = file.sections[symbol.section].name if is_defined else ""
            if entry.type not in list(AddressPart):
                links[changed].obstacles.append(f"it has a relocation of type {entry.type}")
            elif owner.startswith(zebin.TEXT_PREFIX):
                obstacle = f"it calls {symbol.name[:80]!r}, which lies outside its own code"
                advice = "give ocloc one kernel at a time, or let it inline the function"
                links[changed].obstacles.append(f"{obstacle}; {advice}")
            elif owner not in list(Segment):
                obstacle = f"it needs the address of {symbol.name[:80]!r}, which is not in its data"
                links[changed].obstacles.append(obstacle)
            else:
                addend = symbol.value + entry.addend
                check_addend(addend, file.place)
                target = Relocation(Segment(owner), addend, AddressPart(entry.type))
                links[changed].resolved.append(PlacedRelocation(entry.offset, target))
    return links


# The text of `.ze_info` to drafts of kernels.

_MAX_DEPTH = 16
_DEFAULT_LOCAL_ALIGNMENT = 16
_POINTER_KINDS = {
    "global": ParameterKind.GLOBAL,
    "constant": ParameterKind.CONSTANT,
    "local": ParameterKind.LOCAL,
    "image": ParameterKind.GLOBAL,
    "sampler": ParameterKind.VALUE,
}
_POINTER_FIELDS = {"stateless": PayloadKind.BUFFER_ADDRESS, "slm": PayloadKind.LOCAL_OFFSET}


def _parse_ze_info(
    text: str, target: Target, place: Location, default: Environment
) -> Iterator[KernelDraft]:
    """`default` is the environment of a kernel that states none."""
    info = Record(zebin.INFO, _load_yaml(text, place), place)
    version = info.text("version", "1")
    if version.partition(".")[0] != "1":
        message = f"{zebin.INFO} has version {version[:20]!r}, and gbetui reads version 1"
        raise UnsupportedError(message, place)
    extras = {each.text("name"): each for each in info.records("kernels_misc_info")}
    for kernel in info.records("kernels"):
        name = kernel.text("name")
        if name == SYMBOL_TABLE_KERNEL:
            continue
        draft = _draft(kernel, target, default)
        for argument in extras[name].records("args_info") if name in extras else ():
            texts = (argument.text(key, "") for key in ("name", "type_name", "type_qualifiers"))
            draft.declarations[argument.integer("index")] = StoredParameter(*texts)
        yield draft


def _load_yaml(text: str, place: Location) -> dict[str, Value]:
    """Built from events, so that a name such as `no` stays text and depth has a limit."""
    import yaml  # slow to import, and only zebins need it

    stack: list[list[Value]] = [[]]
    try:
        for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            if isinstance(event, yaml.ScalarEvent):
                stack[-1].append(event.value)
            elif isinstance(event, yaml.CollectionStartEvent) and len(stack) < _MAX_DEPTH:
                stack.append([])
            elif isinstance(event, yaml.CollectionEndEvent):
                items = stack.pop()
                is_mapping = isinstance(event, yaml.MappingEndEvent)
                pairs = zip(map(str, items[::2]), items[1::2], strict=True)
                stack[-1].append(dict(pairs) if is_mapping else items)
            elif isinstance(event, yaml.NodeEvent):
                raise corrupt(f"{zebin.INFO} has an alias or is nested too deeply", place)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at its line {mark.line + 1}" if mark else ""
        raise corrupt(f"{zebin.INFO} is not valid YAML{where}", place) from None
    match stack[0]:
        case [dict() as document]:
            return document
    raise corrupt(f"{zebin.INFO} describes no kernels", place)


def _draft(kernel: Record, target: Target, default: Environment) -> KernelDraft:
    environment = kernel.record("execution_env")
    group_size = environment.integers("required_work_group_size")
    if len(group_size) not in (0, 3):
        raise environment.error("required_work_group_size is not three numbers")
    x, y, z = group_size or (0, 0, 0)
    interface = KernelInterface(
        kernel.text("name"),
        environment.integer("simd_size"),
        has_local_ids=False,
        has_barrier=environment.integer("barrier_count", 0) > 0,
        local_memory=environment.integer("slm_size", 0),
        required_group_size=(x, y, z) if any(group_size) else None,
        environment=read_environment(environment) or default,
    )
    draft = KernelDraft(interface, target, kernel.location)
    for argument in kernel.records("payload_arguments"):
        _add_argument(draft, argument)
    for argument in kernel.records("per_thread_payload_arguments"):
        _add_local_ids(draft, argument)
    for buffer in kernel.records("per_thread_memory_buffers"):
        _add_memory(draft, buffer)
    for item in kernel.records("binding_table_indices"):
        draft.bindings.append(Binding(item.integer("bti_value"), item.integer("arg_index")))
    if kernel.records("inline_samplers"):
        draft.obstacles.append("it uses a sampler")
    return draft


def _add_argument(draft: KernelDraft, argument: Record) -> None:
    name = argument.text("arg_type")
    if name == "arg_bypointer":
        kind = _add_pointer(draft, argument)
    elif name in list(PayloadKind):
        kind = PayloadKind(name)
    else:
        draft.obstacles.append(f"its payload has {name[:40]!r}, which gbetui does not supply")
        return
    if argument.integer("bti_value", -1) >= 0:  # no ocloc that we could test with writes this
        draft.obstacles.append("it reaches program data through the binding table")
    index = argument.integer("arg_index", -1)
    if kind is PayloadKind.VALUE:
        draft.use_parameter(index, ParameterKind.VALUE)
    offset = argument.integer("offset", 0)
    size = argument.integer("size", 0)
    if kind and size:
        source_offset = max(argument.integer("source_offset", 0), 0)
        parameter = None if index == -1 else index
        draft.payload.append(PayloadField(kind, offset, size, parameter, source_offset))


def _add_pointer(draft: KernelDraft, argument: Record) -> PayloadKind | None:
    """Gives the kind of its field in the payload, if it has one."""
    space = argument.text("addrspace")
    mode = argument.text("addrmode")
    if space not in _POINTER_KINDS:
        raise argument.error(f"unknown addrspace {space[:40]!r}")
    alignment = argument.integer("slm_alignment", _DEFAULT_LOCAL_ALIGNMENT) if mode == "slm" else 1
    read_only = argument.text("access_type", "") == "readonly"
    draft.use_parameter(argument.integer("arg_index"), _POINTER_KINDS[space], alignment, read_only)
    if space in ("image", "sampler"):
        draft.obstacles.insert(0, "it uses an image or a sampler")
        return None
    if mode not in ("stateful", *_POINTER_FIELDS):
        draft.obstacles.append(f"it addresses a buffer in the mode {mode[:40]!r}")
    return _POINTER_FIELDS.get(mode)


def _add_local_ids(draft: KernelDraft, argument: Record) -> None:
    draft.interface = replace(draft.interface, has_local_ids=True)
    size = draft.target.local_id_bytes(draft.interface.simd)
    if (argument.text("arg_type"), argument.integer("size")) != ("local_id", size):
        draft.obstacles.append("its local ids are not the usual three")


def _add_memory(draft: KernelDraft, buffer: Record) -> None:
    interface = draft.interface
    type = buffer.text("type")
    size = buffer.integer("size")
    if type == "scratch" and not interface.scratch_memory:
        draft.interface = replace(interface, scratch_memory=size)
    elif type == "global" and not interface.private_memory:
        lanes = 1 if buffer.flag("is_simt_thread") else max(interface.simd, 1)
        draft.interface = replace(interface, private_memory=-(-size // lanes))
    else:
        draft.obstacles.append(f"it asks for thread memory of the type {type[:40]!r}")
