"""How soon the app draws, beside an empty Textual app, and how fast it answers a key.

Each app is a real process on a pseudo-terminal. Runs alternate with their peer's; times are
medians of wall time.
"""

from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory

from backend.sim.cache import warm_up
from benchmarks.figures import Figure, Options, mean_and_worst
from benchmarks.terminal import KEY_DOWN, KEY_UP, ROWS, python_on_terminal
from benchmarks.workloads import source_path

FIRST_FRAME_TARGET = 1.5
ALL_STAGES_TARGET = 3
KEY_TARGET = 1.5
SHORT = 20
LONG = 20_000  # instructions

_EMPTY_APP = ["-c", "from textual.app import App; App().run()"]
_LAST_ROW = f"\x1b[{ROWS};1H".encode()
_KEY_HOME = b"\x1b[H"
_WALKED_ROWS = 16


def measure(options: Options) -> list[Figure]:
    warm_up(observed=True, profiled=True)  # or each app would compile the simulator meanwhile
    _start_times(options.kernels[0])
    print(f"{'kernel':18}{'empty app':>10}{'first frame':>19}{'all stages':>19}  (ms, ratio)")
    first_frames = {}
    all_stages = {}
    for name in options.kernels:
        rounds = [_start_times(name) for _ in range(options.rounds)]
        empty, first, last = map(median, zip(*rounds, strict=True))
        first_frames[name] = first / empty
        all_stages[name] = last / empty
        print(
            f"{name:18}{empty * 1000:10.0f}{first * 1000:12.0f}{first_frames[name]:7.2f}"
            f"{last * 1000:12.0f}{all_stages[name]:7.2f}",
            flush=True,
        )
    short, long, profiled = _key_seconds(options.rounds)
    print(f"cursor key: {short * 1000:.1f} ms in {SHORT}, {long * 1000:.1f} ms in {LONG:,}")
    first_frame = geometric_mean(first_frames.values())  # no kernel has been read by then
    return [
        Figure("first frame / an empty app's", first_frame, at_most=FIRST_FRAME_TARGET),
        *mean_and_worst("all stages / an empty app", all_stages, ALL_STAGES_TARGET),
        Figure(f"cursor key, {LONG:,} instructions / {SHORT}", long / short, at_most=KEY_TARGET),
        Figure("cursor key, with a profile / without", profiled / long, at_most=KEY_TARGET),
    ]


def _start_times(name: str) -> tuple[float, float, float]:
    with python_on_terminal(_EMPTY_APP) as terminal:
        empty = terminal.wait_for(_LAST_ROW)
    with python_on_terminal(["-m", "gbetui", str(source_path(name))]) as terminal:
        return empty, terminal.wait_for(b" quit"), terminal.wait_for_last_frame(b" Regions ")


def _key_seconds(rounds: int) -> list[float]:
    """In the short listing, in the long one, and in that beside its profile."""
    walks = (SHORT, False), (LONG, False), (LONG, True)
    times: dict[tuple[int, bool], list[float]] = {walk: [] for walk in walks}
    for walk in walks * rounds:
        times[walk] += _walk(*walk)
    return [*map(median, times.values())]


def _walk(length: int, is_profiled: bool) -> list[float]:
    """The cursor goes down and up the first rows of so many instructions."""
    steps = [(KEY_DOWN, row) for row in range(2, _WALKED_ROWS + 1)]
    steps += [(KEY_UP, row) for row in range(_WALKED_ROWS - 1, 0, -1)]
    line = "add (8) r{}.0<1>:d r{}.0<8;8,1>:d r{}.0<8;8,1>:d\n".format
    times = []
    with TemporaryDirectory() as folder:
        path = Path(folder, "walk.asm")
        path.write_text(
            "".join(line(*((n + k) % 16 + 2 for k in (2, 1, 0))) for n in range(length))
        )
        with python_on_terminal(["-m", "gbetui", str(path)]) as terminal:
            terminal.wait_for_last_frame(f" 1/{length} ".encode(), silence=1)
            if is_profiled:
                terminal.press(b" h")
                terminal.wait_for_last_frame(b"bound by", silence=1)
                terminal.press(_KEY_HOME, silence=1)
            for key, row in steps * 2:
                terminal.press(key)
                times.append(terminal.wait_for(f" {row}/{length} ".encode()))
    return times
