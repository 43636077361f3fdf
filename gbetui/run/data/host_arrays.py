"""The arrays that a Python program passes, as the kernel must see them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from backend.abi.arguments import argument_error
from backend.abi.elements import require_elements
from backend.abi.launch import KernelLaunch
from backend.abi.signature import Parameter
from backend.abi.triples import Array, packed_triples, padded, unpadded


class CallersArrays:
    """Checks their elements. `launch` has them as they are, but for padded copies of 3-vectors."""

    def __init__(self, parameters: Sequence[Parameter], launch: KernelLaunch) -> None:
        self._given = {
            parameter: argument
            for parameter, argument in zip(parameters, launch.arguments, strict=True)
            if isinstance(argument, np.ndarray)
        }
        self._copies: list[tuple[Array, Array]] = []  # the caller's triples, and their copy
        arguments = list(launch.arguments)
        for index, parameter in enumerate(parameters):
            if parameter in self._given:
                try:
                    arguments[index] = self._for_kernel(parameter)
                except ValueError as problem:
                    raise argument_error(parameter, problem) from None
        self.launch = replace(launch, arguments=tuple(arguments))

    def write_back(self) -> None:
        """Gives the caller's arrays what the kernel has written to their copies."""
        for triples, copy in self._copies:
            if triples.flags.writeable:
                triples[...] = unpadded(copy)

    def _for_kernel(self, parameter: Parameter) -> Array:
        array = self._given[parameter]
        require_elements(parameter, array.dtype)
        triples = packed_triples(parameter, array)
        if triples is None:
            return array
        self._refuse_overlap(parameter, triples)
        for earlier, copy in self._copies:  # one array passed twice stays one buffer
            if _are_same(earlier, triples):
                return copy
        copy = padded(triples)
        copy.flags.writeable = triples.flags.writeable
        self._copies.append((triples, copy))
        return copy

    def _refuse_overlap(self, parameter: Parameter, triples: Array) -> None:
        """A padded copy cannot share bytes with an argument that is laid out otherwise."""
        for other, array in self._given.items():
            others = packed_triples(other, array)
            is_same = others is not None and _are_same(others, triples)
            is_written = not (parameter.read_only and other.read_only)
            if is_written and not is_same and np.may_share_memory(array, triples):
                raise ValueError(
                    f"its 3-vectors need padding, but it shares memory with {other.name}; "
                    "give the array 4 columns, or pass a copy"
                )


def _are_same(one: Array, other: Array) -> bool:
    return one.__array_interface__ == other.__array_interface__
