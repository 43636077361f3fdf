"""Samplers."""

from backend.abi import samplers as abi
from gbetui.host.api.constants import CL, ApiError, Status, require
from gbetui.host.api.contexts import Context
from gbetui.host.api.entries import (
    Reply,
    Uint,
    entry,
    handle,
    property_list,
    reference_counted,
    uints,
)
from gbetui.host.api.host import Host, HostObject

_ADDRESS_CLAMP = 0x1132
_FILTER_NEAREST = 0x1140
_ADDRESSING_MODES = dict(enumerate(abi.AddressingMode, start=0x1130))
_FILTER_MODES = dict(enumerate(abi.FilterMode, start=_FILTER_NEAREST))
_UNDEFINED_REPEAT = (
    "a sampler repeats without normalized coordinates, which OpenCL leaves undefined; "
    "it acts as CL_ADDRESS_NONE"
)


class Sampler(HostObject):
    noun = "sampler"
    invalid = Status.INVALID_SAMPLER

    def __init__(
        self, host: Host, context: Context, normalized: int, addressing: int, filter: int
    ) -> None:
        status = Status.INVALID_VALUE
        require(addressing in _ADDRESSING_MODES, status, f"{addressing:#x} is no addressing mode")
        require(filter in _FILTER_MODES, status, f"{filter:#x} is no filter mode")
        require(normalized in (False, True), status, f"{normalized:#x} is neither true nor false")
        super().__init__(host)
        self.context = context
        self.addressing = addressing
        self.filter = filter
        self.argument = abi.Sampler(
            _ADDRESSING_MODES[addressing], _FILTER_MODES[filter], bool(normalized)
        )
        if self.argument.repeats and not normalized:  # drivers accept it, and programs rely on that
            host.launcher.note(_UNDEFINED_REPEAT)
            self.argument = abi.Sampler(abi.AddressingMode.NONE, self.argument.filter, False)
        self.properties: dict[int, int] | None = None


reference_counted(Sampler, "Sampler")


@entry("clCreateSampler", creates=True)
def create(
    host: Host, context: Context, normalized: bool, addressing: Uint, filter: Uint
) -> Sampler:
    return Sampler(host, context, normalized, addressing, filter)


@entry("clCreateSamplerWithProperties", creates=True)
def create_with_properties(host: Host, context: Context, address: int) -> Sampler:
    properties = host.read_properties(address, Status.INVALID_VALUE)
    others = dict(properties or {})
    normalized = others.pop(CL["SAMPLER_NORMALIZED_COORDS"], True)
    addressing = others.pop(CL["SAMPLER_ADDRESSING_MODE"], _ADDRESS_CLAMP)
    filter = others.pop(CL["SAMPLER_FILTER_MODE"], _FILTER_NEAREST)
    for name in others:
        raise ApiError(Status.INVALID_VALUE, f"a sampler has no property {name:#x}")
    sampler = Sampler(host, context, normalized, addressing, filter)
    sampler.properties = properties
    return sampler


@entry("clGetSamplerInfo")
def info(host: Host, sampler: Sampler, query: Uint, reply: Reply) -> None:
    answers = {
        "SAMPLER_REFERENCE_COUNT": uints(sampler.references),
        "SAMPLER_CONTEXT": handle(sampler.context),
        "SAMPLER_NORMALIZED_COORDS": uints(sampler.argument.normalized),
        "SAMPLER_ADDRESSING_MODE": uints(sampler.addressing),
        "SAMPLER_FILTER_MODE": uints(sampler.filter),
        "SAMPLER_PROPERTIES": property_list(sampler.properties),
    }
    reply.look_up(query, answers)
