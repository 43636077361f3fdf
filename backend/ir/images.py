"""The indexes by which a function's messages name its images and samplers."""

from backend.abi.interface import Binding, SamplerBinding
from backend.abi.samplers import Sampler
from backend.abi.signature import ParameterKind
from backend.base.errors import UnsupportedError
from backend.ir.function import MAX_BINDINGS, Function
from backend.isa.image_messages import MAX_SAMPLERS


def image_bindings(function: Function) -> list[Binding]:
    """They follow the buffers in the binding table."""
    images = [index for index, each in enumerate(function.parameters) if each.image]
    count = len(function.buffers) + len(images)
    if count > MAX_BINDINGS:
        message = f"the kernel has {count} buffers and images, and the limit is {MAX_BINDINGS}"
        raise UnsupportedError(message, function.location)
    return [Binding(*pair) for pair in enumerate(images, len(function.buffers))]


def sampler_bindings(function: Function) -> list[SamplerBinding]:
    """The parameters come first, and then the constants that are used."""
    parameters = function.parameters
    sources: list[int | Sampler] = [
        index for index, each in enumerate(parameters) if each.kind is ParameterKind.SAMPLER
    ]
    if any(each.image for each in parameters):
        used = (i.image.sampler for i in function.instructions() if i.image)
        sources += dict.fromkeys(each for each in used if isinstance(each, Sampler))
    if len(sources) > MAX_SAMPLERS:
        message = f"the kernel has {len(sources)} samplers, and the limit is {MAX_SAMPLERS}"
        raise UnsupportedError(message, function.location)
    return [SamplerBinding(*pair) for pair in enumerate(sources)]
