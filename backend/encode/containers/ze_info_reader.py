"""The text of `.ze_info` to drafts of kernels."""

from collections.abc import Iterator
from dataclasses import replace

from backend.abi.interface import Binding, Environment, KernelInterface, PayloadField, PayloadKind
from backend.abi.records import Record, Value
from backend.abi.signature import ParameterKind
from backend.base.errors import UnsupportedError
from backend.base.location import Location
from backend.encode.containers import zebin
from backend.encode.containers.cursor import corrupt
from backend.encode.containers.kernel import SYMBOL_TABLE_KERNEL, Declaration, KernelDraft
from backend.isa.environment import read_environment
from backend.isa.targets import GRF_BYTES, Target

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
            texts = (argument.text(key, "") for key in ("name", "type_name", "type_qualifiers"))
            draft.declarations[argument.integer("index")] = Declaration(*texts)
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
    interface = KernelInterface(
        kernel.text("name"),
        environment.integer("simd_size"),
        has_local_ids=False,
        has_barrier=environment.integer("barrier_count", 0) > 0,
        local_memory=environment.integer("slm_size", 0),
        required_group_size=(group_size[0], group_size[1], group_size[2])
        if any(group_size)
        else None,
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
    draft.interface = interface = replace(draft.interface, has_local_ids=True)
    registers = interface.local_id_register(3) - interface.local_id_register(0)
    if (argument.text("arg_type"), argument.integer("size")) != ("local_id", registers * GRF_BYTES):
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
