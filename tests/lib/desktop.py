"""A private X display and session bus."""

import os
import subprocess
from contextlib import contextmanager

from support import need, wait_for


class Desktop:
    def __init__(self):
        self._started = []

    def start(self, *argv, stdout=subprocess.DEVNULL):
        need(argv[0])
        self._started.append(subprocess.Popen(argv, stdout=stdout, stderr=subprocess.DEVNULL, text=True))
        return self._started[-1]

    def ask(self, *argv):
        need(argv[0])
        return subprocess.run(list(map(str, argv)), capture_output=True, text=True).stdout.strip()

    def wait_for_service(self, name):
        bus = ("--session", "--print-reply", "--dest=org.freedesktop.DBus", "/", "org.freedesktop.DBus.ListNames")
        wait_for(lambda: name in self.ask("dbus-send", *bus))

    def stop(self):
        for process in reversed(self._started):
            process.terminate()
            process.communicate()


@contextmanager
def private_desktop():
    desktop = Desktop()
    try:
        screen = ("-displayfd", "1", "-screen", "0", "1100x500x24", "-nolisten", "tcp", "-noreset")
        os.environ["DISPLAY"] = ":" + desktop.start("Xvfb", *screen, stdout=subprocess.PIPE).stdout.readline().strip()
        bus = desktop.start("dbus-daemon", "--session", "--print-address", stdout=subprocess.PIPE)
        os.environ.update(DBUS_SESSION_BUS_ADDRESS=bus.stdout.readline().strip(), NO_AT_BRIDGE="1")
        yield desktop
    finally:
        desktop.stop()
