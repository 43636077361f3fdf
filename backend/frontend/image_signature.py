"""The parameters that are images and samplers."""

import re
from dataclasses import replace

from backend.abi.signature import (
    ImageAccess,
    ImageKind,
    ImageType,
    Parameter,
    TexelValues,
    image_parameter,
    sampler_parameter,
)
from backend.frontend.llvm import types
from backend.frontend.llvm.syntax import Definition, Statement
from backend.frontend.mangling import demangle

# By the dimension of SPIR-V's image type, and whether it is an array.
_KINDS = {
    ("0", "0"): ImageKind.ONE_D,
    ("0", "1"): ImageKind.ONE_D_ARRAY,
    ("1", "0"): ImageKind.TWO_D,
    ("1", "1"): ImageKind.TWO_D_ARRAY,
    ("2", "0"): ImageKind.THREE_D,
    ("5", "0"): ImageKind.BUFFER,
}
_ACCESSES = {str(number): access for number, access in enumerate(ImageAccess)}
_VALUES = {
    "f": TexelValues.FLOAT,
    "h": TexelValues.FLOAT,
    "i": TexelValues.INT,
    "ui": TexelValues.UINT,
}
_TEXEL_BUILTIN = re.compile(r"(?:read|write)_image(f|h|i|ui)")


def image_or_sampler(
    kernel: Definition, index: int, name: str, base_type: str, access: str
) -> Parameter | None:
    """`base_type` and `access` are what the metadata says. LLVM's own type counts first."""
    argument = kernel.arguments[index]
    type = argument.type
    opaque = type.name if isinstance(type, types.Opaque) else ""
    if opaque == "spirv.Sampler" or base_type == "sampler_t":
        return sampler_parameter(name)
    image = None
    if isinstance(type, types.Opaque) and opaque == "spirv.Image":
        image = _from_spirv(type.details)
    elif access in list(ImageAccess):
        image = ImageType.named(base_type, ImageAccess(access))
    if image is None:
        return None
    return image_parameter(name, replace(image, values=_values_used(kernel, argument.name)))


def _from_spirv(details: tuple[str, ...]) -> ImageType | None:
    match details:
        case (_, dimension, depth, arrayed, "0", _, _, access) if access in _ACCESSES:
            kind = _KINDS.get((dimension, arrayed))
            return ImageType(kind, _ACCESSES[access], depth == "1") if kind else None
    return None


def _values_used(kernel: Definition, image: str) -> TexelValues | None:
    users = (s for s in kernel.statements() if any(each.value == image for each in s.operands))
    found = {_values_of(s) for s in users if "get_image_" not in s.callee}
    return found.pop() if len(found) == 1 else None


def _values_of(s: Statement) -> TexelValues | None:
    builtin = _TEXEL_BUILTIN.fullmatch(demangle(s.callee).name)
    return _VALUES[builtin[1]] if builtin else None
