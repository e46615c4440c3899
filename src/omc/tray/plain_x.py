"""pystray's icon for X without GTK, with the faults of its version 0.19 mended."""

from typing import Any

import pystray

BUTTON_PRESS_MASK = 1 << 2


class Icon(pystray.Icon):  # type: ignore[misc]
    def _create_window(self) -> Any:
        """It handles clicks, but does not ask X for them."""
        window = super()._create_window()
        window.change_attributes(event_mask=window.get_attributes().your_event_mask | BUTTON_PRESS_MASK)
        return window

    def _dock_window(self) -> None:
        """It asks to be docked at each new picture, at which a tray may drop it."""
        if not self._systray_manager:
            super()._dock_window()

    def _update_title(self) -> None:
        """It leaves the request unsent until the next event."""
        super()._update_title()
        self._display.sync()
