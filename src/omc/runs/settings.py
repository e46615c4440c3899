"""Loads the settings for a run."""

from pydantic.alias_generators import to_camel

from omc.config.load import Loaded, load
from omc.core.redact import learn_dotenv
from omc.project.place import Place, locate
from omc.runs.request import SettingOverrides


def settings_for(overrides: SettingOverrides, place: Place | None = None) -> tuple[Place, Loaded]:
    """Loads a project's settings (by default the current folder's), and starts masking its `.env` values."""
    place = place or locate()
    learn_dotenv(place.workspace, everywhere=True)
    return place, load(place, {to_camel(name): value for name, value in overrides.items()})
