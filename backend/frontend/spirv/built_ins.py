"""Built-in variables. Loading one becomes a call of OpenCL C's work-item function."""

from dataclasses import replace

from backend.base.errors import UnsupportedError
from backend.frontend.spirv.data_types import INT, SIZE, DataType, TypeKind
from backend.frontend.spirv.module import invalid
from backend.frontend.spirv.values import LlvmValue, literal
from backend.frontend.spirv.writer import FunctionWriter

_BY_DIMENSION = {
    "NumWorkgroups": "get_num_groups",
    "WorkgroupSize": "get_local_size",
    "WorkgroupId": "get_group_id",
    "LocalInvocationId": "get_local_id",
    "GlobalInvocationId": "get_global_id",
    "GlobalSize": "get_global_size",
    "EnqueuedWorkgroupSize": "get_enqueued_local_size",
    "GlobalOffset": "get_global_offset",
}
_WHOLE = {
    "LocalInvocationIndex": ("get_local_linear_id", SIZE),
    "GlobalLinearId": ("get_global_linear_id", SIZE),
    "WorkDim": ("get_work_dim", INT),
    "SubgroupSize": ("get_sub_group_size", INT),
    "SubgroupMaxSize": ("get_max_sub_group_size", INT),
    "NumSubgroups": ("get_num_sub_groups", INT),
    "NumEnqueuedSubgroups": ("get_enqueued_num_sub_groups", INT),
    "SubgroupId": ("get_sub_group_id", INT),
    "SubgroupLocalInvocationId": ("get_sub_group_local_id", INT),
    **{
        f"Subgroup{relation}Mask": (f"get_sub_group_{relation.lower()}_mask", INT.times(4))
        for relation in ("Eq", "Ge", "Gt", "Le", "Lt")
    },
}


def point_into(base: LlvmValue, whole: DataType, indexes: list[LlvmValue]) -> LlvmValue:
    """An access chain on a built-in variable. The result's one part is the component's index."""
    first, *rest = indexes
    if base.parts or len(rest) > 1 or (rest and first.number != 0):
        raise UnsupportedError(f"this use of the address of {base.built_in} is not supported")
    if rest or first.number == 0:
        return replace(base, parts=tuple(rest))
    size = _component_type(base.built_in).layout.size
    if first.number is not None and first.number * whole.layout.size % size == 0:
        return replace(base, parts=(literal(first.number * whole.layout.size // size),))
    if whole.layout.size != size:
        raise UnsupportedError(f"this use of the address of {base.built_in} is not supported")
    return replace(base, parts=(first,))


def _component_type(name: str) -> DataType:
    if name not in _BY_DIMENSION and name not in _WHOLE:
        raise UnsupportedError(f"the built-in variable {name} is not supported")
    return _WHOLE[name][1].scalar if name in _WHOLE else SIZE


def load_built_in(w: FunctionWriter, pointer: LlvmValue, type: DataType) -> LlvmValue:
    name = pointer.built_in
    _component_type(name)
    if type.scalar.kind is not TypeKind.INTEGER or (pointer.parts and type.width > 1):
        raise invalid(f"{name} cannot be loaded as {type}")
    index = pointer.parts[0] if pointer.parts else literal(0)
    if name in _WHOLE:
        function, own_type = _WHOLE[name]
        value = w.builtin(function, own_type)
        if own_type.width > type.width == 1:
            value = w.emit(own_type.scalar, f"extractelement {value}, {index}")
        return w.resize(value, type.bits)
    loaded = LlvmValue(type, "", built_in=name)
    if type.width == 1:
        return component_of(w, loaded, index)
    components = [component_of(w, loaded, literal(n)) for n in range(type.width)]
    return replace(w.assemble(type, components), built_in=name)


def component_of(w: FunctionWriter, loaded: LlvmValue, index: LlvmValue) -> LlvmValue:
    """Compilers write `get_local_size(n)` so, and it has a value for any n."""
    value = w.builtin(_BY_DIMENSION[loaded.built_in], SIZE, w.resize(index, 32))
    return w.resize(value, loaded.type.bits)
