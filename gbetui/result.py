"""The public `Result`."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from backend.base.findings import Finding


@dataclass(frozen=True, kw_only=True)
class Result:
    """What a run gave, besides the buffers that it updated in place."""

    simulated: bool  # no GPU took part
    undefined: bool  # the code breaks a rule, so hardware may give anything
    ending: str  # "finished", "step limit" or "stopped"
    instructions: int  # executed, over all threads
    findings: list[Finding]  # made during the run
    output: str  # of printf
    registers: NDArray[np.uint8] | None = field(repr=False)  # after bare code: 128 rows of 32
