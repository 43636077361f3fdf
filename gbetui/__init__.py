"""See what a GPU compiler does: compile OpenCL C for Intel Gen GPUs, check it and simulate it.

program = gbetui.load("saxpy.cl")
program["saxpy"].run(x.size, None, 2.0, x, y)
"""

from importlib import import_module

TYPE_CHECKING = False  # importing `typing` would take longer than all the rest
if TYPE_CHECKING:
    from backend.abi.images import Image
    from backend.abi.launch import Local
    from backend.abi.samplers import Sampler
    from backend.base.errors import Error
    from gbetui.debug.session import Session
    from gbetui.kernel import Kernel
    from gbetui.program import Program, compile, load
    from gbetui.run.result import Result

__all__ = [
    "Error",
    "Image",
    "Kernel",
    "Local",
    "Program",
    "Result",
    "Sampler",
    "Session",
    "compile",
    "load",
]

_MODULES = {
    "Error": "backend.base.errors",
    "Image": "backend.abi.images",
    "Kernel": "gbetui.kernel",
    "Local": "backend.abi.launch",
    "Program": "gbetui.program",
    "Result": "gbetui.run.result",
    "Sampler": "backend.abi.samplers",
    "Session": "gbetui.debug.session",
    "compile": "gbetui.program",
    "load": "gbetui.program",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'gbetui' has no attribute {name!r}")
    from gbetui.base.shadowing import shadowing_problem

    if problem := shadowing_problem():
        raise ImportError(problem)
    value = getattr(import_module(_MODULES[name]), name)
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return __all__
