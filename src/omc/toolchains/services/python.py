"""Finds Django, Flask and FastAPI applications."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from omc.toolchains.folder import Folder
from omc.toolchains.services.model import Service, detected

MANIFESTS = ("pyproject.toml", "requirements.txt", "setup.py", "setup.cfg", "Pipfile")
APP_FILE = re.compile(
    r"(src/)?(?!(tests?|examples?|docs?\w*|demos?)/)(\w+/)?(app|main|server|api|wsgi|asgi|__init__)\.py"
)
APP = re.compile(r"^(\w+)(?: *: *[\w.]+)? *= *(?:flask\.|fastapi\.)?(Flask|FastAPI)\(", re.M)
# A factory whose first parameter, if any, has a default, and whose body makes the application.
FACTORY = re.compile(
    r"^def (create_app)\((?:[^)=,]*=[^)]*)?\).*\n(?:[ \t].*\n|\r?\n)*?[ \t].*\b(Flask|FastAPI)\(", re.M
)
SETTINGS_MODULE = re.compile(r"""DJANGO_SETTINGS_MODULE["'], *["']([\w.]+)""")
OTHER_DATABASE = re.compile(
    r"backends\.(?!sqlite3)(postgres|mysql|oracle|postgis)|DATABASE_URL|DB_ENGINE|env\.db|dj_database"
)
MAX_APP_FILES = 12


def django(folder: Folder) -> Service | None:
    settings = SETTINGS_MODULE.search(folder.read("manage.py"))
    if not settings or re.match(r"(tests?|example|demo)", settings[1]):
        return None  # a reusable app keeps one for its tests
    command = "python3 manage.py runserver 127.0.0.1:$PORT"
    text = folder.read(f"{settings[1].replace('.', '/')}.py")
    # Only a file in the checkout is migrated. Any other database may be the user's own.
    if "backends.sqlite3" in text and "BASE_DIR" in text and not OTHER_DATABASE.search(text):
        command = f"python3 manage.py migrate --noinput && {command}"
    return detected(command, folder.path, folder.join("manage.py"))


def flask_or_fastapi(folder: Folder) -> Service | None:
    if not _may_be_an_application(folder):
        return None
    for name in _app_files(folder):
        text = folder.read(name)[:50_000]
        if not (found := APP.search(text) or FACTORY.search(text)):
            continue
        imported = name if folder.has("src/__init__.py") else name.removeprefix("src/")
        module = imported.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        if found[2] == "Flask":
            target = name.removesuffix("/__init__.py")
            command = f"python3 -m flask --app {target}:{found[1]} run --port $PORT"
        else:
            factory = " --factory" if found.re is FACTORY else ""
            source = " --app-dir src" if name.startswith("src/") else ""
            command = f"python3 -m uvicorn {module}:{found[1]}{factory}{source} --port $PORT"
        return detected(command, folder.path, folder.join(name))
    return None


def _may_be_an_application(folder: Folder) -> bool:
    """A folder without a manifest counts only at the root. Elsewhere it is a package inside an application."""
    if not folder.has(*MANIFESTS):
        return not folder.path
    return bool(re.search(r"flask|fastapi", folder.read(*MANIFESTS), re.I))


def _app_files(folder: Folder) -> Iterator[str]:
    prefix = folder.join("")
    names = (folder.relative(path) for path in folder.commit.paths_containing(".py") if path.startswith(prefix))
    by_depth = sorted(filter(APP_FILE.fullmatch, names), key=lambda name: (name.count("/"), "__" in name, name))
    for name in by_depth[:MAX_APP_FILES]:
        folders_between = PurePosixPath(name).parents[:-1]
        if not any(folder.child(str(each)).has(*MANIFESTS) for each in folders_between):
            yield name
