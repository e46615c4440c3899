"""Finds the dev servers that a change concerns."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Sequence

from omc.core.text import slug
from omc.toolchains.folder import VENDORED_OR_TEST_DATA, CachedTree, Folder
from omc.toolchains.model import Tree
from omc.toolchains.services import node, others, python
from omc.toolchains.services.model import Service
from omc.toolchains.services.others import ENTRY_FILES
from omc.toolchains.table import all_toolchains

DETECTORS: Sequence[Callable[[Folder], Service | None]] = (
    others.rails,
    others.laravel,
    python.django,
    node.dev_server,
    python.flask_or_fastapi,
    others.static_site,
)
"""The first that answers counts. A Rails, Laravel or Django project may use Vite only for its assets."""
NOT_THE_PRODUCT = re.compile(
    r"(^|/)(\.[^/]+|examples?|demos?|samples?|(\w+-)?playgrounds?|sandbox|templates?|docs?|docs[_-]\w+|_*tests?_*"
    r"|spec|e2e|bench(marks?)?|coverage|htmlcov|dist|build)(/|$)"
)
MAX_FOLDERS = 60


def detect_services(tree: Tree, paths: Iterable[str], taken_names: Collection[str] = ()) -> list[Service]:
    """The dev server, if any, of the nearest package above each path."""
    commit = CachedTree(tree)
    manifests = [name for toolchain in all_toolchains() for name in toolchain.manifests]
    found: dict[str, Service | None] = {}
    for path in sorted({posixpath.dirname(path) for path in paths}):
        for folder in Folder(commit, path).with_parents:
            is_package = not folder.path or bool(folder.has(*manifests))
            if (is_package or folder.has(*ENTRY_FILES)) and folder.path not in found and len(found) < MAX_FOLDERS:
                found[folder.path] = _server_in(folder)
            if is_package or found.get(folder.path):
                break
    services = [service for _, service in sorted(found.items()) if service]
    return [_named(service, taken_names) for service in services]


def detect_all_services(tree: Tree, start: str, taken_names: Collection[str] = ()) -> list[Service]:
    """The dev servers that a change in or below the folder `start` may concern."""
    prefix = posixpath.join(start, "")
    markers = ("package.json", "Gemfile", "artisan", "pyproject.toml", "requirements.txt", *ENTRY_FILES)
    below = (path for path in tree.files if path.startswith(prefix) and posixpath.basename(path) in markers)
    return detect_services(tree, [prefix, *below], taken_names)


def _server_in(folder: Folder) -> Service | None:
    if NOT_THE_PRODUCT.search(folder.path) or VENDORED_OR_TEST_DATA.search(folder.path):
        return None
    return next(filter(None, (detector(folder) for detector in DETECTORS)), None)


def _named(service: Service, taken_names: Collection[str]) -> Service:
    """The name comes from the folder alone, so that it is the same in every commit."""
    name = slug(service.cwd, 30) if service.cwd else "web"
    if name in taken_names or not name[0].isalpha():
        name = f"dev-{name}"
    return service.model_copy(update={"name": name})
