"""Contexts."""

from gbetui.host.api.constants import CL, Status, require
from gbetui.host.api.device import require_device_of_type
from gbetui.host.api.entries import (
    Reply,
    Uint,
    entry,
    handle,
    property_list,
    reference_counted,
    uints,
)
from gbetui.host.api.host import Host, HostObject, Platform
from gbetui.host.api.scheduler import Scheduler


class Context(HostObject):
    noun = "context"
    invalid = Status.INVALID_CONTEXT

    def __init__(self, host: Host, properties: dict[int, int] | None) -> None:
        super().__init__(host)
        self.properties = properties
        self.scheduler = Scheduler(host)

    def require_same(self, other: "Context", subject: HostObject) -> None:
        sentence = f"the {subject.noun} belongs to another context"
        require(other is self, Status.INVALID_CONTEXT, sentence)


reference_counted(Context, "Context")


@entry("clCreateContext", creates=True)
def create(
    host: Host, properties: int, count: Uint, devices: int, notify: int, user_data: int
) -> Context:
    given = _properties(host, properties)
    require(count and devices, Status.INVALID_VALUE, "the list of devices is empty")
    check_callback(notify, user_data)
    host.check_devices(count, devices)
    return Context(host, given)


@entry("clCreateContextFromType", creates=True)
def create_from_type(
    host: Host, properties: int, type: int, notify: int, user_data: int
) -> Context:
    given = _properties(host, properties)
    check_callback(notify, user_data)
    require_device_of_type(type)
    return Context(host, given)


def check_callback(function: int, user_data: int) -> None:
    require(function or not user_data, Status.INVALID_VALUE, "there is user data, but no callback")


def _properties(host: Host, address: int) -> dict[int, int] | None:
    properties = host.read_properties(address, Status.INVALID_PROPERTY)
    for name, value in (properties or {}).items():
        if name == CL["CONTEXT_PLATFORM"]:
            host.find(Platform, value)
        else:
            is_known = name == CL["CONTEXT_INTEROP_USER_SYNC"] and value in (False, True)
            sentence = f"a context has no property {name:#x} with the value {value:#x}"
            require(is_known, Status.INVALID_PROPERTY, sentence)
    return properties


@entry("clGetContextInfo")
def info(host: Host, context: Context, query: Uint, reply: Reply) -> None:
    answers = {
        "CONTEXT_REFERENCE_COUNT": uints(context.references),
        "CONTEXT_NUM_DEVICES": uints(1),
        "CONTEXT_DEVICES": handle(host.device),
        "CONTEXT_PROPERTIES": property_list(context.properties),
    }
    reply.look_up(query, answers)


@entry("clSetContextDestructorCallback")
def set_destructor(host: Host, context: Context, function: int, user_data: int) -> None:
    host.call_when_gone(context, function, user_data)
