"""Puts the menu in the tray with pystray, and keeps it up to date."""

import logging
import os
import sys
import threading
from collections.abc import Callable, Iterable
from functools import partial
from importlib import import_module
from typing import Any

from filelock import FileLock, Timeout

from omc.core.errors import OmcError, UsageError
from omc.core.expected_errors import EXPECTED_ERRORS
from omc.core.extras import how_to_add
from omc.core.paths import state_dir
from omc.core.redact import redact
from omc.core.text import one_line
from omc.tray.dashboard import Dashboard
from omc.tray.menu import WIDTH, Entry, Menu, current_menu

POLL_SECONDS = 2
SIZE = 64
AMBER, BLUE, GREY = "#e8930c", "#2f7de1", "#737b86"
NO_MENU = (
    "This Python has no GTK, so the icon has no menu: it shows what is going on, and a click opens the dashboard. "
    "For the menu, install python3-gi and gir1.2-ayatanaappindicator3-0.1 (Debian's names), and install omc with the "
    "system's Python and --system-site-packages."
)
NO_TRAY = "This desktop has no tray, so the icon waits for one. `omc web` shows the same in a browser."

Warn = Callable[[Iterable[str]], None]


def show(warn: Warn) -> None:
    """Shows the tray icon until the user quits it."""
    if sys.platform != "darwin" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise UsageError("There is no display, so there is no tray. `omc status --all` and `omc web` show the same.")
    try:
        import PIL  # noqa: F401
        import pystray
    except ModuleNotFoundError:
        raise UsageError(f"The tray needs an extra. {how_to_add('menubar')}") from None
    except Exception as error:  # the import opens the display, and each backend has errors of its own
        raise UsageError(f"Cannot open the display, so there is no tray: {error}") from None
    try:
        lock = FileLock(state_dir() / "menubar.lock").acquire(blocking=False)
    except Timeout:
        raise UsageError("omc is in the tray already.") from None
    with lock:
        _Tray(pystray, warn).run()


class _Tray(logging.Handler):
    """The icon and its menu. It is also a logging handler, since pystray reports its errors only by logging."""

    def __init__(self, pystray: Any, warn: Warn) -> None:
        from omc.tray import xorg_icon

        super().__init__()
        self._pystray, self._warn, self._dashboard = pystray, warn, Dashboard()
        icon_class = pystray.Icon if pystray.Icon.HAS_MENU else xorg_icon.Icon
        self._icon = icon_class("omc", self._picture(Menu(0, 0, ())), "omc")
        self._action_error = self._fatal_error = ""
        self._shown: tuple[Menu, str] | None = None
        self._has_missed_the_tray = False
        self._changed = threading.Event()

    def run(self) -> None:
        logging.getLogger("pystray").addHandler(self)
        self._warn([] if self._icon.HAS_MENU else [NO_MENU])
        self._icon.run(lambda _: threading.Thread(target=_stopping_on_failure, args=[self._poll], daemon=True).start())
        if self._fatal_error:
            raise OmcError(self._fatal_error)

    def emit(self, record: logging.LogRecord) -> None:
        """Handles an error of pystray's. At login the panel may start after omc, and drawing again docks in it."""
        if "dock" in record.getMessage():
            self._warn([] if self._has_missed_the_tray else [NO_TRAY])
            self._shown, self._has_missed_the_tray = None, True
        else:
            self._fatal_error = self.format(record)
            self._quit()

    def _quit(self) -> None:
        self._on_main_thread(self._icon.stop)

    def _on_main_thread(self, work: Callable[[], None]) -> None:
        """Does work that touches the icon. AppKit can crash on any other thread; Linux's backends hand it over."""

        if sys.platform == "darwin":
            import_module("PyObjCTools.AppHelper").callAfter(_stopping_on_failure, work)
        else:
            work()

    def _poll(self) -> None:
        while True:
            try:
                current = current_menu(self._dashboard.open)
            except EXPECTED_ERRORS as error:
                current = Menu(0, 0, ((Entry(one_line(str(error), WIDTH)),),))
            if self._shown != (current, self._action_error):
                self._shown = current, self._action_error
                self._on_main_thread(partial(self._draw, current))
            self._changed.wait(POLL_SECONDS)
            self._changed.clear()

    def _draw(self, current: Menu) -> None:
        menu = self._pystray.Menu
        items = [self._item(Entry(self._action_error)), menu.SEPARATOR] if self._action_error else []
        for section in current.sections:
            items += [*map(self._item, section), menu.SEPARATOR]
        items.append(
            self._item(Entry("Open the dashboard", self._dashboard.open), default=self._icon.HAS_DEFAULT_ACTION)
        )
        self._icon.menu = menu(*items, self._item(Entry("Quit", self._quit)))
        self._icon.icon, self._icon.visible = self._picture(current), True
        self._icon.title = current.summary  # which pystray passes on only for an icon that is visible

    def _item(self, entry: Entry, default: bool = False) -> Any:
        def click() -> None:
            threading.Thread(target=self._run_action, args=(entry,), daemon=True).start()

        return self._pystray.MenuItem(
            entry.label,
            self._pystray.Menu(*map(self._item, entry.submenu)) if entry.submenu else click,
            checked=None if entry.is_chosen is None else lambda _: bool(entry.is_chosen),
            radio=True,
            default=default,
            enabled=bool(entry.action or entry.submenu),
        )

    def _run_action(self, entry: Entry) -> None:
        self._action_error = ""
        try:
            if entry.action:
                entry.action()
        except (OmcError, OSError) as error:
            self._warn([redact(str(error))])
            self._action_error = one_line(redact(f"{entry.label}: {error}"), 2 * WIDTH)
        self._changed.set()

    def _picture(self, current: Menu) -> Any:
        return _badge(current, SIZE // 4 if self._pystray.Icon.HAS_MENU else 0)  # plain X has no transparent corners


def _stopping_on_failure(work: Callable[[], None]) -> None:
    """Does the work, and stops the tray if that fails: a frozen icon would suggest that all is well."""
    try:
        work()
    except Exception:
        logging.getLogger("pystray").exception("The tray has failed.")


def _badge(current: Menu, radius: int) -> Any:
    """Amber with the number of runs that need a person, else blue with the number running, else a grey ring."""
    from PIL import Image, ImageDraw, ImageFont

    if current.waiting:
        number, colour = current.waiting, AMBER
    elif current.running:
        number, colour = current.running, BLUE
    else:
        number, colour = 0, GREY
    image = Image.new("RGBA", (SIZE, SIZE))
    draw = ImageDraw.Draw(image)
    draw.rounded_rectangle((0, 0, SIZE - 1, SIZE - 1), radius, colour)
    if number:
        font = ImageFont.load_default(SIZE * 3 // 4)
        draw.text((SIZE / 2, SIZE / 2), str(number) if number < 10 else "9+", "white", font, "mm", stroke_width=1)
    else:
        draw.ellipse((SIZE / 4, SIZE / 4, SIZE * 3 / 4, SIZE * 3 / 4), outline="white", width=SIZE // 10)
    return image
