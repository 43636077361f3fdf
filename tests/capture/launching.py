"""Launches as a host program makes them, without the platform in between."""

from dataclasses import replace

import numpy as np

from backend.abi.launch import make_launch
from gbetui.document.opening import open_data
from gbetui.document.settings import Settings
from gbetui.run.capture.options import CaptureOptions
from gbetui.run.capture.recorder import Recorder
from gbetui.run.code import KernelCode
from gbetui.run.launch import Launch
from gbetui.run.options import RunOptions

SHIFT = """\
kernel void shift(global int *out, global const int *in, int by) {
    int i = get_global_id(0);
    out[i] = in[i + by] + 1;
}
kernel void clear(global int *out) { out[get_global_id(0)] = 0; }
"""


def built(source, path="program.cl", **settings):
    data = source.encode() if isinstance(source, str) else source
    document = open_data(str(path), data, Settings(**settings))
    assert not document.errors
    return document


class Host:
    def __init__(self, folder, check=False, **capture):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.told = []
        self._options = RunOptions(check=check)
        self._recorder = Recorder(CaptureOptions(str(folder), **capture), self.told.append)
        self._count = 0

    def launch(self, document, name, whole, *arguments, local=None, offset=None, **more):
        unit = document.unit(name)
        kernel = make_launch(unit.interface, whole, local, arguments, offset, target=unit.target)
        launch = Launch(replace(kernel, **more), in_place=True)
        self._count += 1
        code = KernelCode(unit, document)
        return self._recorder.execute(self._count, code, launch, self._options)

    @property
    def names(self):
        return sorted(path.name for path in self.folder.iterdir())


def three_launches(folder, **capture):
    """The second reads past the end of its buffer."""
    host = Host(folder, **capture)
    document = built(SHIFT)
    out = np.ones(16, np.int32)
    numbers = np.arange(16, dtype=np.int32)
    host.launch(document, "shift", 16, out, numbers, 0)
    host.launch(document, "shift", 16, out, numbers, 1)
    host.launch(document, "clear", 16, out)
    return host
