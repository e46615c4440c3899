import pytest

from omc.toolchains.recipes import matrix
from omc.toolchains.recipes.tasks import nox, tox


@pytest.fixture(autouse=True)
def installed_versions(monkeypatch):
    def version(axis):
        return (3, 11) if axis.lower().startswith("py") else (20, 5) if "node" in axis else None

    for module in (matrix, tox, nox):
        monkeypatch.setattr(module, "installed_version", version)
