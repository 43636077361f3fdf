"""The parts of GBE IR's text form that are about images."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from backend.abi.samplers import Sampler, member_named
from backend.abi.signature import ImageAccess, ImageType, Parameter, TexelValues
from backend.base.errors import Error
from backend.ir.instruction import ImageUse, Instruction

_USE = re.compile(
    r"(?:\{(?P<dsts>[^{}]+)\} )?\((?P<coordinates>[^()]+)\) (?:\{(?P<data>[^{}]+)\} )?"
    r"image:(?P<image>\d{1,4})(?: sampler:(?:(?P<sampler>\d{1,4})"
    r"|(?P<addressing>\w+),(?P<filter>\w+)(?P<normalized>,normalized)?))?",
    re.ASCII,
)


def parse_image_type(name: str, details: Mapping[str, str]) -> ImageType:
    access = member_named(ImageAccess, details.get("access"), "an image's access")
    type = ImageType.named(name, access)
    if type is None or not details.keys() <= {"access", "values"}:
        raise Error("expected a type such as image2d_t, access:A and perhaps values:V")
    if "values" not in details:
        return type
    return replace(type, values=member_named(TexelValues, details["values"], "an image's values"))


def parse_image_use(text: str, has_pairs: bool) -> tuple[ImageUse, list[str], list[str]]:
    """Also gives the words for the results and for the sources."""
    found = _USE.fullmatch(text)
    if found is None:
        raise Error("expected {results} (coordinates) {data} image:N, and perhaps sampler:S")
    dsts, coordinates, data = ((found[n] or "").split() for n in ("dsts", "coordinates", "data"))
    sampler: int | Sampler | None = int(found["sampler"]) if found["sampler"] else None
    if found["addressing"]:
        sampler = Sampler(found["addressing"], found["filter"], bool(found["normalized"]))
    use = ImageUse(int(found["image"]), len(coordinates), True, sampler, has_pairs)
    return use, dsts, coordinates + data


def with_access(i: Instruction, parameters: Sequence[Parameter]) -> Instruction:
    """The text leaves it to the parameter to say whether the image may change."""
    if i.image is None or i.image.parameter >= len(parameters):
        return i
    may_change = not parameters[i.image.parameter].read_only
    return replace(i, image=replace(i.image, may_change=may_change))
