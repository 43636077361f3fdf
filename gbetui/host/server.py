"""The process that serves one host process. It ends with that process, or with `exec`."""

import gc
import os
import select
import shutil
import signal
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from backend.base.cleanup import clean_up
from gbetui.base.failures import as_error
from gbetui.host.link import ARENA_DESCRIPTOR, SOCKET_DESCRIPTOR, HostEnded, Link
from gbetui.host.reports import Reporter, Topic
from gbetui.host.settings import Counters, ExecSettings, RunFolder

if TYPE_CHECKING:
    from gbetui.host.launcher import Launcher

_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_REPORTING_SECONDS = 3.0  # for a launch whose host has ended; `exec` waits longer
# A terminal sends these to the whole group. What they mean is for the host to decide.
_GROUP_SIGNALS = (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTERM)


def main(path: str) -> NoReturn:
    for number in _GROUP_SIGNALS:
        signal.signal(number, lambda *_: None)  # unlike SIG_IGN, children do not inherit this
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    os.closerange(ARENA_DESCRIPTOR + 1, os.sysconf("SC_OPEN_MAX"))  # the host's
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, 20, 100)
    folder = RunFolder(Path(path))
    try:
        server = _Server(folder)
    except OSError:  # `exec` has ended
        sys.exit(1)
    server.run()


class _Server:
    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._settings = ExecSettings.from_json(folder.settings.read_text())
        self._counters = Counters(folder.counters)
        self._reporter = Reporter(folder.reports)
        self._connection = socket.socket(fileno=SOCKET_DESCRIPTOR)
        self._ending = threading.Lock()
        self._launcher: Launcher | None = None

    def run(self) -> NoReturn:
        self._reporter.send(Topic.STARTED, {"process": os.getpid()})
        threading.Thread(target=self._watch, daemon=True).start()
        try:
            self._serve()
        except HostEnded:
            pass
        except Exception as failure:
            self._reporter.error(as_error(failure))
        self._end()

    def _serve(self) -> None:
        from gbetui.host.api.dispatcher import Dispatcher  # slow, so the watch starts first
        from gbetui.host.api.host import Host
        from gbetui.host.arena import Arena
        from gbetui.host.launcher import Launcher

        link = Link(self._connection)
        _, table, slots, *_ = link.next_call()
        launcher = Launcher(self._settings, self._reporter, self._counters)
        self._launcher = launcher
        host = Host(link, Arena(ARENA_DESCRIPTOR, link), table, self._settings, launcher)
        Dispatcher(host, self._reporter).serve(slots)

    def _watch(self) -> None:
        """A launch or a build may take minutes, and must not outlast its host."""
        poller = select.poll()
        poller.register(self._connection, select.POLLRDHUP)
        poller.register(self._reporter.descriptor, select.POLLERR)
        if self._reporter.descriptor in dict(poller.poll()):
            shutil.rmtree(self._folder.path, ignore_errors=True)  # `exec` may have been killed
        elif self._launcher:
            self._launcher.stop(_REPORTING_SECONDS)
        self._end()

    def _end(self) -> NoReturn:
        self._ending.acquire()
        with suppress(Exception):
            clean_up(is_ordinary_exit=False)
            self._reporter.send(Topic.ENDED, {"process": os.getpid()})
        os._exit(0)
