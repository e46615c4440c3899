"""Which of the detected dev servers a change concerns. The others are not started."""

import posixpath
from collections.abc import Mapping, Sequence

from omc.gate.proof.file_kinds import is_documentation
from omc.toolchains.model import Package
from omc.toolchains.services.model import Service
from omc.toolchains.test_files import is_test_data, is_test_like

MAX_DETECTED = 3
FOR_A_BROWSER = (".html", ".htm", ".css", ".js", ".mjs", ".json", ".svg", ".png", ".jpg", ".jpeg", ".webp", ".wasm")
CONTENT_FOLDERS = ("src/", "app/", "content/", "pages/")
LIBRARY_SITE = "website"
"""The usual folder of a library's own site, which is too slow to start for every change to the library."""


def concerned(detected: Sequence[Service], changes: Mapping[str, str], packages: Sequence[Package]) -> list[Service]:
    """Those whose pages the change may alter."""
    paths = [path for path in changes if _may_alter_a_page(path)]
    roots = {"", *(each.cwd for each in detected), *(package.cwd for package in packages)}
    owners = {path: max((root for root in roots if _is_in(path, root)), key=len) for path in paths}
    depths = {package.cwd: package.depth for package in packages}
    lowest_changed = min((depths.get(owner, 0) for owner in owners.values() if owner), default=None)

    def is_concerned(service: Service) -> bool:
        own = [path for path in paths if owners[path] == service.cwd]
        if service.serves_only_files:
            return any(path.endswith(FOR_A_BROWSER) for path in own)
        may_use_a_changed_member = lowest_changed is not None and depths.get(service.cwd, 0) > lowest_changed
        return bool(own) or (may_use_a_changed_member and service.cwd != LIBRARY_SITE)

    return list(filter(is_concerned, detected))[:MAX_DETECTED]


def _is_in(path: str, folder: str) -> bool:
    return path.startswith(posixpath.join(folder, ""))


def _may_alter_a_page(path: str) -> bool:
    if is_documentation(path):
        return any(f"/{folder}" in f"/{path}" for folder in CONTENT_FOLDERS) and "readme" not in path.lower()
    return not (path.startswith(".") or is_test_like(path) or is_test_data(path))
