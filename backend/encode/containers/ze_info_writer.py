"""Interfaces to the text of `.ze_info`. The driver reads a subset of YAML, so it is spelt out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count

from backend.abi.interface import KernelInterface, PayloadField, PayloadKind
from backend.abi.signature import Parameter, ParameterKind
from backend.base.errors import Error
from backend.isa.targets import GRF_BYTES, GRF_COUNT

_VERSION = "1.8"
_MAX_LOCAL_ALIGNMENT = 128  # the driver keeps it in a byte

_Entry = Mapping[str, object]


def format_ze_info(interfaces: Sequence[KernelInterface]) -> str:
    kernels = [_kernel(interface) for interface in interfaces]
    return "".join(f"{line}\n" for line in _lines({"version": f"'{_VERSION}'", "kernels": kernels}))


def with_all_local_offsets(interface: KernelInterface) -> KernelInterface:
    """The driver writes every local argument's offset, used or not. Give each a place."""
    payload = list(interface.payload)
    placed = {field.parameter for field in payload}
    end = max((field.offset + field.size for field in payload), default=0)
    offsets = count(end + -end % 4, 4)
    for index, parameter in enumerate(interface.parameters):
        if parameter.kind is ParameterKind.LOCAL and index not in placed:
            payload.append(PayloadField(PayloadKind.LOCAL_OFFSET, next(offsets), 4, index))
    return replace(interface, payload=tuple(payload))


def _lines(entry: _Entry) -> Iterator[str]:
    """Keys whose value is None or an empty list are left out."""
    for key, value in entry.items():
        if isinstance(value, dict):
            yield f"{key}:"
            yield from (f"  {line}" for line in _lines(value))
        elif isinstance(value, list):
            yield from [f"{key}:"] if value else []
            for item in value:
                yield from (f"  {' ' if n else '-'} {line}" for n, line in enumerate(_lines(item)))
        elif value is not None:
            yield f"{key}: {value}"


def _kernel(interface: KernelInterface) -> _Entry:
    group_size = interface.required_group_size
    id_bytes = (interface.local_id_register(3) - interface.local_id_register(0)) * GRF_BYTES
    local_ids = {"arg_type": "local_id", "offset": 0, "size": id_bytes}
    return {
        "name": f"'{interface.name}'",
        "execution_env": {
            "simd_size": interface.simd,
            "grf_count": GRF_COUNT,
            "slm_size": interface.local_memory or None,
            "barrier_count": 1 if interface.has_barrier else None,
            "required_work_group_size": str(list(group_size)) if group_size else None,
            **{key: _as_yaml(value) for key, value in interface.environment},
        },
        "payload_arguments": list(_arguments(interface)),
        "per_thread_payload_arguments": [local_ids] if interface.has_local_ids else [],
        "binding_table_indices": [
            {"bti_value": each.index, "arg_index": each.parameter} for each in interface.bindings
        ],
        "per_thread_memory_buffers": list(_memory_buffers(interface)),
    }


def _as_yaml(value: str) -> str:
    return f"[{value.replace(',', ', ')}]" if "," in value else value


def _memory_buffers(interface: KernelInterface) -> Iterator[_Entry]:
    if size := interface.scratch_memory:
        yield {"type": "scratch", "usage": "spill_fill_space", "size": size}
    if size := interface.private_memory:
        yield {"type": "global", "usage": "private_space", "size": size, "is_simt_thread": "true"}


def _arguments(interface: KernelInterface) -> Iterator[_Entry]:
    """The driver aborts on a parameter that has no entry, so an unused one gets an empty entry."""
    parameters = interface.parameters
    bound = sorted({binding.parameter for binding in interface.bindings})
    for index in bound:
        yield _pointer(0, 0, index, parameters[index], "stateful")
    for field in interface.payload:
        yield _argument(field, parameters)
    described = {f.parameter for f in interface.payload if f.kind is not PayloadKind.BUFFER_OFFSET}
    for index, parameter in enumerate(parameters):
        if index in described or index in bound:
            continue
        if parameter.is_buffer:
            yield _pointer(0, 0, index, parameter, "stateless")
        else:
            yield _argument(PayloadField(PayloadKind.VALUE, 0, 0, index), parameters)


def _argument(field: PayloadField, parameters: Sequence[Parameter]) -> _Entry:
    index = field.parameter
    if index is not None and field.kind in (PayloadKind.BUFFER_ADDRESS, PayloadKind.LOCAL_OFFSET):
        mode = "slm" if field.kind is PayloadKind.LOCAL_OFFSET else "stateless"
        return _pointer(field.offset, field.size, index, parameters[index], mode)
    return {
        "arg_type": field.kind,
        "offset": field.offset,
        "size": field.size,
        "arg_index": index,
        "source_offset": field.source_offset if field.kind is PayloadKind.VALUE else None,
    }


def _pointer(offset: int, size: int, index: int, parameter: Parameter, mode: str) -> _Entry:
    is_local = parameter.kind is ParameterKind.LOCAL
    if is_local and parameter.alignment > _MAX_LOCAL_ALIGNMENT:
        limit = f"the driver aligns a local argument to at most {_MAX_LOCAL_ALIGNMENT} bytes"
        raise Error(f"{parameter.name} asks for {parameter.alignment}, and {limit}")
    is_read_only = parameter.kind is ParameterKind.CONSTANT  # a cast can take `const` away
    return {
        "arg_type": "arg_bypointer",
        "offset": offset,
        "size": size,
        "arg_index": index,
        "addrmode": mode,
        "addrspace": parameter.kind,
        "access_type": "readonly" if is_read_only else "readwrite",
        "slm_alignment": parameter.alignment if is_local else None,
    }
