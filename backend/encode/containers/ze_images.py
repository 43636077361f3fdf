"""Images and samplers in `.ze_info`, both ways."""

from collections.abc import Iterator, Mapping

from backend.abi.interface import KernelInterface, PayloadField, PayloadKind, SamplerBinding
from backend.abi.records import Record
from backend.abi.samplers import AddressingMode, FilterMode, Sampler
from backend.abi.signature import ImageAccess, ImageKind, ImageType, ParameterKind
from backend.encode.containers.kernel import KernelDraft

Entry = Mapping[str, object]

SPACES = (ParameterKind.IMAGE, ParameterKind.SAMPLER)

# Each with whether it holds depths. The last two are for media blocks.
_IMAGE_TYPES = {
    "image_1d": (ImageKind.ONE_D, False),
    "image_buffer": (ImageKind.BUFFER, False),
    "image_1d_array": (ImageKind.ONE_D_ARRAY, False),
    "image_2d": (ImageKind.TWO_D, False),
    "image_2d_array": (ImageKind.TWO_D_ARRAY, False),
    "image_3d": (ImageKind.THREE_D, False),
    "image_2d_depth": (ImageKind.TWO_D, True),
    "image_2d_array_depth": (ImageKind.TWO_D_ARRAY, True),
    "image_2d_media": (ImageKind.TWO_D, False),
    "image_2d_media_block": (ImageKind.TWO_D, False),
}
_FIRST_BINDLESS = 32  # bindless parameters and constants each count their samplers from 0
_ACCESSES = {access.replace("_", ""): access for access in ImageAccess}
_MODE_NAMES = {
    AddressingMode.NONE: "none",
    AddressingMode.CLAMP_TO_EDGE: "clamp_edge",
    AddressingMode.CLAMP: "clamp_border",
    AddressingMode.REPEAT: "repeat",
    AddressingMode.MIRRORED_REPEAT: "mirror",
}


def add_argument(draft: KernelDraft, argument: Record) -> None:
    """For an entry of `payload_arguments` in one of the SPACES."""
    offset = argument.integer("offset", 0)
    size = argument.integer("size", 0)
    is_bindless = argument.text("addrmode") == "bindless"
    if argument.text("addrspace") == ParameterKind.IMAGE:
        index = argument.integer("arg_index")
        draft.use_image(index, _image_type(draft, argument))
        field = PayloadField(PayloadKind.BINDLESS_SURFACE, offset, size, index)
    else:
        number = argument.integer("sampler_index", -1)
        if argument.text("arg_type") != "inline_sampler":
            number += _FIRST_BINDLESS * (is_bindless and number >= 0)
            draft.use_sampler(argument.integer("arg_index"), number if number >= 0 else None)
        field = PayloadField(PayloadKind.BINDLESS_SAMPLER, offset, size, binding=number)
    if is_bindless and size and field.binding != -1:
        draft.payload.append(field)


def _image_type(draft: KernelDraft, argument: Record) -> ImageType:
    name = argument.text("image_type", "")
    if name not in _IMAGE_TYPES:
        draft.obstacles.append(f"it has an image of the type {name[:40]!r}")
    kind, is_depth = _IMAGE_TYPES.get(name, (ImageKind.TWO_D, False))
    access = _ACCESSES.get(argument.text("access_type", ""), ImageAccess.READ_WRITE)
    return ImageType(kind, access, is_depth)


def read_inline_sampler(record: Record) -> SamplerBinding:
    modes = {name: mode for mode, name in _MODE_NAMES.items()}
    name = record.text("addrmode")
    if name not in modes:
        raise record.error(f"unknown addrmode {name[:40]!r}")
    filter = record.choice("filtermode", FilterMode)
    sampler = Sampler(modes[name], filter, record.flag("normalized"))
    return SamplerBinding(record.integer("sampler_index"), sampler)


def argument_entries(interface: KernelInterface) -> Iterator[Entry]:
    """Of all images and samplers. None of them is bindless."""
    for index, parameter in enumerate(interface.parameters):
        entry = {
            "arg_type": "arg_bypointer",
            "offset": 0,
            "size": 0,
            "arg_index": index,
            "addrmode": "stateful",
            "addrspace": parameter.kind,
        }
        if image := parameter.image:
            access = image.access.replace("_", "")
            yield entry | {"access_type": access, "image_type": _name_of(image)}
        elif parameter.kind is ParameterKind.SAMPLER:
            number = next((each.index for each in interface.samplers if each.source == index), None)
            details = {"sampler_index": number, "sampler_type": "texture"}
            yield entry | {"access_type": "readwrite"} | details


def _name_of(image: ImageType) -> str | None:
    names = (name for name, each in _IMAGE_TYPES.items() if each == (image.kind, image.is_depth))
    return next(names, None)


def inline_sampler_entries(interface: KernelInterface) -> Iterator[Entry]:
    for binding in interface.samplers:
        if isinstance(sampler := binding.source, Sampler):
            yield {
                "sampler_index": binding.index,
                "addrmode": _MODE_NAMES[sampler.addressing],
                "filtermode": sampler.filter,
                "normalized": "true" if sampler.normalized else None,
            }
