"""How to run a launch: the checks, and where."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from backend.base.errors import Error
from backend.sim.control import CHECK_KINDS, COSTLY_CHECKS, USUAL_CHECKS, RunControl

if TYPE_CHECKING:
    from backend.device.process import Driver

DEFAULT_ULP = 16  # the most that OpenCL allows a full-precision math function
DEFAULT_TIME_LIMIT = 60.0  # seconds, with the driver's compilation
HANG_WARNING = "this code can hang the GPU"


class Tolerance(NamedTuple):
    """How far two floats may differ. It is enough that they meet `ulp`, or the other two."""

    ulp: int = DEFAULT_ULP
    rtol: float = 0.0  # a share of the second value, as in numpy.isclose
    atol: float = 0.0

    def __str__(self) -> str:
        shares = [f"{self.rtol:g} of the value"] if self.rtol else []
        bound = " plus ".join([f"{self.atol:g}", *shares] if self.atol else shares)
        return f"floats may differ by {self.ulp:,} ULP" + (f", or by {bound}" if bound else "")


class HardwareSettings(NamedTuple):
    device: str | None = None  # its number, or a part of its name
    reference: bool = False  # let the driver compile the source, even where our binary would run
    force: bool = False  # send what may hang a GPU
    ulp: int = DEFAULT_ULP
    time_limit: float = DEFAULT_TIME_LIMIT


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    check: bool = False  # add the costly checks
    ignore: frozenset[str] = frozenset()  # kinds of check to turn off
    profile: bool = False
    control: RunControl = field(default_factory=RunControl)
    hardware: HardwareSettings | None = None  # also run on a device
    driver: "Driver | None" = None  # one that the caller keeps open; else a run starts its own

    def __post_init__(self) -> None:
        for kind in self.ignore - set(CHECK_KINDS):
            kinds = ", ".join(CHECK_KINDS)
            raise Error(f"there is no check called {kind!r}; the kinds are {kinds}")

    @property
    def checks(self) -> frozenset[str]:
        return (USUAL_CHECKS | COSTLY_CHECKS if self.check else USUAL_CHECKS) - self.ignore

    def activity(self) -> str:
        """What a run with these options is doing now."""
        if self.driver and self.driver.is_working:
            return f"the driver is {self.driver.activity}"
        return f"simulating, {self.control.progress:.0%} done"
