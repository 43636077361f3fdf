"""Choosing a run's checks, and watching and stopping it from another thread."""

# Instructions that the threads of one work-group may execute together. Counting by group ends an
# endless loop within seconds, and never ends a launch for being large.
DEFAULT_STEP_LIMIT = 200_000_000

OUT_OF_BOUNDS = "out-of-bounds"
MISALIGNED = "misaligned-access"
BARRIER_DIVERGENCE = "barrier-divergence"
LOST_CHANNELS = "lost-channels"
PRINTF_FORMAT = "printf-format"
PRINTF_LOST = "printf-lost"
DATA_RACE = "data-race"
UNINITIALIZED = "uninitialized"
ASYNC_COPY = "async-copy"
ACCESS_MODE = "access-mode"

USUAL_CHECKS = frozenset(
    {OUT_OF_BOUNDS, MISALIGNED, BARRIER_DIVERGENCE, LOST_CHANNELS, PRINTF_FORMAT, PRINTF_LOST}
)
COSTLY_CHECKS = frozenset({DATA_RACE, UNINITIALIZED, ASYNC_COPY, ACCESS_MODE})
CHECK_KINDS = tuple(sorted(USUAL_CHECKS | COSTLY_CHECKS))


class RunControl:
    def __init__(self) -> None:
        self.progress = 0.0  # the share of the work that is done
        self._is_stopped = False

    @property
    def stop_requested(self) -> bool:
        return self._is_stopped

    def stop(self) -> None:
        self._is_stopped = True

    def report(self, share: float) -> None:
        self.progress = share

    def part(self, start: float, end: float) -> "RunControl":
        """For a piece of the work, which takes the progress from `start` to `end`."""
        return _PartialControl(self, start, end)


class _PartialControl(RunControl):
    def __init__(self, whole: RunControl, start: float, end: float) -> None:
        super().__init__()
        self._whole = whole
        self._start = start
        self._end = end

    @property
    def stop_requested(self) -> bool:
        return self._whole.stop_requested

    def report(self, share: float) -> None:
        self._whole.report(self._start + share * (self._end - self._start))
