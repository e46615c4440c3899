"""Services: omc starts them for authors and checks, says why one fails, and leaves nothing of them behind."""

import json
import os
import re
import signal
import socket

import pytest
from support import ANY_CHANGE, CALC, CHECK, FIX, FIXED, REPOSITORY, is_alive, need, pid_in, wait_for
from web_projects import PYTHON, SERVER, WEB, app, serving, site

LISTENER = """
import os, signal, socket, sys
def save(*_):
    open("saved-at-exit", "w").close()
    sys.exit()
signal.signal(signal.SIGTERM, save)
assert not os.listdir(os.environ["OMC_SERVICE_DATA"])
open(os.environ["OMC_SERVICE_DATA"] + "/state", "w").close()
open("made-at-start", "w").close()
server = socket.create_server(("127.0.0.1", int(os.environ["PORT"])))
while True:
    client, _ = server.accept()
    if client.recv(9):
        journal = open("journal", "a")
        open("notes.sqlite3", "w").close()
        client.send(b"stored")
    client.close()
"""
STORE = """
import os, socket
client = socket.create_connection(("127.0.0.1", int(os.environ["DATABASE_URL"].rpartition(":")[2])))
client.send(b"x")
assert client.recv(9) == b"stored"
"""
DATABASE = {"command": f"{PYTHON} listener.py", "exports": {"DATABASE_URL": "db://app:a-long-password@localhost:$PORT"}}
WITH_DATABASE = CALC | {"listener.py": LISTENER, "store.py": STORE}


@pytest.mark.long
def test_author_and_checks_reach_a_database_and_its_files_stay_out_of_the_change(world):
    world.commit(WITH_DATABASE)
    world.script({"write": {"calc.py": FIXED, "tests/sample.db": ""}, "run": f"{PYTHON} store.py && touch reached"})
    world.configure(services={"db": DATABASE})
    run = world.run("--check", f"{PYTHON} store.py && sh check.sh")
    assert run["status"] == "verified", run.err
    assert run["changed_files"] == ["calc.py", "reached", "tests/sample.db"]
    assert "port $OMC_SERVICE_DB_PORT, $DATABASE_URL" in world.agent.briefs("executor")[0]


@pytest.mark.long
def test_what_a_service_generates_is_delivered_once_the_author_edits_it_but_its_data_is_not(world):
    world.commit(WITH_DATABASE)
    world.script({"write": FIX["write"] | {"tsconfig.json": "{}", "routes.ts": "// Mine", "notes.json": "[1]"}})
    generate = "touch tsconfig.json routes.ts env.d.ts notes.json"
    world.configure(services={"db": {"command": f"{generate}; {DATABASE['command']}"}})
    assert world.run(*CHECK)["changed_files"] == ["calc.py", "routes.ts", "tsconfig.json"]


def test_a_service_that_dies_at_the_start_is_reported_with_its_output_before_any_model_is_asked(world):
    world.commit()
    agent = world.script(FIX)
    world.configure(services={"db": {"command": "echo no such cluster; exit 3"}})
    run = world.omc("run", "Fix add", *CHECK)
    assert run.code == 2
    assert "The service db (`echo no such cluster; exit 3`) ended with exit 3 before it was ready:\nno such" in run.err
    assert not agent.briefs("executor")


@pytest.mark.long
@pytest.mark.parametrize(
    ("service", "cause"),
    [
        ({"command": f"PORT=$OMC_PORT {PYTHON} server.py"}, ", and not on $PORT"),
        ({**WEB, "ready": "/starting"}, "/starting gave 503"),
        ({**WEB, "setup": "echo no such table; false"}, "its setup ended with exit 1"),
        ({"command": "sleep 60 &"}, "has to stay in the foreground"),
        ({**WEB, "cwd": "frontend"}, "has no folder frontend"),
    ],
)
def test_the_cause_is_named_when_a_service_does_not_get_ready(world, service, cause):
    world.commit(site({"/starting": (503, "Wait")}))
    world.script(FIX)
    world.configure(services={"api": {**service, "readyTimeout": 3}})
    run = world.omc("run", "Fix add")
    assert (run.code, cause in run.err) == (2, True), run.err


@pytest.mark.long
def test_a_service_may_not_run_what_an_earlier_build_left(world):
    world.commit(CALC | {"Cargo.toml": '[package]\nname = "shop"\n'})
    world.script(FIX)
    world.configure(services={"api": {"command": "./target/debug/shop --port $PORT"}}, setup=[])
    assert "runs target/debug/shop, which could be the build of older code" in world.omc("run", "Fix", *CHECK).err


@pytest.mark.long
def test_a_service_with_only_a_port_has_to_be_running(world):
    world.commit()
    world.script(FIX)
    with socket.create_server(("127.0.0.1", 0)) as database:
        port = database.getsockname()[1]
        world.configure(services={"db": {"port": port}})
        assert world.run("--check", f"sh check.sh && test $OMC_SERVICE_DB_PORT = {port}")["status"] == "verified"
    assert f"nothing listens on port {port}" in world.omc("run", "Fix add", *CHECK).err


@pytest.mark.long
def test_a_run_is_blocked_while_the_users_own_service_is_down(world):
    world.commit()
    at_work, go_on = world.folder / "at-work", world.folder / "go-on"
    world.script(FIX | {"run": f"touch {at_work}; until [ -e {go_on} ]; do sleep 0.05; done"})
    with socket.create_server(("127.0.0.1", 0)) as database:
        address = database.getsockname()
        world.configure(services={"db": {"port": address[1]}})
        process = world.start("run", "Fix add", *CHECK, "--json")
        wait_for(at_work.exists)
    go_on.touch()
    run = world.wait(process)
    assert (run["status"], "nothing listens on port" in run["reason"]) == ("blocked", True)
    with socket.create_server(address):
        assert world.omc("resume", "--json")["status"] == "verified"


@pytest.mark.long
def test_the_author_gets_the_output_of_a_service_that_the_change_broke(world):
    world.commit(CALC | site({"/": "Hello"}))
    agent = world.script({"write": {"calc.py": FIXED, "app.py": "import nowhere\n"}}, serving({"/": "Hello"}))
    world.configure(services={"web": WEB})
    run = world.run(*CHECK)
    assert (run["status"], run["iterations"]) == ("verified", 2)
    assert "ended with exit 1 before it was ready" in agent.briefs("executor")[1]
    assert "No module named 'nowhere'" in agent.briefs("executor")[1]


@pytest.mark.long
def test_each_trial_of_the_proof_is_served_its_own_code(world):
    source = "def answer(path):\n    return 200, greeting(path)\n\n\ndef greeting(path):\n    return {}\n"
    test = (
        "import os, urllib.request\n\n\ndef test_{0}():\n"
        "    assert urllib.request.urlopen(os.environ['OMC_SERVICE_WEB_URL'] + '/ann').read(){1}\n"
    )
    world.commit({"server.py": SERVER, "app.py": source.format("'Hello'"), "test_old.py": test.format("old", "")})
    new_test = test.format("new", " == b'Hello, ann'")
    world.script({"write": {"app.py": source.format("'Hello, ' + path[1:]"), "test_new.py": new_test}})
    world.configure(services={"web": WEB}, setup=[])
    run = world.run("--check", "pytest -q -p no:cacheprovider")
    assert (run["status"], run["proof"]["kind"]) == ("verified", "new-test"), run.err
    assert run["proof"]["mutants"]["killed"]


@pytest.mark.slow
def test_tasks_at_work_together_each_have_their_own_service(world):
    pages = "def answer(path):\n    return 200, open(path[1:] or 'app.py').read()\n"
    world.commit(site({}) | {"app.py": pages})
    met = world.folder / "met"
    met.mkdir()
    work = (
        f"echo $OMC_TASK_ID > who; touch {met}/$OMC_TASK_ID; until [ -e {met}/a -a -e {met}/b ]; do sleep 0.05; done; "
        f"echo $OMC_SERVICE_WEB_PORT $({PYTHON} fetch.py /who) > $OMC_TASK_ID.txt; rm who"
    )
    world.script({"run": work})
    world.configure(services={"web": WEB})
    plan = world.folder / "plan.json"
    plan.write_text(json.dumps({"tasks": [{"id": name, "description": f"Do {name}", "needs": []} for name in "ab"]}))
    run = world.omc("team", "2:scripted", "--plan", plan, "--check", ANY_CHANGE, "--json")
    (port_a, a), (port_b, b) = (world.file_in(run, f"{name}.txt").split() for name in "ab")
    assert (a, b) == ("a", "b")
    assert port_a != port_b


@pytest.mark.long
def test_services_end_when_omc_is_killed_and_their_files_stay_out_after_a_resume(world):
    world.commit(WITH_DATABASE)
    pids, at_work = world.folder / "pid", world.folder / "at-work"
    world.script(FIX | {"run": f"[ -e {at_work} ] || {{ echo $$ > {at_work}; sleep 60; }}"})
    world.configure(services={"db": {"command": f"echo $$ > {pids}; {PYTHON} listener.py"}})
    process = world.start("run", "Fix add", *CHECK)
    pid_in(at_work)
    service = pid_in(pids)
    assert is_alive(service)
    process.send_signal(signal.SIGKILL)
    process.communicate()
    wait_for(lambda: not is_alive(service))
    assert world.omc("resume", "--json")["changed_files"] == ["calc.py"]


def test_a_projects_variables_wait_for_trust_and_its_commands_do_not(world):
    def names():
        return [service["name"] for service in world.omc("run", "--dry-run", "--json")["services"]]

    world.commit({".omc/config.jsonc": json.dumps({"services": {"web": WEB, "db": {"port": 5432}}})})
    assert names() == ["db", "web"]
    world.write({".omc/config.jsonc": json.dumps({"services": {"db": DATABASE}})})
    assert "services ignored until you run `omc trust`" in world.omc("run", "--dry-run").err
    world.omc("trust", "--yes")
    assert names() == ["db"]


def test_a_dry_run_shows_each_service_with_its_source(world):
    manifest = {"private": True, "scripts": {"dev": "vite"}, "devDependencies": {"vite": "7"}}
    world.commit({"frontend/package.json": json.dumps(manifest), "app.py": app({})})
    world.configure(services={"db": {"port": 5432}})
    assert (
        "Services\n  db: running already on port 5432\n      `services` in the config\n"
        "  frontend: npm run dev -- --port $PORT --strictPort (in frontend)\n"
        "      guessed from the script dev in frontend/package.json; loads /, /cart if the change concerns it\n"
    ) in world.omc("run", "--dry-run", "--page", "/cart").out


def from_the_manual(name):
    example = re.search(r"```jsonc\n(.*?)```", (REPOSITORY / "docs/services.md").read_text(), re.S)[1]
    return {name: json.loads(example)["services"][name]}


@pytest.mark.slow
def test_the_manuals_redis_works(world):
    need("redis-server")
    world.commit()
    world.script(FIX)
    world.configure(services=from_the_manual("cache"))
    run = world.run("--check", 'redis-cli -u "$REDIS_URL" incr starts | grep -x 1 && sh check.sh')
    assert (run.code, run.json.get("changed_files")) == (0, ["calc.py"]), run.err


@pytest.mark.slow
@pytest.mark.skipif(not os.geteuid(), reason="PostgreSQL refuses to run as root")
def test_the_manuals_postgresql_works(world):
    need("initdb", "postgres", "pg_isready", "psql")
    world.commit({"schema.sql": "create table notes (text text);\n"})
    world.script({"run": "echo 'create table tags (name text);' >> schema.sql"})
    world.configure(services=from_the_manual("db"))
    run = world.run("--check", 'psql "$DATABASE_URL" -c "table tags"')
    assert (run.code, run.json.get("changed_files")) == (0, ["schema.sql"]), run.err
