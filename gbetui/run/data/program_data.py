"""Program-scope variables as a .npz file: their bytes, and where each lies among them."""

import zipfile

import numpy as np

from backend.abi.interface import RESIDENCES, KernelInterface, Segment
from backend.abi.triples import Array
from backend.isa.executable import Executable
from backend.sim.driver import initial_program_data
from gbetui.run.spec import LaunchError

KEY = ("program_data",)


def program_data_arrays(executable: Executable, data: Array | None) -> dict[str, Array]:
    """None at all, if a run would start with this data anyway."""
    initial = None if data is None else initial_program_data(executable)
    if data is None or initial is None or np.array_equal(data, initial):
        return {}
    assert executable.interface
    return {"data": data, "layout": np.array(_layout(executable.interface), str)}


def read_program_data(path: str, executable: Executable) -> Array:
    try:
        with np.load(path, allow_pickle=False) as archive:
            data: Array = archive["data"]
            layout = archive["layout"].tolist()
    except OSError as problem:
        raise LaunchError(KEY, f"cannot read {path}: {problem.strerror or problem}") from None
    except (ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile):
        raise LaunchError(KEY, f"{path} is not the program data of a capture") from None
    assert executable.interface
    size = len(executable.segments.get(Segment.GLOBALS, b""))
    is_alike = data.dtype == np.uint8 and data.shape == (size,)
    if not is_alike or layout != _layout(executable.interface):
        cause = f"this build lays out its program-scope variables in another way than {path}"
        raise LaunchError(KEY, f"{cause}; without program_data they start afresh")
    return data


def _layout(interface: KernelInterface) -> list[str]:
    residence = RESIDENCES[Segment.GLOBALS]
    variables = (each for each in interface.variables if each.residence is residence)
    return sorted(f"{each.name} at {each.offset}" for each in variables)
