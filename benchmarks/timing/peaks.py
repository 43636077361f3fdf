"""Peak arithmetic rates on Gen9: the model's, beside those that clpeak's users measured."""

from pathlib import Path

import numpy as np

import gbetui
from backend.isa.targets import GEN9
from backend.timing.devices import device_of

TOLERANCE = 0.15
WIDTHS = (1, 4)
# Operations an EU a cycle, from results/ in krrishnarraj/clpeak, commits bcc21dc and 44026cf:
# HD Graphics 530, UHD Graphics 620, and the UHD Graphics of a Core i7-10875H.
PUBLISHED = {
    "float": (15.0, 15.8, 15.7),
    "half": (29.5, 26.7, 30.7),
    "double": (3.8, 4.0, 3.9),
    "int": (5.0, 5.3, 5.2),
}

_SOURCE = Path(__file__).with_suffix(".cl")
_DTYPES = {"float": np.float32, "half": np.float16, "double": np.float64, "int": np.int32}
_OPERATIONS = 128  # in a round, for each component
_ITEMS = 21 << 10  # fills the GPU a whole number of times, as clpeak's huge launch nearly does
_ROUNDS = 32


def estimated_rate(scalar: str, width: int, compiler: str) -> float:
    """In operations an EU a cycle."""
    vector = scalar if width == 1 else f"{scalar}{width}"
    defines = {
        "SCALAR": scalar,
        "VECTOR": vector,
        "MAD(a,b,c)": "a*b+c" if scalar == "int" else "mad(a,b,c)",
        "LANES": f"({vector})({','.join(map(str, range(width)))})",
        "SUM(v)": "v" if width == 1 else "+".join(f"v.s{each}" for each in range(width)),
    }
    options = ["-cl-mad-enable", *(f"-D{name}={value}" for name, value in defines.items())]
    kernel = gbetui.load(_SOURCE, options=options, target=GEN9.name, compiler=compiler)["peak"]
    rounds = _ROUNDS // width
    out = np.zeros(_ITEMS, _DTYPES[scalar])
    estimate = kernel.run(_ITEMS, 256, out, 1, rounds, profile=True).profile.estimate
    device = device_of(GEN9)
    operations = _ITEMS * rounds * _OPERATIONS * width
    return operations / estimate.cycles / (device.subslices * device.eus)
