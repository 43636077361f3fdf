"""Watching and stopping a run from another thread."""

# Instructions that the threads of one work-group may execute together. Counting by group ends an
# endless loop within seconds, and never ends a launch for being large.
DEFAULT_STEP_LIMIT = 200_000_000


class RunControl:
    def __init__(self) -> None:
        self.progress = 0.0  # the share of the work-groups that are done
        self.stop_requested = False

    def stop(self) -> None:
        self.stop_requested = True
