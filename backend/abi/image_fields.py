"""What Intel's driver writes into a kernel's payload about its images and samplers."""

from backend.abi.images import Image
from backend.abi.interface import PayloadKind
from backend.abi.samplers import ADDRESS_CODES, NORMALIZED_CODE, Sampler


def described_fields(argument: object) -> dict[PayloadKind, int]:
    """By kind, the dword of each field that describes the argument. A missing extent is 0."""
    if isinstance(argument, Image):
        kind = argument.kind
        order, type = argument.format.codes
        return {
            PayloadKind.IMAGE_WIDTH: argument.width,
            PayloadKind.IMAGE_HEIGHT: argument.height if kind.dimensions > 1 else 0,
            PayloadKind.IMAGE_DEPTH: argument.depth if kind.dimensions > 2 else 0,
            PayloadKind.IMAGE_LAYERS: argument.layers if kind.is_array else 0,
            PayloadKind.IMAGE_ORDER: order,
            PayloadKind.IMAGE_TYPE: type,
        }
    if isinstance(argument, Sampler):
        return {
            PayloadKind.SAMPLER_ADDRESS: ADDRESS_CODES[argument.addressing],
            PayloadKind.SAMPLER_NORMALIZED: NORMALIZED_CODE * argument.normalized,
            PayloadKind.SAMPLER_SNAP: 0xFFFF_FFFF * argument.needs_snap,
        }
    return {}
