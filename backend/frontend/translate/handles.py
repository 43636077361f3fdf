"""Images and samplers as values. Each is a number, and most often a constant.

A message names its image and its sampler in its descriptor. So where a kernel chooses one at run
time, the code has a branch for each that it could be.
"""

from collections.abc import Mapping
from functools import cached_property

from backend.abi.samplers import Sampler
from backend.abi.signature import ImageAccess, ImageType, Parameter, ParameterKind
from backend.frontend.llvm import types
from backend.frontend.llvm.syntax import Definition
from backend.ir.types import Family
from backend.ir.values import Constant, Value

SAMPLER_INITIALIZER = "__translate_sampler_initializer"  # what clang calls for a constant
IMAGE_MEM_FENCE = 4  # among the flags of a barrier

_FIRST_PARAMETER = 0x100  # a constant sampler is its own bits, which are less


def handle_of(source: int | Sampler) -> Constant:
    """For a parameter, by its number, or for a constant."""
    number = source.bits if isinstance(source, Sampler) else _FIRST_PARAMETER + source
    return Constant(number, Family.QWORD)


class Handles:
    """Those of one kernel."""

    def __init__(self, kernel: Definition, parameters: tuple[Parameter, ...]) -> None:
        self._kernel = kernel
        self.parameters = parameters
        self.images: Mapping[int, ImageType] = {
            index: each.image for index, each in enumerate(parameters) if each.image
        }

    @property
    def reads_what_it_writes(self) -> bool:
        return any(each.access is ImageAccess.READ_WRITE for each in self.images.values())

    def is_image_type(self, type: types.Type) -> bool:
        return any(self._kernel.arguments[index].type == type for index in self.images)

    def possible_images(self, handle: Value, type: types.Type) -> list[int]:
        fitting = [each for each in self.images if self._kernel.arguments[each].type == type]
        return [each for each in fitting if _may_be(handle, each)]

    def possible_samplers(self, handle: Value) -> list[int | Sampler]:
        return [each for each in self._samplers if _may_be(handle, each)]

    @cached_property
    def _samplers(self) -> list[int | Sampler]:
        kinds = (each.kind for each in self.parameters)
        given = [index for index, kind in enumerate(kinds) if kind is ParameterKind.SAMPLER]
        calls = (s for s in self._kernel.statements() if s.callee == SAMPLER_INITIALIZER)
        bits = dict.fromkeys(s.operands[0].value for s in calls)
        constants = (Sampler.from_bits(each) for each in bits if isinstance(each, int))
        return [*given, *dict.fromkeys(constants)]


def _may_be(handle: Value, source: int | Sampler) -> bool:
    return not isinstance(handle, Constant) or handle == handle_of(source)
