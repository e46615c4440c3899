"""Keeps a running proxy's providers in step with the settings files."""

from contextlib import suppress

from omc.config.load import load, project_files, user_file
from omc.core.errors import OmcError
from omc.hosts.stamps import stamps
from omc.models.providers import Catalog
from omc.project.place import Place


class LiveCatalog:
    """Reloads the catalog when a settings file changes, so that a provider added in mid-conversation can be used."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._files = [str(file) for file in (user_file(), *project_files(place))]
        self._stamps = stamps(self._files)
        self._catalog = Catalog(load(place).config)

    def current(self) -> Catalog:
        now = stamps(self._files)
        if now != self._stamps:
            self._stamps = now
            with suppress(OmcError):  # a half-edited file changes nothing
                self._catalog = Catalog(load(self._place).config)
        return self._catalog
