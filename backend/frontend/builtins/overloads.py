"""From one scalar definition of a builtin to all its overloads: vectors, and half through float."""

from collections.abc import Sequence

from backend.base.errors import InternalError
from backend.frontend.builtins import library
from backend.frontend.builtins.call import Call, CallArgument
from backend.frontend.builtins.instructions import apply_formula
from backend.frontend.llvm import types
from backend.frontend.llvm.syntax import Definition
from backend.frontend.mangling import CType, Overload
from backend.frontend.translate.datum import Datum, Leaves, leaves_of
from backend.frontend.translate.operations import rows
from backend.ir.types import Family, Type
from backend.ir.values import Value


def apply_overload(call: Call, overload: Overload) -> Datum | None:
    """The call's result, or None if there is no such builtin."""
    if not overload.parameters or any(p.is_pointer or not p.scalar for p in overload.parameters):
        return None
    operands = call.data()
    if any(parameter.width > 1 for parameter in overload.parameters):
        if (whole := _from_library(call, overload, operands)) is not None:
            return call.result(*whole)
        overload = overload._replace(parameters=tuple(CType(p.scalar) for p in overload.parameters))
    results = []
    for row in rows(operands):
        components = [Datum(each.element, x) for each, x in zip(operands, row, strict=True)]
        if (result := _of_scalars(call, overload, components)) is None:
            return None
        results.append(result)
    return _assembled(call, overload, results)


def scalar_builtin(call: Call, name: str, type: Type, *values: Value) -> Value:
    """Applies another builtin to floats of one type, on the way to the call's result."""
    overload = Overload(name, (CType(type),) * len(values))
    result = _of_scalars(call, overload, [Datum(types.Float(type.family), (x,)) for x in values])
    if result is None:
        raise InternalError(f"the library has no {name} for {type.text}")
    return result[0]


def inline_library(
    call: Call, overload: Overload, arguments: Sequence[CallArgument]
) -> Datum | None:
    """All that it emits is labelled with the builtin that the user called."""
    found = library.find(overload)
    if found is None:
        return None
    outer = call.b.builtin
    call.b.builtin = outer or call.b.rule
    result = call.inline(*found, arguments)
    call.b.builtin = outer
    return result


def _of_scalars(call: Call, overload: Overload, operands: Sequence[Datum]) -> Leaves | None:
    type = overload.parameters[0].scalar
    values = [leaf for operand in operands for leaf in operand.leaves]
    if type and (result := apply_formula(call.b, overload.name, type, values)):
        return (result,)
    return _from_library(call, overload, operands)


def _from_library(call: Call, overload: Overload, operands: Sequence[Datum]) -> Leaves | None:
    if result := _inline_on_values(call, overload, operands):
        return result.leaves
    widened = (p._replace(scalar=Type.FLOAT) if p.scalar is Type.HALF else p for p in overload[1])
    as_floats = Overload(overload.name, tuple(widened))
    if as_floats == overload or not library.find(as_floats):
        return None
    floats = [_converted(call, x, Type.HALF, Type.FLOAT) for x in operands]
    result = _inline_on_values(call, as_floats, floats)
    return result and _converted(call, result, Type.FLOAT, Type.HALF).leaves


def _inline_on_values(call: Call, overload: Overload, operands: Sequence[Datum]) -> Datum | None:
    found = library.find(overload)
    if found is None:
        return None

    def compute(values: Sequence[Datum]) -> Datum:
        result = inline_library(call, overload, [CallArgument.holding(x) for x in values])
        assert result is not None
        return result

    module, symbol = found
    if call.probes and _branches_or_loads(module.definition(symbol)):
        return call.probes.as_one_operation(operands, compute)
    return compute(operands)


def _branches_or_loads(function: Definition) -> bool:
    return len(function.blocks) > 1 or any(s.opcode == "load" for s in function.statements())


def _converted(call: Call, datum: Datum, old: Type, new: Type) -> Datum:
    if datum.element != types.Float(old.family):
        return datum
    leaves = tuple(call.b.convert(new, old, leaf) for leaf in datum.leaves)
    return Datum(types.shaped_like(datum.type, types.Float(new.family)), leaves)


def _assembled(call: Call, overload: Overload, results: Sequence[Leaves]) -> Datum:
    """The call's result, from those of its components."""
    b = call.b
    leaves = leaves_of(call.type)
    if isinstance(call.type, types.Struct):  # the library gives a second result as a float too
        firsts, seconds = zip(*results, strict=True)
        type = overload.parameters[0].scalar
        assert type is not None
        return call.result(*firsts, *(b.convert(leaves[-1].type, type, x) for x in seconds))
    values = [value for result in results for value in result]
    if values[0].family is Family.BOOL:  # true is 1 in a scalar, and -1 in a vector
        values = [b.resize(x, leaves[0].type.family, signed=len(values) > 1) for x in values]
    return call.result(*values)
