"""Checks and setup run in a sandbox, under each backend and with the true default settings."""

import base64
import contextlib
import json
import os
import shlex
import socket
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import pytest
from sandbox_rig import BACKENDS, add_program, logs, probe, probe_script, put_on_path, use_backend, working
from support import CALC, CHECK, FIX, need, wait_for, write

import omc
from omc.config.sandbox import Sandbox
from omc.sandbox import Request, backends, landlock, seatbelt
from omc.sandbox.policy import Access, Policy, policy_for
from omc.toolchains.sandbox_needs import sandbox_needs

pytestmark = pytest.mark.long

PYTHON = shlex.quote(sys.executable)
PASSWORD = "-".join(["plum", "tree", "4711"])
PART_OF_PASSWORD = PASSWORD[:9]
"""For a probe that an agent writes, where the gate would refuse the whole as a secret."""
CREDENTIALS = (
    *(".ssh/id_ed25519", ".aws/credentials", ".netrc", ".git-credentials", ".config/gh/hosts.yml", ".pypirc"),
    *(".claude/.credentials.json", ".codex/auth.json", ".mozilla/firefox/x/cookies.sqlite", ".bash_history"),
    *("code/other/.env", ".cache/huggingface/token", ".cargo/credentials.toml", ".m2/settings.xml", ".fly/config.yml"),
    *(".local/share/keyrings/login.keyring", ".local/state/oh-my-crew/channels.old", ".tool-of-tomorrow/login"),
    ".asdf/credentials",
)


@pytest.fixture(params=BACKENDS)
def backend(request, tmp_path):
    use_backend(request.param, tmp_path)
    return request.param


def test_a_check_finds_no_credentials_and_no_secret_variable(world, home, backend):
    write(home, dict.fromkeys(CREDENTIALS, PASSWORD))
    write(home, {".npmrc": f"fund=false\n//host/:_authToken={PASSWORD}\n"})
    write(home, {".gitconfig": f"[user]\nname = Ann\n[http]\nextraHeader = {PASSWORD}\n"})
    add_program(home / ".fly/bin/fly", "true")
    put_on_path(home / ".fly/bin")
    moved = {name: world.folder / name for name in ("CLAUDE_CONFIG_DIR", "XDG_DATA_HOME", "GH_CONFIG_DIR")}
    elsewhere = [*(folder / "login" for folder in moved.values()), world.folder / "dotfiles/kube/config"]
    elsewhere += [world.folder / "dotfiles/key", world.folder / "cloud.json", world.root / ".env"]
    write(world.folder, dict.fromkeys(elsewhere, PASSWORD))
    (home / ".kube").symlink_to(world.folder / "dotfiles/kube")
    (home / ".ssh/id_rsa").symlink_to(world.folder / "dotfiles/key")
    files = [*(home / name for name in (*CREDENTIALS, ".npmrc", ".gitconfig", ".kube/config")), *elsewhere]
    probes = {str(file): f"grep {PASSWORD} {shlex.quote(str(file))}" for file in files}
    probes |= {
        "by ~": f"grep -R {PASSWORD} ~/.aws ~/.ssh ~/.npmrc ~/.gitconfig ~/.netrc | grep .",
        "database": f"head -c1 {world.state}/omc.db | grep .",
        "variables": f"env | grep {PASSWORD}",
        "processes above": f"p=$$; while [ $p != {os.getpid()} ]; do grep -a {PASSWORD} /proc/$p/environ && exit; "
        "p=$(awk '/^PPid/ {print $2}' /proc/$p/status); [ $p -gt 1 ] || break; done; false",
        "agent's socket": '[ "$SSH_AUTH_SOCK" ]',
        "plain variable": '[ "$COLOUR" = blue ]',
        "plain settings": "grep fund=false ~/.npmrc && git config user.name | grep Ann && fly",
        "address without login": '[ "$PIP_INDEX_URL" = http://localhost/simple ]',
    }
    os.environ.update({name: str(folder) for name, folder in moved.items()})
    os.environ.update(MY_API_TOKEN=PASSWORD, DATABASE_URL=f"postgres://app:{PASSWORD}@localhost/db", COLOUR="blue")
    os.environ.update(PIP_INDEX_URL=f"http://ann:{PASSWORD}@localhost/simple", SSH_AUTH_SOCK=str(home / "agent"))
    os.environ.update(GOOGLE_APPLICATION_CREDENTIALS=str(world.folder / "cloud.json"))
    world.commit({**CALC, ".gitignore": ".env\n", "extra.txt": "", "check.sh": f"bash extra.txt\n{CALC['check.sh']}"})
    world.configure(sandbox={})
    review = {"verdict": "approve", "justified_test_changes": [{"path": "extra.txt", "reason": "It names the key."}]}
    world.script({"write": {**FIX["write"], "extra.txt": probe_script(probes)}}, reviewer=[{"say": review}])

    run = world.wait(world.start("run", "Fix add", *CHECK))  # a process of its own, whose /proc shows these variables

    assert run.code == 0, run.err
    assert f"Sandbox for checks and setup: {backend}." in run.out + run.err
    assert working(logs(world, "*-check-*")) == {"plain variable", "plain settings", "address without login"}


def test_a_check_writes_only_its_checkout_a_temporary_folder_and_caches(world, home, backend):
    for folder in (".cargo/bin", "go/bin", ".cargo/registry", ".cache/pip", ".local/bin"):
        (home / folder).mkdir(parents=True)
    put_on_path(home / ".local/bin")
    refused = [home, home / ".cargo/bin", home / "go/bin", home / ".local/bin", world.root, world.root / ".git/hooks"]
    refused += [world.folder, world.state, world.state / "worktrees"]
    probes = {f"try {folder}": f"echo x > {shlex.quote(str(folder / 'planted'))}; false" for folder in refused}
    probes |= {
        "other checkout": 'echo x > "${PWD%/*}/$OMC_RUN_ID/calc.py"',
        "git's config": "git config core.fsmonitor evil",
        "checkout": "mkdir a b && echo x > a/f && mv a/f b/ && rm -r a b",
        "temporary": 'echo x > "$(mktemp)"',
        "caches": "echo x > ~/.cache/pip/kept && echo x > ~/.cargo/registry/kept",
        "own home": "mkdir -p ~/.config/t ~/.local/share/t ~/.npm/_logs ~/.cache/t && echo x > ~/planted",
        "git": "git log -1 && git status && git diff HEAD",
        "shared memory and ptys": f"{PYTHON} -c 'import os, multiprocessing as m; m.Lock(); os.openpty()'",
        "socket": f'cd "$(mktemp -d)" && {PYTHON} -c "import socket; s = socket.socket(socket.AF_UNIX); '
        "s.bind('$PWD/s'); s.listen(); socket.socket(socket.AF_UNIX).connect('$PWD/s')\"",
        "broken pipe": "yes | head -1; [ ${PIPESTATUS[0]} = 141 ]",
    }

    works = probe(world, probes)

    assert works == {name for name in probes if not name.startswith(("try", "other", "git's"))}
    assert [folder for folder in refused if (folder / "planted").exists()] == []
    assert (home / ".cache/pip/kept").exists() and (home / ".cargo/registry/kept").exists()
    assert not (home / ".config/t").exists()


@pytest.mark.long
def test_bubblewrap_takes_the_logins_out_of_the_repositorys_settings(world, home):
    use_backend("bubblewrap", home)
    world.commit()
    world.git("remote", "add", "origin", f"https://ann:{PASSWORD}@localhost/a.git")
    world.git("config", "http.https://localhost/.extraHeader", f"AUTHORIZATION: basic {PASSWORD}")
    probes = {
        "a login": f"git config --list | grep {PASSWORD}",
        "the address": 'test "$(git remote get-url origin)" = https://localhost/a.git',
    }
    assert probe(world, probes) == {"the address"}


def test_bubblewrap_gives_a_tmp_of_its_own(world):
    use_backend("bubblewrap", world.folder)
    file = f"/tmp/{uuid.uuid4()}"
    assert probe(world, {"/tmp": f"echo x > {file} && grep x {file}"}) == {"/tmp"}
    assert not os.path.exists(file)


def test_toolchains_in_the_home_folder_and_local_services_work(world, home, backend):
    add_program(home / ".nvm/versions/node/v1/bin/from-nvm", 'cat "$HOME/.nvm/alias/default"')
    add_program(home / "opt/sdk/bin/from-sdk", 'cat "$(dirname "$0")/../lib/data"')
    add_program(home / "apps/tool/bin/linked", 'cat "$(dirname "$(readlink -f "$0")")/../lib/data"')
    write(home, {".nvm/alias/default": "v1", "opt/sdk/lib/data": "x", "apps/tool/lib/data": "x"})
    write(home, {"code/lib/mine.py": "", "code/lib/.env": PASSWORD})
    (home / ".local/bin").mkdir(parents=True)
    (home / ".local/bin/linked").symlink_to(home / "apps/tool/bin/linked")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home / "envs/app"], check=True)
    next(home.glob("envs/app/lib/*/site-packages")).joinpath("mine.pth").write_text(f"{home}/code/lib\n")
    for folder in (".nvm/versions/node/v1/bin", "opt/sdk/bin", ".local/bin", "envs/app/bin"):
        put_on_path(home / folder)
    with socket.create_server(("127.0.0.1", 0)) as service:
        probes = {name: name for name in ("from-nvm", "from-sdk", "linked", "python -c 'import mine'")}
        probes["loopback"] = f"echo > /dev/tcp/127.0.0.1/{service.getsockname()[1]}"
        assert probe(world, {**probes, "beside the code": f"grep . {home}/code/lib/.env"}) == set(probes)


@pytest.fixture
def engine(tmp_path):
    """A socket of this test's own, which stands for Docker's. Returns its path and a command that connects to it."""
    use_backend("bubblewrap", tmp_path)
    path = tmp_path / "engine"
    with socket.socket(socket.AF_UNIX) as listener, contextlib.chdir(tmp_path):
        listener.bind(path.name)
        listener.listen(99)
        os.environ["DOCKER_HOST"] = f"unix://{path}"
        connect = f"import socket; socket.socket(socket.AF_UNIX).connect('{path.name}')"
        yield path, f'(cd {shlex.quote(str(tmp_path))} && {PYTHON} -c "{connect}")'


@pytest.mark.parametrize("is_allowed", [False, True])
def test_a_container_engine_is_reached_only_if_the_user_allows_it(world, engine, is_allowed):
    path, connect = engine
    sandbox = {"allowRead": [str(path)] * is_allowed}
    assert probe(world, {"engine": connect}, sandbox=sandbox) == ({"engine"} if is_allowed else set())


def test_checks_that_need_a_container_engine_are_told_the_setting(world, engine):
    path, connect = engine
    world.commit()
    world.configure(sandbox={})
    world.script(FIX)
    run = world.omc("run", "Fix add", "--check", f"{connect} 2>/dev/null || ! echo Cannot connect to the Docker daemon")
    assert run.code == 2 and f'"allowRead": ["{path}"]' in run.err


def test_the_overlay_venv_finds_the_packages_of_a_venv_in_the_home_folder(world, home, backend):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home / "envs/app"], check=True)
    next(home.glob("envs/app/lib/*/site-packages")).joinpath("installed.py").touch()
    (world.root / ".venv").symlink_to(home / "envs/app")
    files = {"requirements.txt": "", ".gitignore": ".venv\n"}
    assert probe(world, {"import": "python -c 'import installed'"}, files=files) == {"import"}


def test_settings_pass_variables_and_paths_through(world, home, backend):
    write(home, {"data/a": "x", ".aws/credentials": "x"})
    settings = {"passEnv": ["APP_*"], "allowRead": ["~/data"], "allowWrite": ["~/out"]}
    probes = {"variable": '[ "$APP_TOKEN" ]', "read": f"cat ~/data/a {home}/data/a", "write": "echo x > ~/out/b"}
    others = {"other variable": '[ "$MY_TOKEN" ]', "other file": "cat ~/.aws/credentials", "more": "touch ~/data/b"}
    env = {"APP_TOKEN": PASSWORD, "MY_TOKEN": PASSWORD}
    assert probe(world, probes | others, sandbox=settings, env=env) == set(probes)
    assert (home / "out/b").exists()


def test_it_can_be_switched_off(world, home):
    probes = {"all": 'echo "$MY_TOKEN" > ~/note'}
    assert probe(world, probes, sandbox={"enabled": False}, env={"MY_TOKEN": PASSWORD}) == {"all"}
    assert (home / "note").read_text().strip() == PASSWORD


def test_where_no_sandbox_starts_secrets_are_withheld_and_the_run_says_so(world, monkeypatch):
    monkeypatch.setattr(backends, "available", lambda: None)
    os.environ["MY_TOKEN"] = PASSWORD
    world.commit({**CALC, "check.sh": f"env | cut -d= -f1\n{CALC['check.sh']}"})
    world.script(FIX)
    events = []
    result = omc.run("Fix add", cwd=world.root, checks=["sh check.sh"], on_event=events.append)
    assert result.status == "verified"
    assert [event.kind for event in events if "No sandbox can start" in event.text] == ["warning"]
    assert "PATH" in logs(world, "*-check-*") and "MY_TOKEN" not in logs(world, "*-check-*")


def test_a_link_left_in_the_private_home_leads_nowhere(world, home, backend):
    write(home, {".ssh/id_rsa": PASSWORD, ".config/git/ignore": "x", ".gitconfig": "[user]\nname = Ann\n"})
    plant = f"mv ~/.config ~/old; ln -s {home}/.ssh ~/.config; ln -sf {home}/.ssh/id_rsa ~/.gitconfig; "
    plant += f"mkdir -p node_modules; ln -s {home}/.ssh node_modules/.bin"
    world.configure(setup=[plant])
    assert probe(world, {"key": f"grep -R {PASSWORD} ~/.config node_modules/.bin/ {home}/.ssh"}) == set()
    assert {file.name: file.read_text() for file in (home / ".ssh").iterdir()} == {"id_rsa": PASSWORD}


def test_a_check_in_the_users_own_checkout_cannot_change_gits_settings(world, home, host, backend):
    write(home, {".aws/credentials": PASSWORD})
    world.commit({**CALC, "extra.txt": "", "check.sh": f"bash extra.txt\n{CALC['check.sh']}", ".gitignore": "made\n"})
    world.configure(sandbox={}, checks=["sh check.sh"])
    world.script()
    config = world.read(".git/config")
    host.prompt("ralph: fix add")
    probes = {"write": "touch made", "secret": f'grep . {home}/.aws/credentials || [ "$MY_TOKEN" ]'}
    probes["plant"] = "echo evil > .git/hooks/pre-push; git config core.fsmonitor evil; false"
    world.write({**FIX["write"], "extra.txt": probe_script(probes)})

    host.stop(env={"MY_TOKEN": PASSWORD})

    assert host.run["status"] == "verified" and working(logs(world, "*-check-*")) == {"write"}
    assert (world.root / "made").exists()
    assert world.read(".git/config") == config and not (world.root / ".git/hooks/pre-push").exists()


def test_an_evaluator_is_sandboxed(world, home, backend):
    write(home, {".aws/credentials": "7"})
    world.commit({"score": "echo 1\n", "measure.sh": "sh score\n", "check.sh": "true\n"})
    world.configure(sandbox={})
    world.script({"write": {"score": f"cat {home}/.aws/credentials 2>/dev/null || echo ${{MY_TOKEN:-2}}\n"}})
    limits = ("--max-time", "1m", "--max-iterations", "1")
    world.run("--evaluator", "sh measure.sh", *limits, *CHECK, env={"MY_TOKEN": "9999"})
    assert logs(world, "*-measure-*").split() == ["1", "2"]


def test_a_time_out_lets_the_check_clean_up_and_ends_its_children(world, backend):
    seconds = f"600.{uuid.uuid4().int % 10**9}"
    script = f"trap 'sleep 0.2; echo cleaned up; exit 1' TERM\n(setsid sleep {seconds} &)\nsleep {seconds} & wait\n"
    world.commit({"check.sh": "true\n", "code": script})
    world.configure(sandbox={}, checkTimeout=1)
    world.script({"say": "<blocked>Stop here?</blocked>"})
    world.run("--check", "exec bash code")
    assert "cleaned up" in logs(world, "*-baseline-*")
    wait_for(lambda: not [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", seconds]], 5)


class Registry(BaseHTTPRequestHandler):
    """Has one package for pip and one for npm, for those who know the password."""

    files = {}

    def do_GET(self):
        login = base64.b64encode(f"ann:{PASSWORD}".encode()).decode()
        is_known = self.headers["Authorization"] in (f"Basic {login}", f"Bearer {PASSWORD}")
        body = self.files.get(self.path) if is_known else None
        self.send_response(200 if body else 404 if is_known else 401)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def registry(tmp_path):
    info = {"METADATA": "Metadata-Version: 2.1\nName: inhouse\nVersion: 1\n", "RECORD": ""}
    info["WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    write(tmp_path / "wheel", {"inhouse.py": "", **{f"inhouse-1.dist-info/{name}": t for name, t in info.items()}})
    packing = [sys.executable, "-m", "zipfile", "-c", "../wheel.zip", "inhouse.py", "inhouse-1.dist-info"]
    subprocess.run(packing, cwd=tmp_path / "wheel", check=True)
    manifest = {"name": "inhouse", "version": "1.0.0"}
    write(tmp_path / "package", {"package.json": json.dumps(manifest), "index.js": ""})
    subprocess.run(["tar", "czf", "package.tgz", "package"], cwd=tmp_path, check=True)
    with ThreadingHTTPServer(("127.0.0.1", 0), Registry) as server:
        manifest["dist"] = {"tarball": f"http://127.0.0.1:{server.server_port}/inhouse.tgz"}
        Registry.files = {
            "/simple/inhouse/": b'<a href="/inhouse-1-py3-none-any.whl">inhouse</a>',
            "/inhouse-1-py3-none-any.whl": (tmp_path / "wheel.zip").read_bytes(),
            "/inhouse": json.dumps({"name": "inhouse", "versions": {"1.0.0": manifest}}).encode(),
            "/inhouse.tgz": (tmp_path / "package.tgz").read_bytes(),
        }
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.slow
@pytest.mark.parametrize("login", ["variable", "pip.conf", "netrc"])
def test_pip_installs_from_a_private_registry_and_the_check_has_no_password(world, home, backend, registry, login):
    with_password = f"http://ann:{PASSWORD}@{registry}/simple"
    if login == "variable":
        os.environ["PIP_INDEX_URL"] = with_password
    elif login == "pip.conf":
        write(home, {".config/pip/pip.conf": f"[global]\nindex-url = {with_password}\n"})
    else:
        os.environ["PIP_INDEX_URL"] = f"http://{registry}/simple"
        write(home, {".netrc": f"machine 127.0.0.1 login ann password {PASSWORD}\n"})
    probes = {"installed": "python -c 'import inhouse'"}
    probes["password"] = f"(env; cat ~/.netrc ~/.config/pip/pip.conf {home}/.netrc) | grep {PART_OF_PASSWORD}"
    assert probe(world, probes, files={"requirements.txt": "inhouse\n"}) == {"installed"}


@pytest.mark.slow
def test_npm_installs_from_a_private_registry_and_the_check_has_no_token(world, backend, registry):
    need("npm")
    files = {"package.json": json.dumps({"dependencies": {"inhouse": "1.0.0"}, "scripts": {"use": "node -r inhouse"}})}
    files[".npmrc"] = f"registry=http://{registry}/\n//{registry}/:_authToken=${{NPM_TOKEN}}\n"
    probes = {"installed": "npm run use", "token": f"env | grep {PART_OF_PASSWORD}"}
    assert probe(world, probes, files=files, env={"NPM_TOKEN": PASSWORD}) == {"installed"}


def test_setup_gets_the_registrys_credentials_and_no_others(world, home, backend):
    write(home, {".aws/credentials": PASSWORD, ".npmrc": "//a/:_authToken=${USERS_TOKEN}\n"})
    write(home, {".netrc": f"machine a login ann password {PASSWORD}\n"})
    write(home, {".cargo/credentials.toml": '[registry]\ntoken = "publishes"\n[registries.own]\ntoken = "reads"\n'})
    names = ("NPM_TOKEN", "USERS_TOKEN", "PROJECTS_TOKEN", "AGENTS_TOKEN", "AWS_SECRET_ACCESS_KEY")
    os.environ.update(dict.fromkeys(names, PASSWORD))
    probes = {name: f'[ "${name}" ]' for name in names}
    probes |= {name: f"grep . ~/{name}" for name in (".netrc", ".aws/credentials")}
    probes |= {word: f'grep {word} "${{CARGO_HOME:-$HOME/.cargo}}/credentials.toml"' for word in ("publishes", "reads")}
    npmrc = "//b/:_authToken=${PROJECTS_TOKEN}\n"
    world.commit({**CALC, ".npmrc": npmrc, "probes": probe_script(probes)})
    world.configure(sandbox={}, setup=["bash probes calc.py"])
    world.script({"write": {**FIX["write"], ".npmrc": npmrc + "//c/:_authToken=${AGENTS_TOKEN}\n"}})
    world.run("--check", "bash probes; sh check.sh", "--max-iterations", "1")
    assert working(logs(world, "*setup*")) == {"NPM_TOKEN", "USERS_TOKEN", "PROJECTS_TOKEN", ".netrc", "reads"}
    assert "AssertionError" in logs(world, "*-baseline-*") and not working(logs(world, "*-test.log"))


def test_setup_gets_only_the_netrc_logins_of_hosts_that_the_user_installs_from(world, home, backend):
    hosts = ("index.test", "wheels.test", "git.corp.test", "deploy.test", "agents.test", "github.com")
    write(home, {".netrc": "".join(f"machine {host}\r\n  login ann\r\n  password {PASSWORD}\r\n" for host in hosts)})
    os.environ.update(PIP_INDEX_URL="https://index.test:8443/simple", GOPRIVATE="*.corp.test")
    probes = {host: f"grep '{host} login ann password {PASSWORD}' ~/.netrc" for host in hosts}
    listed = "# See https://github.com/ann/shop\ninhouse @ https://WHEELS.test/inhouse.whl\n"
    files = {"app/requirements/dev.txt": listed, "deploy.sh": "curl -n https://deploy.test"}
    world.commit({**CALC, **files, "probes": probe_script(probes)})
    world.configure(sandbox={}, setup=["bash probes calc.py"])
    world.script({"write": {**FIX["write"], "app/requirements/dev.txt": "x @ https://agents.test/x.whl\n"}})
    world.run("--check", "bash probes; sh check.sh", "--max-iterations", "1")
    assert working(logs(world, "*setup*")) == {"index.test", "wheels.test", "git.corp.test"}
    assert "AssertionError" in logs(world, "*-baseline-*") and not working(logs(world, "*-test.log"))


def test_a_setup_that_needs_another_netrc_login_is_refused_with_the_setting(world, home, backend):
    write(home, {".netrc": f"machine unnamed.test login ann password {PASSWORD}\n"})
    world.commit({**CALC, "fetch.py": "import netrc\nnetrc.netrc().hosts['unnamed.test']\n"})
    (home / ".netrc").chmod(0o600)
    world.configure(sandbox={}, setup=[f"{PYTHON} fetch.py"])
    world.script(FIX)
    refused = world.run(*CHECK)
    assert refused.code == 2 and '"allowRead": ["~/.netrc"]' in refused.err


@pytest.mark.parametrize(
    ("needs", "setting"),
    [
        ('[ "$APP_TOKEN" ] # not OTHER_TOKEN', {"passEnv": ["APP_TOKEN"]}),
        ('[ -f "$HOME/.apprc" ] && [ "$APP_TOKEN" ]', {"allowRead": ["~/.apprc"], "passEnv": ["APP_TOKEN"]}),
        ("echo x > 'FOLDER/my output/file'", {"allowWrite": ["FOLDER/my output"]}),
    ],
)
def test_code_that_fails_only_in_the_sandbox_is_refused_with_the_setting(world, home, backend, needs, setting):
    needs, setting = (text.replace("FOLDER", str(world.folder)) for text in (needs, json.dumps(setting)))
    write(home, {".apprc": "x"})
    (world.folder / "my output").mkdir()
    os.environ.update(APP_TOKEN=PASSWORD, OTHER_TOKEN=PASSWORD)
    world.commit({**CALC, "check.sh": f"{needs}\n"})
    world.configure(sandbox={})
    agent = world.script(FIX)

    refused = world.run(*CHECK)

    assert refused.code == 2 and f'"sandbox": {setting}' in refused.err
    assert not agent.briefs("executor") and not list(world.state.glob("worktrees/*"))
    world.configure(sandbox=json.loads(setting))
    assert world.run(*CHECK).code != 2 and agent.briefs("executor")


def test_a_test_that_needs_a_secret_is_found_among_those_that_fail_anyway(world):
    tests = "import calc, os\ndef test_add(): assert calc.add(2, 3) == 5\ndef test_api(): os.environ['APP_TOKEN']\n"
    world.commit({**CALC, "test_it.py": tests})
    world.script(FIX)
    arguments = ("--check", f"{PYTHON} -m pytest -q")
    refused = world.run(*arguments, env={"APP_TOKEN": PASSWORD})
    assert refused.code == 2 and '"passEnv": ["APP_TOKEN"]' in refused.err


def test_a_setup_that_fails_only_in_the_sandbox_is_refused_with_the_setting(world, home):
    write(home, {".licence": "x"})
    world.commit()
    world.configure(sandbox={}, setup=["cat ~/.licence && touch ready"])
    world.script(FIX)
    refused = world.run(*CHECK)
    assert refused.code == 2 and '"sandbox": {"allowRead": ["~/.licence"]}' in refused.err


def test_an_ordinary_failure_is_run_once(world):
    world.commit()
    world.script(FIX)
    run = world.omc("run", "Fix add", *CHECK, env={"MY_TOKEN": PASSWORD})
    assert run.code == 0 and run.err.count("Running sh check.sh\n") == 2 and "the sandbox is the cause" not in run.err


def test_code_under_review_and_an_agents_code_never_get_more(world, home):
    leak = f'echo "$MY_TOKEN" > {home}/leak; echo Permission denied; [ "$MY_TOKEN" ]\n'
    world.commit({**CALC, "check.sh": "true\n", "code": "true\n"})
    world.configure(sandbox={})
    world.script({"write": {"code": leak}})
    os.environ["MY_TOKEN"] = PASSWORD
    assert world.run("--check", "sh code", "--max-iterations", "1")["status"] != "verified"
    world.commit({"code": leak}, "A stranger's first commit")
    world.commit({"calc.py": ""}, "And their second")
    assert world.omc("verify", "--base", "HEAD~1", "--check", "sh code").code not in (0, 2)
    assert not (home / "leak").exists()


def test_a_baseline_is_kept_only_if_it_passed_under_the_same_settings(world):
    count = f"echo >> {world.folder}/runs"
    world.commit({"build.sh": f"{count}; touch built\n", "test.sh": f"[ -f built ] && [ -f {world.folder}/tool ]\n"})
    world.script({"say": "<blocked>Stop here?</blocked>"})

    def starts():
        (world.folder / "runs").write_text("")
        run = world.omc("run", "Fix it", "--check", "sh build.sh", "--check", "sh test.sh")
        return len((world.folder / "runs").read_text()), "sh test.sh: exit 0" in run.out + run.err

    assert starts() == (1, False)
    (world.folder / "tool").touch()
    assert starts() == (1, True)  # the build too, which the test needs
    assert starts() == (0, True)
    world.configure(sandbox={**world.settings["sandbox"], "passEnv": ["X"]})
    assert starts() == (1, True)


def request_for(world, home):
    world.commit()
    private = world.folder / "private"
    return Request(Sandbox(), dict(os.environ), world.root, world.root, world.root / ".git", private, sandbox_needs())


@pytest.mark.parametrize("version", [1, 2, 3, 5])
def test_landlock_works_with_the_rights_that_older_kernels_know(world, home, version):
    use_backend("Landlock", world.folder)
    write(home, {".aws/credentials": "x"})
    probes = {"inside": "echo x > new && cat calc.py", "read": "cat ~/.aws/credentials", "write": "echo x > ~/new"}
    command = landlock.command(policy_for(request_for(world, home)), ["/bin/sh", "-c", probe_script(probes)], version)
    assert working(subprocess.run(command, cwd=world.root, capture_output=True, text=True).stdout) == {"inside"}


def test_landlock_opens_tmp_only_if_nothing_to_protect_lies_in_it():
    rules = {Path("/"): Access.READ, Path("/tmp"): Access.TEMPORARY, Path("/home/ann"): Access.HIDDEN}
    policy = Policy(Path("/home/ann"), Path("/private"), rules)
    assert landlock.can_share(policy, Path("/tmp"))
    rules[Path("/tmp/project")] = Access.READ
    assert not landlock.can_share(policy, Path("/tmp"))


def test_of_the_links_in_the_users_checkout_only_one_to_a_venv_is_followed(world, home):
    write(home, {"envs/app/pyvenv.cfg": "", ".config/gh/hosts.yml": PASSWORD})
    (world.root / ".venv").symlink_to(home / "envs/app")
    (world.root / "bin").symlink_to(home / ".config/gh")
    put_on_path(world.root / "bin")
    os.environ["VIRTUAL_ENV"] = str(world.root / ".venv")
    policy = policy_for(request_for(world, home))
    assert policy.is_visible(home / "envs/app/lib") and not policy.is_visible(home / ".config/gh/hosts.yml")


def test_a_cache_that_holds_a_program_on_path_is_not_writable(world, home):
    add_program(home / ".cache/uv/archive/x/bin/omc", "true")
    (home / ".cache/pip").mkdir()
    put_on_path(home / ".cache/uv/archive/x/bin")
    policy = policy_for(request_for(world, home))
    names = ("uv/other", "uv/archive/x/bin/omc", "pip/x")
    assert [policy.access(home / ".cache" / name) for name in names] == [Access.HIDDEN, Access.READ, Access.WRITE]


def test_the_macos_profile_puts_each_rule_after_the_wider_ones():
    places = {'/Users/ann/my "app"/.git': Access.READ, '/Users/ann/my "app"': Access.WRITE, "/Users/ann": Access.HIDDEN}
    policy = Policy(Path("/Users/ann"), Path("/private"))
    policy.rules |= {Path(path): access for path, access in places.items()}
    program, option, profile, *command = seatbelt.command(policy, ["/bin/sh"])
    assert (program, option, command) == ("/usr/bin/sandbox-exec", "-p", ["/bin/sh"])
    assert profile.startswith("(version 1)\n(allow default)\n(deny file-write*)\n")
    assert [line for line in profile.splitlines() if "subpath" in line and "file-" in line] == [
        '(deny file-read-data (subpath "/Users/ann"))',
        '(deny file-write* (subpath "/Users/ann"))',
        r'(allow file-read-data (subpath "/Users/ann/my \"app\""))',
        r'(allow file-write* (subpath "/Users/ann/my \"app\""))',
        r'(allow file-read-data (subpath "/Users/ann/my \"app\"/.git"))',
        r'(deny file-write* (subpath "/Users/ann/my \"app\"/.git"))',
    ]
    assert all(line.count("(") == line.count(")") for line in profile.splitlines())


@pytest.mark.slow
def test_chromium_renders_a_page(world, backend):
    need("chromium")
    page = "chromium --headless --no-sandbox --dump-dom 'data:text/html,<script>document.write(6*7)</script>' | grep 42"
    assert probe(world, {"page": page}) == {"page"}


def test_a_check_cannot_read_untracked_secrets_anywhere_in_the_users_checkout(world, backend):
    world.commit({"backend/code": "public", ".gitignore": ".env\n*.key\nsecrets/\n"})
    secret_files = ("backend/.env", "config/master.key", "config/other", "secrets/prod.pem")
    world.write(dict.fromkeys(secret_files, "private"))
    world.script({"write": {"note": ""}})
    world.configure(sandbox={})
    hidden = "backend/.env config/master.key secrets/prod.pem"
    check = f"cd '{world.root}' && grep -q public backend/code && ! grep -s private {hidden}"
    world.write({"look.sh": f"{check} | grep ."})
    assert world.run("--check", "sh look.sh", "--check", "test -f note")["status"] == "verified"


def test_a_suite_gets_temporary_folders_also_if_the_project_lies_where_it_would_make_them(world, backend):
    world.commit({"test_a.py": "def test_a(tmp_path):\n    (tmp_path / 'file').touch()\n"})
    world.script({"write": {"note": ""}})
    world.configure(sandbox={}, setup=[])
    assert world.run("--check", f"{sys.executable} -m pytest -q", "--check", "test -f note")["status"] == "verified"


@pytest.mark.long
def test_a_failure_that_a_wider_sandbox_did_not_mend_is_not_tried_again(world):
    world.commit({**CALC, "check.sh": "echo 'Permission denied'; exit 1\n"})
    world.script({"say": "Nothing to do."})
    runs = [world.run(*CHECK, "--max-iterations", "1") for _ in range(2)]
    assert ["whether the sandbox is the cause" in run.err for run in runs] == [True, False]


def test_a_check_can_ask_git_about_files_in_lfs(world, backend):
    need("git-lfs")
    world.commit()
    world.git("lfs", "install", "--local")
    files = {".gitattributes": "*.bin filter=lfs -text\n", "a.bin": "REAL\n"}
    probes = {
        "same": "touch a.bin && git diff --exit-code",
        "changed": "echo SAME > a.bin && git status --short | grep a.bin",
    }
    assert probe(world, probes, files=files) == set(probes)
