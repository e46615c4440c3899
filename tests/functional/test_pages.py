"""omc loads a web service's pages before and after a change, and refuses a change that makes one worse."""

import json
import socket
import sys

import pytest
from markdown_it import MarkdownIt
from support import ANY_CHANGE, CALC, CHECK, FIX, need, wait_for
from web_projects import PYTHON, WEB, app, pages_of, picture_width, screenshots, serving, site
from web_rig import Dashboard, browsing

import omc
from omc.engine.result import RunResult
from omc.pull_requests.description import evidence_of

CHANGED = ("--check", ANY_CHANGE)
SHELL = '<html><body><div id="root"></div><script src="/main.js"></script></body></html>'


def rendering(text, then=""):
    return {"/": SHELL, "/main.js": f"document.getElementById('root').textContent = {text!r};\n{then}"}


def test_a_new_server_error_fails_the_gate_and_an_old_one_does_not(world):
    old = {"/": "Home", "/old": (500, "Always broken"), "/cart": "Empty"}
    world.commit(site(old))
    agent = world.script(
        serving(old | {"/cart": (500, "No table carts")}, say="See <page>/cart</page> and <page>//localhost/x</page>"),
        serving(old | {"/cart": "Two apples"}),
    )
    world.configure(services={"web": WEB})
    run = world.run(*CHANGED, "--page", "/old")
    assert (run["status"], run["iterations"]) == ("verified", 2), run.err
    assert "The page `web:/cart` has become worse\n\n```\nit answers 500" in agent.briefs("executor")[1]
    assert list(pages_of(run)) == ["/", "/old", "/cart"]
    assert [pages_of(run)["/cart"][when]["text"] for when in ("before", "after")] == ["Empty", "Two apples"]
    assert "Text: Two apples" in agent.briefs("code-reviewer")[0]
    assert any("//localhost/x` is not loaded" in note for note in run["notes"])


@pytest.mark.long
def test_without_playwright_a_blank_page_is_still_refused_and_the_lack_is_told_once(world, monkeypatch):
    monkeypatch.setitem(sys.modules, "playwright", None)
    world.commit({"index.html": "<h1>Shop</h1>"})
    agent = world.script({"write": {"index.html": "<title>Shop</title><p></p>"}}, {"write": {"index.html": "<h1>Hi"}})
    events = []
    run = omc.run("Greet", checks=[ANY_CHANGE], cwd=world.root, on_event=events.append)
    assert (run.status, run.iterations) == ("verified", 2)
    assert "it had content, and is now blank" in agent.briefs("executor")[1]
    assert len([event for event in events if ".[browser]" in event.text]) == 1


@pytest.mark.slow
def test_a_redirect_to_another_server_is_not_followed(world):
    with socket.create_server(("127.0.0.1", 0)) as other:
        address = f"http://localhost:{other.getsockname()[1]}/login"
        world.commit(site({"/": "Home"}))
        world.script(serving({"/": (302, "", {"Location": "/next"}), "/next": (302, "", {"Location": address})}))
        world.configure(services={"web": WEB})
        assert pages_of(world.run(*CHANGED))["/"]["after"]["leaves_for"] == address
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()


@pytest.mark.long
def test_a_detected_server_is_not_started_for_an_unrelated_change_and_need_not_work(world):
    started = world.folder / "started"
    manifest = {"scripts": {"start": "node server.js"}, "dependencies": {"express": "5"}}
    server = f"require('fs').writeFileSync('{started}', ''); throw new Error('SECRET is not set')"
    need("node", "npm")
    world.commit(CALC | {"web/package.json": json.dumps(manifest), "web/server.js": server})
    world.script(FIX)
    world.configure(setup=[])
    assert world.run(*CHECK)["status"] == "verified"
    assert not started.exists()
    world.script({"write": FIX["write"] | {"web/routes.js": ""}})
    run = world.run(*CHECK)
    assert (run["status"], started.exists()) == ("verified", True)
    assert any("so its pages were not loaded" in note for note in run["notes"])


@pytest.mark.long
def test_a_server_that_the_author_creates_has_to_start_and_may_have_a_port_of_its_own(world):
    need("node", "npm")
    server = "require('http').createServer((_, answer) => answer.end('Hi')).listen(0, '127.0.0.1');"
    world.commit({"README.md": ""})
    files = {"package.json": json.dumps({"scripts": {"start": "node main.js"}}), "main.js": f"{server} start();"}
    agent = world.script({"write": files}, {"write": {"main.js": server}})
    run = world.run("--check", "test -e main.js")
    assert (run["status"], run["iterations"], pages_of(run)["/"]["after"]["text"]) == ("verified", 2, "Hi")
    assert "start is not defined" in agent.briefs("executor")[1]
    assert "has to listen on $PORT" in agent.briefs("executor")[0]


@pytest.mark.smoke
@pytest.mark.slow
def test_a_browser_sees_new_errors_and_everybody_gets_the_pictures(world):
    need("chromium")
    old_fault = "throw new Error(`no socket at ${location.host}, id ${crypto.randomUUID()}`);"
    world.commit(site(rendering("Shop", old_fault)))
    new_fault = f"fetch('/cart'); setTimeout(() => basket.open()); console.error('<b>Low</b> stock');\n{old_fault}"
    agent = world.script(
        serving(rendering("Fruit shop", new_fault) | {"/cart": (500, "")}), serving(rendering("Fruit shop", old_fault))
    )
    world.configure(services={"web": WEB})
    run = world.run(*CHANGED)
    assert (run["status"], run["iterations"]) == ("verified", 2), run.err
    told = agent.briefs("executor")[1]
    assert "a new uncaught error: ReferenceError: basket is not defined\nits request for /cart answers 500\n\n" in told
    assert "Console: <b>Low</b> stock" in told
    page = pages_of(run)["/"]
    before, after = screenshots(page["before"]), screenshots(page["after"])
    assert {width: picture_width(png) for width, png in after.items()} == {"desktop": 1280, "phone": 390}
    assert before["phone"] != after["phone"]
    files = [view["screenshot"] for when in ("before", "after") for view in page[when]["views"]]
    assert all(file in agent.briefs("code-reviewer")[0] for file in files)
    report = MarkdownIt().enable("table").render(world.omc("show").out)
    assert f'<td><img src="{files[0]}" alt="before" /></td>\n<td><img src="{files[2]}" alt="after" /></td>' in report
    public = evidence_of(RunResult.model_validate(run.json))
    assert ("`web:/`: 200, 1 uncaught error" in public, "![" in public) == (True, False)
    dashboard = Dashboard(world)
    assert dashboard.get(f"/runs/{run['id']}/screenshots/..%2Flogs%2F0000-run.log").status == 404
    with browsing(dashboard) as tab:
        tab.goto(f"{dashboard.url}/runs/{run['id']}")
        tab.locator("#pages").scroll_into_view_if_needed()
        pictures = tab.locator("#pages img")
        wait_for(lambda: pictures.evaluate_all("all => all.map(each => each.naturalWidth)") == [1280, 390] * 2)
        assert len({pictures.nth(number).bounding_box()["y"] for number in range(4)}) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pages", "problem"),
    [
        (rendering(""), "is now blank"),
        ({"/": SHELL}, "is now blank"),
        ({"/": "<body style='color: white'>Shop"}, "is now blank"),
        ({"/": "<body style='background: linear-gradient(red, blue)'><p hidden>Shop"}, "is now blank"),
        (
            {"/": "<style>@media (max-width: 500px) { p { display: none } }</style><p>Shop"},
            "is now blank at phone width",
        ),
        ({"/": "<canvas style='background: red'></canvas>"}, ""),
        ({"/": "<p id=a></p><script>a.attachShadow({mode: 'open'}).append('Shop')</script>"}, ""),
        ({"/": "<p id=a></p><script>setTimeout(() => a.append('Shop'), 1200); alert('Hi')</script>"}, ""),
    ],
)
def test_what_a_browser_counts_as_blank(world, pages, problem):
    need("chromium")
    world.commit(site(rendering("Shop")))
    world.script(serving(pages))
    world.configure(services={"web": WEB})
    run = world.run(*CHANGED, "--max-iterations", "1")
    assert pages_of(run)["/"]["problems"] == ([f"it had content, and {problem}"] if problem else []), run.err


@pytest.mark.slow
def test_a_change_that_hides_the_server_from_detection_is_still_loaded(world):
    need("chromium")
    world.commit({"index.html": "<h1>Shop</h1>"})
    world.script({"write": {"index.html": "<script type=module src='main.ts'></script>"}})
    assert "is now blank" in world.run(*CHANGED, "--max-iterations", "1")["reason"]


@pytest.mark.slow
def test_another_site_that_never_answers_is_no_fault_and_an_endless_loop_is(world):
    need("chromium")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        fonts = f"<link rel=stylesheet href='http://localhost:{silent.getsockname()[1]}/fonts.css'><p>Shop"
        world.commit(site({"/": "Home", "/loop": "Soon"}))
        world.script(serving({"/": fonts, "/loop": "<p>Wait<script>while (true);</script>"}))
        world.configure(services={"web": WEB})
        pages = pages_of(world.run(*CHANGED, "--page", "/loop", "--max-iterations", "1"))
    assert (pages["/"]["problems"], pages["/"]["after"]["text"]) == ([], "Shop")
    assert pages["/loop"]["problems"][0].startswith("it does not load")


@pytest.mark.slow
def test_a_browser_shows_neither_a_secret_nor_another_server(world):
    need("chromium")
    secret = "tok-5b1c9e0d7f3a4682"
    with socket.create_server(("127.0.0.1", 0)) as other:
        address = f"http://localhost:{other.getsockname()[1]}/admin"
        world.commit(site({"/": "Home"}))
        pages = {
            "/": f"<p>{secret}<script>console.error('{secret}')</script>",
            "/frame": f"<p>Frame<iframe src='{address}'></iframe>",
            "/away": f"<script>location = '{address}'</script>",
        }
        world.script(
            {"write": {"app.py": app(pages).replace(secret, f"{secret[:9]}\\x{ord(secret[9]):x}{secret[10:]}")}}
        )
        world.configure(services={"web": {"command": f"{PYTHON} server.py", "pages": list(pages)}})
        run = world.run(*CHANGED, env={"SHOP_TOKEN": secret})
        other.settimeout(0.1)
        with pytest.raises(TimeoutError):
            while not other.accept()[0].recv(100):  # a browser may connect ahead, and then send nothing
                pass
    loads = {path: page["after"] for path, page in pages_of(run).items()}
    assert secret not in run.out
    assert (loads["/"]["console_errors"], screenshots(loads["/"])) == (["[redacted]"], {})
    assert (len(screenshots(loads["/frame"])), loads["/away"]["leaves_for"]) == (2, address)


@pytest.mark.long
def test_a_follow_up_is_compared_with_the_approved_result_and_keeps_the_named_pages(world):
    world.commit({"README.md": ""})
    good = {"/": "Home", "/cart": "Empty"}
    agent = world.script({"write": site(good), "say": "<page>/cart</page>"}, serving(good | {"/cart": ""}))
    world.configure(services={"web": WEB})
    assert world.run("--check", "test -e app.py")["status"] == "verified"
    assert "The service web" in agent.briefs("executor")[0].partition("# Services that are not running")[2]
    run = world.omc("reply", "Tidy the cart up", "--json")
    assert run["status"] == "failed"
    assert "web:/cart: it had content, and is now blank" in run["reason"]
    assert pages_of(run)["/cart"]["before"]["text"] == "Empty"


PYTHON_APP = "from {0} import {1}\n\napp = {1}({2})\n\n\n@app.get('/')\ndef home():\n    return {{}}\n"
FLASK, FASTAPI = PYTHON_APP.format("flask", "Flask", "__name__"), PYTHON_APP.format("fastapi", "FastAPI", "")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("requirements", "source"), [("flask", FLASK), ("fastapi\nuvicorn", FASTAPI)], ids=["flask", "fastapi"]
)
def test_a_detected_python_server_is_started(world, requirements, source):
    def answering(code):
        return {"shop/main.py": source.format(code)}

    world.commit({"requirements.txt": requirements, "shop/__init__.py": ""} | answering("{'n': 1 + 0}"))
    agent = world.script({"write": answering("{'n': 1 / 0}")}, {"write": answering("{'n': 1 + 1}")})
    run = world.run(*CHANGED)
    assert (run["status"], run["iterations"]) == ("verified", 2), run.err
    assert "it answers 500" in agent.briefs("executor")[1]
    assert [pages_of(run)["/"][when]["text"] for when in ("before", "after")] == ['{"n":1}', '{"n":2}']


@pytest.mark.long
def test_a_library_may_gain_a_server_whose_framework_is_not_installed(world):
    manifest = '[project]\nname = "calc"\nversion = "1"\noptional-dependencies = {web = ["fastapi"]}\n'
    world.commit(CALC | {"pyproject.toml": manifest})
    world.script({"write": FIX["write"] | {"server.py": FASTAPI.format("'Hi'")}})
    world.configure(setup=[])
    run = world.run(*CHECK)
    assert (run["status"], run["iterations"]) == ("verified", 1), run.err
    assert any("so its pages were not loaded" in note for note in run["notes"])


@pytest.mark.slow
@pytest.mark.parametrize("has_playwright", [True, False])
def test_a_projects_own_config_starts_a_dev_script_beside_a_running_database(world, monkeypatch, has_playwright):
    need("node", "npm", "chromium")
    if not has_playwright:
        monkeypatch.setitem(sys.modules, "playwright", None)
    server = (
        "require('http').createServer((_, answer) => {"
        "answer.setHeader('Content-Type', 'text/html'); answer.end(require('fs').readFileSync('page.html'))"
        "}).listen(process.argv.at(-1), 'localhost');"
    )
    files = {"package.json": json.dumps({"scripts": {"dev": "node dev.js"}}), "dev.js": server, "page.html": "<h1>A"}
    agent = world.script({"write": {"page.html": "<h1></h1>"}}, {"write": {"page.html": "<h1>B"}})
    world.configure(sandbox={})
    with socket.create_server(("127.0.0.1", 0)) as database:
        web = {"command": "npm run dev -- --port $PORT", "ready": "/"}
        settings = {"services": {"web": web, "db": {"port": database.getsockname()[1]}}}
        world.commit(files | {".omc/config.jsonc": json.dumps(settings)})
        run = omc.run("Rename the shop", checks=[ANY_CHANGE], cwd=world.root)
    assert (run.status, run.iterations, run.changed_files) == ("verified", 2, ("page.html",))
    assert "it had content, and is now blank" in agent.briefs("executor")[1]
    assert len(run.pages[0].after.views) == (2 if has_playwright else 0)
