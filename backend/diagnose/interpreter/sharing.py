"""Notices when two work-items touch one byte and either writes it. Only then can order matter."""

import numpy as np

from backend.diagnose.interpreter.lanes import Lanes, Mask

_NOBODY = 0
_SEVERAL = -1


class Visitors:
    """Of one stretch of memory."""

    def __init__(self, size: int) -> None:
        self._visitor = np.zeros(size, np.int64)
        self._is_written = np.zeros(size, np.bool_)

    def visit(self, offsets: Lanes, size: int, visitors: Lanes, writes: bool) -> bool:
        """Whether one of these bytes is now shared. Visitors are positive numbers."""
        places = offsets[:, None] + np.arange(size)
        newcomers = visitors[:, None]
        earlier = self._visitor[places]
        self._visitor[places] = newcomers
        several = (earlier != _NOBODY) & (earlier != newcomers)
        several |= self._visitor[places] != newcomers
        self._visitor[places[several]] = _SEVERAL
        if writes:
            self._is_written[places] = True
        return bool(self._is_written[places[several]].any())

    def forget(self, parts: Mask) -> None:
        """In the chosen ones of so many equal parts."""
        if self._visitor.size:
            self._visitor.reshape(parts.size, -1)[parts] = _NOBODY
            self._is_written.reshape(parts.size, -1)[parts] = False
