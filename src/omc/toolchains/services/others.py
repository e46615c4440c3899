"""Finds Rails and Laravel applications, and sites that are only files."""

import re

from omc.toolchains.folder import Folder, table
from omc.toolchains.services.model import Service, detected
from omc.toolchains.services.node import USUAL_SCRIPTS, is_library
from omc.toolchains.table import all_toolchains

ENTRY_FILES = ("manage.py", "index.html", "app.py", "main.py", "server.js", "server.mjs")
"""They mark an application's folder even without a manifest."""
SITE_FOLDERS = ("", "public", "site", "www")
# A template, or a page whose sources a bundler has to turn into what a browser can run.
NEEDS_A_BUILD = re.compile(r"""\A---|\{%|<%|%PUBLIC_URL%|src=["'][^"']*\.(tsx?|jsx|vue)["']""")


def rails(folder: Folder) -> Service | None:
    if not (folder.has("bin/rails") and folder.has("config/application.rb")):
        return None
    command = 'bundle exec rails server --binding 127.0.0.1 --port $PORT --pid "$OMC_SERVICE_DATA/server.pid"'
    database = folder.read("config/database.yml")
    # Only a file in the checkout is prepared. Any other database may be the user's own.
    if set(re.findall(r"adapter: *(\S+)", database)) == {"sqlite3"} and "url:" not in database:
        command = f"env -u DATABASE_URL bundle exec rails db:prepare && {command}"
    return detected(command, folder.path, folder.join("config/application.rb"))


def laravel(folder: Folder) -> Service | None:
    if not (folder.has("artisan") and folder.has("public/index.php")):
        return None
    return detected("php artisan serve --host 127.0.0.1 --port $PORT", folder.path, folder.join("artisan"))


def static_site(folder: Folder) -> Service | None:
    """An index.html in a project that has no program or build of its own to serve it."""
    manifests = {name for toolchain in all_toolchains() if not toolchain.is_fallback for name in toolchain.manifests}
    scripts = table(folder.json("package.json"), "scripts")
    has_own_server = any(
        name in scripts and not re.search(r"\b(serve|http[-.]server|live-server)\b", str(scripts[name]))
        for name in (*USUAL_SCRIPTS, "build")
    )
    if has_own_server or is_library(folder) or folder.has(*manifests - {"package.json"}, "manifest.json"):
        return None
    is_part_of_another = any(above.has(*manifests, *ENTRY_FILES) for above in folder.with_parents[1:])
    if not folder.has("package.json") and (is_part_of_another or folder.path in SITE_FOLDERS[1:]):
        return None
    for name in SITE_FOLDERS:
        site = folder.child(name)
        if site.has("index.html") and not NEEDS_A_BUILD.search(site.read("index.html")):
            command = "python3 -m http.server $PORT --bind 127.0.0.1" + (f" --directory {name}" if name else "")
            return detected(command, folder.path, site.join("index.html"), serves_only_files=True)
    return None
