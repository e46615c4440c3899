"""pystray's icon for X11 without GTK, with fixes for bugs in pystray 0.19."""

from typing import Any

import pystray

BUTTON_PRESS_MASK = 1 << 2


class Icon(pystray.Icon):  # type: ignore[misc]
    def _create_window(self) -> Any:
        """Subscribes to clicks. pystray handles them, but does not ask X for them."""
        window = super()._create_window()
        window.change_attributes(event_mask=window.get_attributes().your_event_mask | BUTTON_PRESS_MASK)
        return window

    def _dock_window(self) -> None:
        """Docks only once. pystray asks again with each new picture, and a tray may then drop the icon."""
        if not self._systray_manager:
            super()._dock_window()

    def _update_title(self) -> None:
        """Flushes the request, which pystray leaves unsent until the next event."""
        super()._update_title()
        self._display.sync()
