"""Which dev servers are detected, and how they are started."""

import json
from dataclasses import dataclass

import pytest

from omc.config.schema import Config
from omc.config.validate import validate
from omc.core.errors import UsageError
from omc.gate.concerned_servers import concerned
from omc.gate.services.naming import dev_servers, with_pages
from omc.toolchains import detect
from omc.toolchains.services.configured import configured_services, refuse_unusable_services
from omc.toolchains.services.detection import detect_all_services

STATIC = "python3 -m http.server $PORT --bind 127.0.0.1"
MANAGE = "os.environ.setdefault('DJANGO_SETTINGS_MODULE', '{}.settings')"
RUNSERVER = "python3 manage.py runserver 127.0.0.1:$PORT"


@dataclass
class Files:
    texts: dict

    @property
    def files(self):
        return self.texts.keys()

    def read(self, path):
        return self.texts.get(path, "")


def package(uses="", folder="", fields=None, **scripts):
    manifest = {"scripts": scripts, "dependencies": dict.fromkeys(uses.split(), "*"), **(fields or {})}
    return {f"{folder}package.json": json.dumps(manifest)}


def commands(files):
    return [service.command for service in detect_all_services(Files(files), "")]


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (package(dev="vite") | {"index.html": ""}, "npm run dev -- --port $PORT --strictPort"),
        (package(dev="vite dev") | {"pnpm-lock.yaml": ""}, "pnpm run dev --port $PORT --strictPort"),
        (package(dev="vite --port 3000 --open"), "vite --open --port $PORT --strictPort"),
        (package(dev="cross-env A=1 next dev --turbopack"), "npm run dev -- --port $PORT --hostname localhost"),
        (package(dev="bun --bun run next dev") | {"bun.lock": ""}, "bun run dev --port $PORT --hostname localhost"),
        (package(dev="prisma generate && nuxt dev"), "npm run dev -- --port $PORT"),
        (package(dev="astro dev"), "npm run dev -- --port $PORT"),
        (package(start="ng serve"), "npm run start -- --port $PORT"),
        (package(start="react-scripts start"), "npm run start"),
        (package(dev="concurrently a b", **{"dev:web": "vite"}), "npm run dev:web -- --port $PORT --strictPort"),
        (package("express", dev="nodemon src/index.js"), "npm run dev"),
        (package("fastify", start="node dist/main.js", build="tsc"), "npm run build && npm run start"),
        (package(start="node ./app.js") | {"app.js": "require('http').createServer(f).listen(80)"}, "npm run start"),
        ({"server.js": "import http from 'node:http';\nhttp.createServer(f).listen(p)"}, "node server.js"),
        ({"manage.py": MANAGE.format("shop"), "shop/settings.py": "db.backends.postgresql"}, RUNSERVER),
        (
            {"manage.py": MANAGE.format("shop"), "shop/settings.py": "db.backends.sqlite3 BASE_DIR"},
            f"python3 manage.py migrate --noinput && {RUNSERVER}",
        ),
        ({"app.py": "app = Flask(__name__)"}, "python3 -m flask --app app.py:app run --port $PORT"),
        (
            {"requirements.txt": "Flask", "shop/__init__.py": "def create_app():\r\n\r\n    app = Flask(__name__)"},
            "python3 -m flask --app shop:create_app run --port $PORT",
        ),
        (
            {"pyproject.toml": "fastapi", "src/shop/main.py": "api: FastAPI = FastAPI()"},
            "python3 -m uvicorn shop.main:api --app-dir src --port $PORT",
        ),
        (
            {"pyproject.toml": "fastapi", "src/__init__.py": "", "src/main.py": "app = FastAPI()"},
            "python3 -m uvicorn src.main:app --app-dir src --port $PORT",
        ),
        (
            {"requirements.txt": "fastapi", "src/api/requirements.txt": "fastapi", "src/api/app.py": "app = FastAPI()"},
            "python3 -m uvicorn app:app --port $PORT",
        ),
        ({"artisan": "", "public/index.php": ""}, "php artisan serve --host 127.0.0.1 --port $PORT"),
        ({"index.html": "<h1>", "blog/index.html": "<h1>"}, STATIC),
        (package(test="node --test") | {"public/index.html": "<h1>"}, f"{STATIC} --directory public"),
    ],
)
def test_the_usual_dev_servers(files, command):
    assert commands(files) == [command]


@pytest.mark.parametrize(("adapter", "is_prepared"), [("sqlite3", True), ("postgresql", False)])
def test_rails_comes_before_its_asset_server_and_prepares_only_a_file(adapter, is_prepared):
    files = {"bin/rails": "", "config/application.rb": "", "config/database.yml": f"adapter: {adapter}"}
    (command,) = commands(files | package(dev="vite"))
    assert ("rails server" in command, "db:prepare" in command) == (True, is_prepared)


@pytest.mark.parametrize(
    "files",
    [
        package(dev="vite", fields={"exports": "./index.js"}) | {"index.html": ""},
        package("express", start="node cli.js", fields={"bin": "cli.js"}),
        package(dev="vite build --watch"),
        package(start="node bot.js") | {"bot.js": "client.login()"},
        package("electron", dev="vite"),
        package(dev="docker compose up -d && next dev"),
        package(dev="npm run db && next dev", db="prisma db push"),
        package(dev="next dev", predev="prisma migrate deploy"),
        package(folder="examples/basic/", dev="vite"),
        package(folder="packages/online-playground/", dev="vite"),
        package(folder="docs/", dev="astro dev"),
        {"package.json": "{"},
        {"package.json": '{"scripts": {"dev": 1, "start": ""}}'},
        {"manage.py": MANAGE.format("tests")},
        {"app.py": "def create_app():\n" + "  \n\n" * 500 + "    return other()\n"},
        {"app.py": "def create_app(settings, debug=False):\n    return Flask(__name__)\n"},
        {"pyproject.toml": "flask", "tests/app.py": "app = Flask(__name__)", "examples/app.py": "app = Flask('a')"},
        {"pyproject.toml": "", "index.html": "<h1>", "lib/static/index.html": "<h1>"},
        {"index.html": "---\nlayout: home\n---"},
        {"index.html": "<script type=module src='/src/main.tsx'></script>"},
    ],
)
def test_what_is_no_web_application_or_may_do_harm_is_passed_over(files):
    assert commands(files) == []


MONOREPO = (
    package(fields={"workspaces": ["*"]})
    | package("ui", "shop/", {"name": "shop"}, dev="vite", test="vitest")
    | package("", "admin/", {"name": "admin"}, dev="vite", test="vitest")
    | package("", "ui/", {"name": "ui"}, test="vitest")
)
WEBSITE = package("ui", "website/", {"name": "website"}, start="docusaurus start", test="vitest")


@pytest.mark.parametrize(
    ("files", "changed", "names"),
    [
        (MONOREPO, "admin/src/App.vue", ["admin"]),
        (MONOREPO, "ui/button.js", ["shop"]),
        (MONOREPO | WEBSITE, "ui/button.js", ["shop"]),
        (MONOREPO | WEBSITE, "website/src/home.js", ["website"]),
        (MONOREPO, "admin/src/content/post.md", ["admin"]),
        (MONOREPO, "admin/README.md", []),
        (MONOREPO, "admin/src/app.test.js", []),
        (package(dev="vite"), ".github/workflows/ci.yml", []),
        (package(dev="vite") | {"tool/go.mod": "module tool"}, "tool/main.go", []),
        ({"index.html": "<h1>"}, "style.css", ["web"]),
        ({"index.html": "<h1>"}, "calc.py", []),
    ],
)
def test_only_the_servers_that_a_change_concerns_are_started(files, changed, names):
    tree = Files(files | {changed: ""})
    packages = detect(tree, "", [changed])
    found = dev_servers(Config(), tree, "", [changed], packages)
    assert [service.name for service in concerned(found, {changed: "M"}, packages)] == names


def configured(**services):
    config = validate(Config, {"services": services}, "config")
    refuse_unusable_services(config)
    return config


def test_a_configured_web_service_replaces_detection_and_a_database_does_not():
    tree = Files(package(dev="vite"))
    assert not dev_servers(configured(site={"command": "serve", "ready": "/"}), tree, "", (), ())
    assert not dev_servers(Config(detectServices=False), tree, "", (), ())
    assert dev_servers(configured(store={"command": "minio", "ready": "/live", "pages": []}), tree, "", (), ())


def test_pages_go_to_their_service():
    config = configured(web={"command": "a"}, api={"command": "b", "pages": "/health"}, db={"port": 5432})
    services, unknown = with_pages(configured_services(config), ["/cart", "api:/items?n=1", "/", "db:/", "shop:/"])
    pages = {service.name: service.pages for service in services}
    assert (pages, unknown) == ({"db": (), "web": ("/", "/cart"), "api": ("/health", "/items?n=1")}, ["db:/", "shop:/"])


@pytest.mark.parametrize(
    ("services", "error"),
    [
        ({"db": {}}, "needs a command, or the port"),
        ({"db": {"command": "a", "port": 1}}, "and not both"),
        ({"db": {"port": 1, "pages": ["/"]}}, "needs a command to have pages"),
        ({"a-b": {"port": 1}, "a_b": {"port": 2}}, "the same variables"),
        ({"my db": {"port": 1}}, "should be a name"),
        ({"web": {"command": "a", "cwd": "../other"}}, "inside the project"),
        ({"web": {"command": "a", "ready": "http://localhost:3000"}}, "should be a path"),
        ({"web": {"command": "a", "pages": ["//localhost/"]}}, "should be a path"),
        ({"web": {"command": "a", "pages": ["/\\localhost/"]}}, "should be a path"),
        ({"web": {"command": "a", "exports": {"A=B": ""}}}, "the name of a variable"),
    ],
)
def test_wrong_settings_are_refused(services, error):
    with pytest.raises(UsageError, match=error):
        configured(**services)
