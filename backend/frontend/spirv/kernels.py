"""An entry point becomes a kernel that calls its function, with the metadata that clang gives."""

import re

from backend.base.errors import UnsupportedError
from backend.frontend.spirv.binary import SpirvInstruction
from backend.frontend.spirv.data_types import VOID, DataType, TypeKind
from backend.frontend.spirv.debug_info import c_name
from backend.frontend.spirv.functions import SpirvParameter, parameters_of, result_of
from backend.frontend.spirv.module import EntryPoint, SpirvFunction, SpirvModule, invalid
from backend.frontend.spirv.values import global_name
from backend.frontend.spirv.writer import ModuleWriter

# Hints, promises, and requests for what we do anyway.
_WITHOUT_EFFECT = re.compile(
    r"LocalSizeHint.*|VecTypeHint|ContractionOff|FPFastMathDefault|DenormPreserve|RoundingModeRTE"
    r"|SignedZeroInfNanPreserve|FloatingPointModeIEEEINTEL|Max.*INTEL|NoGlobalOffsetINTEL"
    r"|NamedMaximumRegistersINTEL"
)
_UNSIGNED = re.compile(r"u(char|short|int|long)\d*\*?|unsigned .*|size_t\*?")
_ACCESSES = {"ro": "read_only", "wo": "write_only", "rw": "read_write"}


def define_kernel(shared: ModuleWriter, entry: EntryPoint) -> str:
    function = entry.function
    metadata = shared.metadata
    if result_of(shared, function) != VOID:
        raise invalid("an entry point cannot return a value")
    parameters = parameters_of(shared, function)
    body = _forwarded_to(shared.module, function)
    names = _parameter_names(shared.module, function, body)
    recorded = _recorded(shared.module, entry, "type")
    qualifiers = _recorded(shared.module, entry, "type_qual")
    base_types = []
    described = []
    for index, (i, parameter) in enumerate(zip(function.parameters, parameters, strict=True)):
        words = shared.module.decorating_words(i.result)
        is_signed = "Zext" not in words and not _UNSIGNED.fullmatch(recorded[index])
        base_type, node = _describe(shared, parameter, is_signed)
        if recorded[index] == "void*":  # the module has a pointer to bytes
            base_type = "void*"
            node = metadata.type(parameter.type)
        base_types.append(base_type)
        recorded[index] = recorded[index] or base_type
        described.append(node)
        qualifiers[index] += " const" * ("NoWrite" in words and not parameter.by_value)
    accesses = [_ACCESSES.get(each.type.name[-2:], "none") for each in parameters]
    attachments = {
        "kernel_arg_name": metadata.strings(names),
        "kernel_arg_access_qual": metadata.strings(accesses),
        "kernel_arg_type": metadata.strings(recorded),
        "kernel_arg_base_type": metadata.strings(base_types),
        "kernel_arg_type_qual": metadata.strings(qualifiers),
    }
    for mode in entry.modes:
        with shared.module.at(mode):
            attachments |= _attachments_of(shared, mode)
    line = body.header.line
    scope = attachments["dbg"] = metadata.subprogram(entry.name, line, described)
    pairs = zip(parameters, names, strict=True)
    operands = ", ".join(each.passing(f"%{global_name(name)[1:]}") for each, name in pairs)
    header = f"define spir_kernel void {global_name(entry.name)}({operands}) convergent nounwind"
    header += "".join(f" !{kind} {node}" for kind, node in attachments.items())
    call = f"call spir_func void {shared.symbols[function.header.result]}({operands})"
    returns = [i.line for i in body.instructions() if i.opcode == "OpReturn"]
    return "\n".join(
        [
            f"{header} {{",
            "kernel.entry:",
            f"  {call}, !dbg {metadata.location(line, scope)}",
            f"  ret void, !dbg {metadata.location(max(returns, default=line), scope)}",
            "}",
        ]
    )


def _forwarded_to(module: SpirvModule, function: SpirvFunction) -> SpirvFunction:
    """An entry point often only passes its parameters to the function that has the code."""
    code = [*function.instructions()]
    is_call = len(code) == 3 and code[1].opcode == "OpFunctionCall"
    if is_call and code[1].ids[1:] == [each.result for each in function.parameters]:
        callee = module.function(code[1].ids[0])
        if callee.blocks and len(callee.parameters) == len(function.parameters):
            return callee
    return function


def _parameter_names(module: SpirvModule, outer: SpirvFunction, inner: SpirvFunction) -> list[str]:
    names: list[str] = []
    for index, twins in enumerate(zip(outer.parameters, inner.parameters, strict=True)):
        given = (module.given_names.get(each.result, "") for each in twins)
        name = re.sub(r"\W", "_", next(filter(None, given), ""), flags=re.ASCII)
        is_usable = name.isidentifier() and name not in names and not re.fullmatch(r"arg\d+", name)
        names.append(name if is_usable else f"arg{index}")
    return names


def _recorded(module: SpirvModule, entry: EntryPoint, kind: str) -> list[str]:
    """Khronos's translator keeps clang's record of each parameter's type in an OpString."""
    count = len(entry.function.parameters)
    items = module.records.get(f"kernel_arg_{kind}.{entry.name}", "").split(",")[:-1]
    is_usable = len(items) == count and all(item.isprintable() for item in items)
    return items if is_usable else [""] * count


def _describe(shared: ModuleWriter, parameter: SpirvParameter, is_signed: bool) -> tuple[str, str]:
    """Its type as OpenCL C writes it, and as debug information."""
    metadata = shared.metadata
    type = parameter.by_value or parameter.type
    if parameter.by_value or type.kind is not TypeKind.POINTER:
        return _type_name(shared.module, type, is_signed), metadata.type(type, is_signed)
    pointee = shared.types[type.id] if type.id else VOID
    if not pointee.is_sized:
        return "void*", metadata.type(type)
    name = _type_name(shared.module, pointee, is_signed)
    return f"{name}*", metadata.pointer_to(metadata.type(pointee, is_signed))


def _type_name(module: SpirvModule, type: DataType, is_signed: bool) -> str:
    if type.kind is TypeKind.STRUCT:
        return f"struct {module.struct_name(type.id)}"
    if type.kind is TypeKind.ARRAY:
        return f"{_type_name(module, type.parts[0], is_signed)}[{type.count}]"
    if type.name:
        return re.sub(r"^ocl_|_(ro|wo|rw)$", "", type.name) + "_t"
    return c_name(type, is_signed) or ("void*" if type.kind is TypeKind.POINTER else type.llvm)


def _attachments_of(shared: ModuleWriter, mode: SpirvInstruction) -> dict[str, str]:
    name = mode.keywords[0]
    if _WITHOUT_EFFECT.fullmatch(name):
        return {}
    kinds = {"LocalSize": "reqd_work_group_size", "SubgroupSize": "intel_reqd_sub_group_size"}
    kind = kinds.get(name.removesuffix("Id"))
    if kind is None:
        raise UnsupportedError(f"the execution mode {name} is not supported")
    numbers = mode.numbers or [*map(shared.constants.number, mode.ids[1:])]
    if not all(0 < number < 1 << 31 for number in numbers):
        raise invalid(f"{name} cannot be {' '.join(map(str, numbers))}")
    return {kind: shared.metadata.row(*(f"i32 {number}" for number in numbers))}
