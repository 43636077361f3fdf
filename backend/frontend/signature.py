"""A kernel's parameters and attributes, from its metadata."""

import re
from dataclasses import replace

from backend.abi.signature import Parameter, ParameterKind, usual_parameter
from backend.base.errors import UnsupportedError
from backend.frontend.llvm import types
from backend.frontend.llvm.module import Module
from backend.frontend.llvm.source_types import layout_of, padding_of
from backend.frontend.llvm.syntax import Argument, Definition
from backend.frontend.llvm.tokens import plain_name

_KINDS = {1: ParameterKind.GLOBAL, 2: ParameterKind.CONSTANT, 3: ParameterKind.LOCAL}
_VECTOR_ATTRIBUTE = re.compile(r" __attribute__\(\(ext_vector_type\((\d+)\)\)\)")
_REFUSED_TYPES = re.compile(r"image\w+_t|sampler_t|queue_t|clk_event_t|spirv\.\w+")
_FEATURES = {"image": "images", "sampler": "images", "pipe": "pipes"}
_SCALAR_NAMES = {
    types.Integer(8): "char",
    types.Integer(16): "short",
    types.Integer(32): "int",
    types.Integer(64): "long",
    types.Float(16): "half",
    types.Float(32): "float",
    types.Float(64): "double",
}


def attribute(module: Module, kernel: Definition, name: str) -> list[str]:
    return module.metadata.items(kernel.attachments.get(name, ""))


def parameters_of(module: Module, kernel: Definition) -> tuple[Parameter, ...]:
    """LLVM IR from elsewhere may lack the metadata; then its own types say what they can."""

    def recorded(kind: str, index: int) -> str:
        return "".join(attribute(module, kernel, f"kernel_arg_{kind}")[index : index + 1])

    metadata = module.metadata
    subprogram = kernel.attachments.get("dbg", "")
    parameters = []
    for index, argument in enumerate(kernel.arguments):
        own_name = plain_name(argument.name)
        name = recorded("name", index) or (f"arg{index}" if own_name.isdigit() else own_name)
        base_type = recorded("base_type", index)
        qualifiers = recorded("type_qual", index).split()
        _require_supported(kernel, name, argument, "pipe" if "pipe" in qualifiers else base_type)
        parameter = usual_parameter(
            name, ParameterKind.VALUE, _plain_type(base_type, argument.type)
        )
        if isinstance(argument.type, types.Pointer) and not argument.by_value:
            parameter = replace(parameter, kind=_KINDS[argument.type.space])
            if parameter.dtype is None:
                element = metadata.pointee(subprogram, index)
                parameter = replace(
                    parameter,
                    size=int(metadata.fields(element).get("size", 0)) // 8,
                    alignment=argument.alignment,
                    padding=padding_of(metadata, element),
                    members=layout_of(metadata, element),
                )
        else:
            type = argument.by_value or argument.type
            alignment = max(type.alignment, argument.alignment)
            parameter = replace(parameter, size=type.size, alignment=alignment)
            if parameter.dtype is None:
                declared = metadata.parameter_type(subprogram, index)
                parameter = replace(
                    parameter,
                    padding=padding_of(metadata, declared),
                    members=layout_of(metadata, declared),
                )
        read_only = "const" in qualifiers or parameter.kind is ParameterKind.CONSTANT
        parameters.append(
            replace(parameter, type_name=recorded("type", index), read_only=read_only)
        )
    return tuple(parameters)


def _plain_type(base_type: str, type: types.Type) -> str:
    """Such as `float4`, with typedefs resolved."""
    if base_type or not isinstance(type, types.Vector | types.Scalar):
        return _VECTOR_ATTRIBUTE.sub(r"\1", base_type)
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
