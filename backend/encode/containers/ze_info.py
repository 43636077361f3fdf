"""The text of a zebin's `.ze_info` to drafts of kernels. Like the driver, it skips unknown keys."""

from collections.abc import Iterator
from dataclasses import replace

from backend.abi.interface import (
    SEGMENT_BASES,
    Binding,
    Environment,
    KernelInterface,
    PayloadField,
    PayloadKind,
)
from backend.abi.records import Record, Value, carried_environment
from backend.abi.signature import ParameterKind
from backend.base.errors import Location, UnsupportedError
from backend.encode.containers import ze_images, zebin
from backend.encode.containers.cursor import corrupt
from backend.encode.containers.kernel import SYMBOL_TABLE_KERNEL, KernelDraft, StoredParameter
from backend.isa.targets import Target

_MAX_DEPTH = 16
_DEFAULT_LOCAL_ALIGNMENT = 16
_POINTER_KINDS = {
    "global": ParameterKind.GLOBAL,
    "constant": ParameterKind.CONSTANT,
    "local": ParameterKind.LOCAL,
}
_POINTER_FIELDS = {
    "stateless": PayloadKind.BUFFER_ADDRESS,
    "slm": PayloadKind.LOCAL_OFFSET,
    "bindless": PayloadKind.BINDLESS_SURFACE,
}
_BINDLESS_BASES = {
    PayloadKind.CONSTANTS_BASE: PayloadKind.CONSTANTS_SURFACE,
    PayloadKind.GLOBALS_BASE: PayloadKind.GLOBALS_SURFACE,
}


def parse_ze_info(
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
            keys = "name", "type_name", "type_qualifiers", "access_qualifier"
            texts = (argument.text(key, "") for key in keys)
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
    attributes = kernel.record("user_attributes")
    if environment.integer("simd_size") == 1:
        message = f"{kernel.text('name')[:80]} is an explicit-SIMD kernel, which gbetui cannot read"
        raise UnsupportedError(message, kernel.location)
    interface = KernelInterface(
        kernel.text("name"),
        environment.integer("simd_size"),
        has_local_ids=False,
        has_barrier=environment.integer("barrier_count", 0) > 0,
        local_memory=environment.integer("slm_size", 0),
        required_group_size=_triple(environment, "required_work_group_size"),
        environment=carried_environment(environment) or default,
        walk_order=_triple(attributes, "intel_reqd_workgroup_walk_order"),
        inline_data=environment.integer("inline_data_payload_size", 0),
        skip_offset=environment.integer("offset_to_skip_per_thread_data_load", 0),
    )
    draft = KernelDraft(interface, target, kernel.location)
    draft.use_registers(environment.integer("grf_count", 0))
    if reason := attributes.text("invalid_kernel", ""):
        draft.obstacles.append(f"Intel's compiler marked it invalid: {reason[:80]!r}")
    for argument in kernel.records("payload_arguments"):
        _add_argument(draft, argument)
    for argument in kernel.records("per_thread_payload_arguments"):
        _add_local_ids(draft, argument)
    for buffer in kernel.records("per_thread_memory_buffers"):
        _add_memory(draft, buffer)
    for item in kernel.records("binding_table_indices"):
        draft.bindings.append(Binding(item.integer("bti_value"), item.integer("arg_index")))
    draft.samplers += map(ze_images.read_inline_sampler, kernel.records("inline_samplers"))
    has_local_argument = any(each.kind is PayloadKind.LOCAL_OFFSET for each in draft.payload)
    if has_local_argument and interface.local_memory and environment.integer("slm_alloc_mode", 0):
        draft.obstacles.append("it leaves the layout of local memory to the driver")
    return draft


def _triple(record: Record, key: str) -> tuple[int, int, int] | None:
    """Three zeros say nothing."""
    match record.integers(key):
        case () | (0, 0, 0):
            return None
        case (x, y, z):
            return x, y, z
    raise record.error(f"{key} is not three numbers")


def _add_argument(draft: KernelDraft, argument: Record) -> None:
    name = argument.text("arg_type")
    if argument.text("addrspace", "") in ze_images.SPACES:
        ze_images.add_argument(draft, argument)
        return
    if name == "arg_bypointer":
        kind = _add_pointer(draft, argument)
    elif name in list(PayloadKind):
        kind = PayloadKind(name)
    else:
        draft.obstacles.append(f"its payload has {name[:40]!r}, which gbetui does not supply")
        return
    binding = None
    if kind in SEGMENT_BASES and argument.text("addrmode", "") == "bindless":
        kind = _BINDLESS_BASES[kind]
    elif kind in SEGMENT_BASES and argument.integer("bti_value", -1) >= 0:
        binding = argument.integer("bti_value")
    index = argument.integer("arg_index", -1)
    if kind is PayloadKind.VALUE:
        draft.use_parameter(index, ParameterKind.VALUE)
    offset = argument.integer("offset", 0)
    size = argument.integer("size", 0)
    if kind and size:
        source_offset = max(argument.integer("source_offset", 0), 0)
        parameter = None if index == -1 else index
        draft.payload.append(PayloadField(kind, offset, size, parameter, source_offset, binding))


def _add_pointer(draft: KernelDraft, argument: Record) -> PayloadKind | None:
    """Gives the kind of its field in the payload, if it has one."""
    space = argument.text("addrspace")
    mode = argument.text("addrmode")
    if space not in _POINTER_KINDS:
        raise argument.error(f"unknown addrspace {space[:40]!r}")
    alignment = argument.integer("slm_alignment", _DEFAULT_LOCAL_ALIGNMENT) if mode == "slm" else 1
    read_only = argument.text("access_type", "") == "readonly"
    draft.use_parameter(argument.integer("arg_index"), _POINTER_KINDS[space], alignment, read_only)
    if mode not in ("stateful", *_POINTER_FIELDS):
        draft.obstacles.append(f"it addresses a buffer in the mode {mode[:40]!r}")
    return _POINTER_FIELDS.get(mode)


def _add_local_ids(draft: KernelDraft, argument: Record) -> None:
    dimension_bytes = draft.target.local_id_bytes(draft.interface.simd) // 3
    is_usual = argument.text("arg_type") == "local_id"
    draft.use_local_ids(argument.integer("size") // dimension_bytes if is_usual else 0)


def _add_memory(draft: KernelDraft, buffer: Record) -> None:
    interface = draft.interface
    type = buffer.text("type")
    size = buffer.integer("size")
    if type == "scratch" and buffer.integer("slot", 0):
        draft.obstacles.append("it has a second scratch space")
    elif type == "scratch" and not interface.scratch_memory:
        draft.interface = replace(interface, scratch_memory=size)
    elif type == "global" and not interface.private_memory:
        lanes = 1 if buffer.flag("is_simt_thread") else max(interface.simd, 1)
        draft.interface = replace(interface, private_memory=-(-size // lanes))
    else:
        draft.obstacles.append(f"it asks for thread memory of the type {type[:40]!r}")
