"""The optional parts of OpenCL 3.0, and the extensions, that the platform does not have."""

from functools import partial

from gbetui.host.api.constants import SLOTS, ApiError, Status
from gbetui.host.api.entries import declare_entry
from gbetui.host.api.host import Host

_SVM = "the device has no shared virtual memory"
_SHARING = "the platform shares nothing with OpenGL, EGL or Direct3D"
_TIMERS = "the device has no timer in step with the host's"

# By function: its status, the reason, and if it creates something, its arguments before errcode_ret
_ABSENT: dict[str, tuple[Status, str, int | None]] = {
    **{name: (Status.INVALID_OPERATION, _SVM, None) for name in SLOTS if "SVM" in name},
    **{
        name: (Status.INVALID_OPERATION, _SHARING, None)
        for name in SLOTS
        if any(mark in name for mark in ("GL", "D3D", "DX9"))
    },
    **{
        name: (Status.INVALID_CONTEXT, _SHARING, count)
        for name, count in {
            "clCreateFromGLBuffer": 3,
            "clCreateFromGLRenderbuffer": 3,
            "clCreateFromGLTexture": 5,
            "clCreateFromGLTexture2D": 5,
            "clCreateFromGLTexture3D": 5,
            "clCreateEventFromGLsyncKHR": 2,
            "clCreateFromEGLImageKHR": 5,
            "clCreateEventFromEGLSyncKHR": 3,
        }.items()
    },
    "clSetKernelExecInfo": (Status.INVALID_OPERATION, _SVM, None),
    "clCreatePipe": (Status.INVALID_OPERATION, "the device has no pipes", 5),
    "clGetPipeInfo": (Status.INVALID_MEM_OBJECT, "the device has no pipes", None),
    "clCreateSubDevices": (Status.INVALID_VALUE, "the device cannot be partitioned", None),
    "clCreateSubDevicesEXT": (Status.INVALID_VALUE, "the device cannot be partitioned", None),
    "clEnqueueNativeKernel": (Status.INVALID_OPERATION, "the device runs no native kernels", None),
    "clCreateProgramWithBuiltInKernels": (Status.INVALID_VALUE, "no kernel is built in", 4),
    "clSetDefaultDeviceCommandQueue": (Status.INVALID_OPERATION, "kernels cannot enqueue", None),
    "clSetCommandQueueProperty": (Status.INVALID_OPERATION, "OpenCL 1.1 dropped it", None),
    "clSetProgramReleaseCallback": (Status.INVALID_OPERATION, "programs have no destructors", None),
    "clGetDeviceAndHostTimer": (Status.INVALID_OPERATION, _TIMERS, None),
    "clGetHostTimer": (Status.INVALID_OPERATION, _TIMERS, None),
}


def _refuse(status: Status, sentence: str, host: Host, *_: int) -> None:
    raise ApiError(status, sentence)


for _name, (_status, _sentence, _count) in _ABSENT.items():
    declare_entry(
        _name,
        partial(_refuse, _status, _sentence),
        [int] * (_count or 0),
        creates=_count is not None,
        returns_value=_name == "clSVMAlloc",
    )
