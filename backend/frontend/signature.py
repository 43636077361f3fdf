"""A kernel's parameters and attributes, from its metadata."""

import re
from dataclasses import replace

from backend.abi.signature import Parameter, ParameterKind, usual_parameter
from backend.base.errors import UnsupportedError
from backend.frontend.image_signature import image_or_sampler
from backend.frontend.llvm import types
from backend.frontend.llvm.module import Module
from backend.frontend.llvm.source_types import layout_of, padding_of
from backend.frontend.llvm.syntax import Argument, Definition
from backend.frontend.llvm.tokens import plain_name
from backend.frontend.mangling import C_NAMES

_KINDS = {1: ParameterKind.GLOBAL, 2: ParameterKind.CONSTANT, 3: ParameterKind.LOCAL}
_ATOMIC = re.compile(r"_Atomic\((.*)\)")
_VECTOR_ATTRIBUTE = re.compile(r" __attribute__\(\(ext_vector_type\((\d+)\)\)\)")
_REFUSED_TYPES = re.compile(r"image\w+_t|queue_t|clk_event_t|spirv\.\w+")
_FEATURES = {"image": "multi-sample images", "pipe": "pipes"}
_SIZE_ATTRIBUTES = ("reqd_work_group_size", "work_group_size_hint", "intel_reqd_sub_group_size")
_TYPE_HINT = re.compile(r"(?:<(?P<count>\d+) x )?(?P<scalar>\w+)>? \w+, i32 (?P<is_signed>\d)")
_INTEGER_NAMES = {"i8": "char", "i16": "short", "i32": "int", "i64": "long"}
_SCALAR_NAMES: dict[types.Scalar, str] = {
    (types.Float if type.is_float else types.Integer)(type.family): name
    for type, name in C_NAMES.items()
    if type.is_float or type.is_signed
}


def attribute(module: Module, kernel: Definition, name: str) -> list[str]:
    return module.metadata.items(kernel.attachments.get(name, ""))


def qualifiers_of(module: Module, kernel: Definition) -> tuple[str, ...]:
    return tuple(attribute(module, kernel, "kernel_arg_type_qual"))


def attributes_of(module: Module, kernel: Definition) -> str:
    """Such as `reqd_work_group_size(8,1,1) vec_type_hint(float4)`."""
    found = {name: ",".join(attribute(module, kernel, name)) for name in _SIZE_ATTRIBUTES}
    if hint := _TYPE_HINT.search(module.metadata.text(kernel.attachments.get("vec_type_hint", ""))):
        scalar = _INTEGER_NAMES.get(hint["scalar"], hint["scalar"])
        is_unsigned = hint["scalar"] in _INTEGER_NAMES and hint["is_signed"] == "0"
        found["vec_type_hint"] = f"{'u' if is_unsigned else ''}{scalar}{hint['count'] or ''}"
    return " ".join(f"{name}({value})" for name, value in found.items() if value)


def parameters_of(module: Module, kernel: Definition) -> tuple[Parameter, ...]:
    return tuple(_parameter(module, kernel, index) for index in range(len(kernel.arguments)))


def _parameter(module: Module, kernel: Definition, index: int) -> Parameter:
    """LLVM IR from elsewhere may lack the metadata; then its own types say what they can."""

    def recorded(kind: str) -> str:
        return "".join(attribute(module, kernel, f"kernel_arg_{kind}")[index : index + 1])

    argument = kernel.arguments[index]
    own_name = plain_name(argument.name)
    name = recorded("name") or (f"arg{index}" if own_name.isdigit() else own_name)
    base_type = recorded("base_type")
    qualifiers = recorded("type_qual").split()
    if opaque := image_or_sampler(kernel, index, name, base_type, recorded("access_qual")):
        return opaque
    _require_supported(kernel, name, argument, "pipe" if "pipe" in qualifiers else base_type)
    parameter = usual_parameter(name, ParameterKind.VALUE, _plain_type(base_type, argument.type))
    type = argument.by_value or argument.type
    if isinstance(type, types.Pointer) and not argument.by_value:
        parameter = replace(parameter, kind=_KINDS[type.space])
    else:
        alignment = max(type.alignment, argument.alignment)
        parameter = replace(parameter, size=type.size, alignment=alignment)
    if parameter.dtype is None:  # a struct or a union, which only debug information describes
        metadata = module.metadata
        subprogram = kernel.attachments.get("dbg", "")
        if parameter.kind is ParameterKind.VALUE:
            declared = metadata.parameter_type(subprogram, index)
        else:
            declared = metadata.pointee(subprogram, index)
            size = int(metadata.fields(declared).get("size", 0)) // 8
            parameter = replace(parameter, size=size, alignment=argument.alignment)
        padding = padding_of(metadata, declared)
        parameter = replace(parameter, padding=padding, members=layout_of(metadata, declared))
    read_only = "const" in qualifiers or parameter.kind is ParameterKind.CONSTANT
    return replace(parameter, type_name=recorded("type"), read_only=read_only)


def _plain_type(base_type: str, type: types.Type) -> str:
    """Such as `float4`, with typedefs resolved."""
    if base_type or not isinstance(type, types.Vector | types.Scalar):
        return _ATOMIC.sub(r"\1", _VECTOR_ATTRIBUTE.sub(r"\1", base_type)).replace("unsigned ", "u")
    count = type.count if isinstance(type, types.Vector) else ""
    return f"{_SCALAR_NAMES.get(types.element_of(type), '')}{count}"


def _require_supported(kernel: Definition, name: str, argument: Argument, base_type: str) -> None:
    type = argument.type
    spelled = base_type or (type.name if isinstance(type, types.Opaque) else "")
    if spelled == "pipe" or _REFUSED_TYPES.fullmatch(spelled):
        known = (feature for word, feature in _FEATURES.items() if word in spelled.lower())
        verdict = f"{next(known, 'device enqueue and its queues')} are not supported"
        raise UnsupportedError(f"{verdict}: the parameter {name} is {spelled}", kernel.location)
    if isinstance(type, types.Pointer) and not argument.by_value and type.space not in _KINDS:
        message = f"the parameter {name} must point to global, constant or local memory"
        raise UnsupportedError(message, kernel.location)
