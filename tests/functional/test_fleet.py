"""Teams on other machines, with the real Temporal server."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import zlib
from base64 import b64decode
from unittest import mock

import psutil
import pytest
from agent_programs import AGENTS, agent_of
from fleet_rig import OWN_FILE, Fleet, answers, free_port, serving, temporal_server
from real_claude import bash
from sandbox_rig import logs
from support import ANY_CHANGE, is_alive, need, pid_in, wait_for, write
from team_rig import task

import omc
from omc.fleet import worker_settings
from omc.git.repository import Git
from omc.testing import Say, ScriptedModel

slow = pytest.mark.slow
QUICK_TO_GIVE_UP = ("--heartbeat-timeout", "5s")


@pytest.fixture(scope="module")
def temporal(tmp_path_factory):
    with temporal_server(tmp_path_factory.mktemp("temporal")) as address:
        yield address


@pytest.fixture
def fleet(world, temporal):
    fleet = Fleet(world, temporal)
    yield fleet
    world.stop_what_is_left()
    fleet.stop()


@pytest.fixture
def serverless(world):
    return Fleet(world, f"127.0.0.1:{free_port()}")


def held(world):
    """A turn that writes half of its work, and the rest once the file `go` is there."""
    at = world.folder
    return (
        f"echo $MACHINE >> half.txt; echo $OMC_TASK_ID >> {at}/turns; echo $$ > {at}/pid; echo half way; "
        f"until [ -e {at}/go ]; do sleep 0.05; done; {OWN_FILE}"
    )


def let_go(world):
    (world.folder / "go").touch()


def with_lfs(world, fleet, *options):
    """Gives both sides Git LFS, and returns the machine's clone."""
    need("git-lfs")
    world.commit({".gitattributes": "*.bin filter=lfs -text\n"})
    world.git("push", "-q", "origin", "main")
    clone = fleet.home("one") / "clone"
    for folder in (world.root, clone):
        world.git("lfs", "install", "--local", *options, cwd=folder)
    return clone


@slow
@pytest.mark.parametrize("options", [(), ("--skip-smudge",)])
def test_files_in_lfs_travel_both_ways(world, fleet, options):
    with_lfs(world, fleet, *options)
    world.commit({"unpushed.bin": "Large\n"})
    sample = f"version https://git-lfs.github.com/spec/v1\\noid sha256:{'0' * 64}\\nsize 1\\n"
    fleet.machine("one", f"cat unpushed.bin unpushed.bin > 'made, [1].bin'; printf '{sample}' > sample.txt")
    run = fleet.run("1:w", ["a"], *(("--remote", "../remote.git") if options else ()), check="ls made*")
    assert run["status"] == "verified", run.err
    assert "git-lfs" in world.file_in(run, "made, [1].bin")
    shutil.rmtree(fleet.remote / "lfs")
    assert world.omc("apply").code == 0
    assert world.read("made, [1].bin") == "Large\nLarge\n"


@slow
def test_work_whose_lfs_files_cannot_be_uploaded_does_not_land(world, fleet):
    clone = with_lfs(world, fleet)
    world.git("config", "lfs.url", f"file://{world.folder}/nowhere", cwd=clone)
    fleet.machine("one", "echo Large > made.bin")
    started = fleet.start("1:w", ["a"])
    wait_for(lambda: "git lfs failed" in fleet.machines[0].said, 60)
    started.terminate()
    assert world.wait(started)["branch"] is None


@slow
def test_a_task_that_edits_a_submodule_is_blocked(world, fleet):
    from_files = ("-c", "protocol.file.allow=always", "submodule")
    world.git("clone", "-q", "--bare", ".", "../library.git")
    world.git(*from_files, "add", "-q", str(world.folder / "library.git"), "lib")
    world.commit({}, "Add the library")
    world.git("push", "-q", "origin", "main")
    world.git(*from_files, "update", "--init", cwd=fleet.home("one") / "clone")
    fleet.machine("one", f'{OWN_FILE}; [ "$OMC_TASK_ID" = a ] || echo New > lib/new.txt')
    run = fleet.run("1:w", ["a", "b"])
    assert (run["status"], run.tasks) == ("blocked", {"a": "landed", "b": "blocked"}), run.err
    assert "the submodule lib" in run.out


@pytest.mark.slow
@pytest.mark.smoke
def test_a_machine_does_the_tasks_and_nothing_is_left_behind(world, fleet):
    machine = fleet.machine("one", f"{OWN_FILE}; echo $OMC_RUN_ID > run-$OMC_TASK_ID; echo Mind the cents.")
    world.commit({"unpushed.txt": "x"})
    before = world.users_view()
    run = fleet.run("2:w", ["a", "b", task("c", needs=["a", "b"], check="test -f a.txt -a -f c.txt")])
    assert (run["status"], run.tasks) == ("verified", dict.fromkeys("abc", "landed")), run.err
    assert (world.file_in(run, "c.txt"), world.file_in(run, "run-c")) == ("c one\n", f"{run['id']}\n")
    assert "c: executor (w) is at work on one:" in run.err
    assert "a: Mind the cents." in world.omc("logs").out
    assert (fleet.private_refs(), world.users_view()) == ([], before)
    assert [(each["workers"], each["slots"]) for each in fleet.status()[0]] == [(["w"], 2)]
    machine.process.terminate()
    assert machine.process.wait(30) == 0
    clone = machine.home / "clone"
    assert len(world.git("worktree", "list", cwd=clone).splitlines()) == 1
    assert not world.git("for-each-ref", "refs/omc", cwd=clone)


@slow
def test_a_machine_gets_the_projects_instructions_but_not_the_ignored_ones(world, fleet):
    heard = world.folder / "heard"
    fleet.machine("one", f"cat > {heard}; {OWN_FILE}")
    world.commit({"CLAUDE.md": "Use tabs.", "CLAUDE.local.md": "Mine alone.", ".gitignore": "*.local.md"})
    assert fleet.run("1:w", ["a"])["status"] == "verified"
    assert (heard.read_text().count("Use tabs."), "Mine alone." in heard.read_text()) == (1, False)


def test_what_cannot_work_is_refused_before_anything_starts(world, serverless):
    def refusal(*flags, **options):
        ended = serverless.run("2:w", ["a"], *flags, **options)
        assert ended.code == 2, ended.err
        return ended["error"]

    assert f"Cannot use Temporal at {serverless.address}: Connection refused" in refusal()
    assert "none named upstream" in refusal("--remote", "upstream")
    assert "git push failed" in refusal("--remote", world.folder / "nowhere.git")
    assert "hunter2" not in (said := refusal("--remote", "https://hunter2@example.invalid/a.git")) and "login" in said
    assert "--heartbeat-timeout should be a time" in refusal("--heartbeat-timeout", "soon")
    assert "HOST:PORT" in refusal("--fleet", f"http://{serverless.address}")
    cloning = world.omc("fleet", "worker", "--temporal", serverless.address, "--remote", world.folder / "nowhere.git")
    assert cloning.code == 2 and "Check --remote" in cloning.err
    world.write({"notes.txt": "private"})
    assert "uncommitted files to the remote: notes.txt" in refusal()
    assert "only for a team with --fleet" in world.omc("team", "2", "Fix it", "--remote", "origin").err
    assert "changes code" in world.omc("team", "2:r", "review the auth flow", "--fleet", serverless.address).err
    assert "Start it in a clone" in world.omc("fleet", "worker", cwd="..").err
    assert (world.omc("status", "--json").json, serverless.private_refs()) == ([], [])


def test_without_the_extra_one_line_says_how_to_add_it(world):
    program = "import sys; sys.modules['temporalio'] = None; from omc.cli import main; main()"
    for command in (["fleet", "status"], ["team", "Fix it", "--fleet", "127.0.0.1:1"]):
        ended = subprocess.run(
            [sys.executable, "-c", program, *command], cwd=world.root, capture_output=True, text=True
        )
        assert ended.returncode == 2
        assert ended.stderr.endswith("pip install '.[fleet]'\n") and ended.stderr.count("\n") == 1


def test_a_machines_trust_does_not_cover_a_commit_with_other_hooks(world):
    world.commit({".claude/settings.json": "{}"})
    world.git("switch", "-qc", "theirs")
    world.commit({"a.txt": "a"})
    world.commit({".claude/settings.json": '{"hooks": {}}'})
    world.git("switch", "-q", "main")
    assert [worker_settings.is_as_trusted(Git(world.root), commit) for commit in ("theirs^", "theirs")] == [True, False]


@slow
def test_a_conflict_goes_back_with_the_earlier_commit_and_lands(world, fleet):
    met = (
        f"touch {world.folder}/met-$OMC_TASK_ID; until [ $(ls {world.folder}/met-* | wc -l) = 2 ]; do sleep 0.05; done"
    )
    own = "git show $(grep -o 'in the commit [0-9a-f]*' brief | cut -c15-):same.txt > mine.txt; rm brief"
    first = f"rm brief; {met}; echo $OMC_TASK_ID > same.txt"
    does = f"cat > brief; if [ -e same.txt ]; then echo both > same.txt; {own}; else {first}; fi"
    for name in ("one", "two"):
        fleet.machine(name, does, "--slots", 1)
    run = fleet.run("2:w", "ab")
    assert (run["status"], world.file_in(run, "same.txt")) == ("verified", "both\n"), run.err
    assert world.file_in(run, "mine.txt").strip() == fleet.landed(run)[1]


@slow
def test_a_run_says_that_nobody_serves_it_and_goes_on_when_somebody_does(world, fleet):
    other = world.folder / "other.git"
    world.git("clone", "-q", "--bare", ".", other)
    stranger = fleet.machine("stranger", OWN_FILE, "--remote", other)
    run_id = world.omc(*fleet.team("1:w", "a", "--detach"))["id"]
    wait_for(lambda: "No machine offers w for" in world.omc("logs").out)
    assert fleet.status()[1]["a"]["machine"] is None
    assert "waiting" in world.omc("fleet", "status", "--temporal", fleet.address).out
    fleet.machine("one", OWN_FILE, "--remote", fleet.remote, cwd="")
    wait_for(lambda: world.omc("show", run_id, "--json")["status"] != "running")
    assert world.file_in(world.omc("show", "--json"), "a.txt") == "a one\n"
    assert "taken" not in stranger.said


@slow
def test_a_killed_coordinator_resumes_without_doing_a_task_again(world, fleet):
    machine = fleet.machine(
        "one",
        f"[ $OMC_TASK_ID = c ] && until [ -e ../../go ]; do sleep 0.05; done; {held(world)}".replace(
            "half.txt", "/dev/null"
        ),
    )
    coordinator = fleet.start("2:w", ["a", "c", task("b", needs=["a"])])
    wait_for(lambda: machine.said.count("taken") == 2)
    coordinator.kill()
    coordinator.wait()
    let_go(world)
    machine.await_saying("a: done")
    assert world.omc("team", "status", "--json")["status"] == "interrupted"
    resumed = world.start("resume", "--json")
    machine.await_saying("b: done")
    (machine.state / "go").touch()
    run = world.wait(resumed)
    assert (run["status"], sorted(fleet.landed(run))) == ("verified", list("abc")), run.err
    assert sorted((world.folder / "turns").read_text().split()) == list("abc")
    assert fleet.private_refs() == []


@slow
@pytest.mark.parametrize("owner", ["alive", "killed"])
@pytest.mark.parametrize("command", [("team", "shutdown"), ("clean",)])
def test_stopping_a_run_stops_its_agents_and_keeps_their_files(world, fleet, owner, command):
    if (owner, command) == ("alive", ("clean",)):
        command = ("cancel",)
    fleet.machine("one", held(world), "--slots", 1)
    coordinator = fleet.start("2:w", [task(name, files=[name]) for name in "ab"])
    agent = pid_in(world.folder / "pid")
    wait_for(lambda: len(fleet.status()[1]) == 2 and "half way" in world.omc("logs").out)
    first = (world.folder / "turns").read_text().strip()
    assert fleet.status()[1][first]["activity"] == "half way"
    if owner == "killed":
        coordinator.kill()
        coordinator.wait()
    assert world.omc(*command, world.omc("show", "--json")["id"]).code == 0
    assert (is_alive(agent), fleet.private_refs(), fleet.status()[1]) == (False, [], {})
    fleet.stop()
    fleet.machine("two", f"{OWN_FILE}; cat half.txt >> $OMC_TASK_ID.txt; true")
    run = world.omc("resume", "--json")
    assert (run["status"], world.file_in(run, f"{first}.txt")) == ("verified", f"{first} two\none\n"), run.err


@slow
def test_forgetting_a_run_saves_the_files_of_a_task_that_was_at_work(world, fleet):
    fleet.machine("one", held(world))
    coordinator = fleet.start("1:w", "a")
    pid_in(world.folder / "pid")
    coordinator.kill()
    coordinator.wait()
    assert world.omc("clean", "--all", "--forget", "--json").json[0]["removed"]
    (saved,) = world.git("for-each-ref", "--format=%(refname)", "refs/omc").split()
    assert (world.git("show", f"{saved}:half.txt"), fleet.private_refs()) == ("one", [])


@slow
def test_a_task_that_no_machine_can_do_fails_with_the_cause(world, fleet):
    machine = fleet.machine("one", OWN_FILE, agents={"executor": {"permissions": "read-only"}})
    coordinator = fleet.start("1:w", "a", "--model=--yolo")
    machine.await_saying("'--yolo' is not a name that this machine takes")
    coordinator.terminate()
    world.wait(coordinator)
    run = fleet.run("1:w", "a", "--permissions", "full")
    assert (run["status"], run["changed_files"], fleet.private_refs()) == ("failed", [], [])
    assert "the executor may not write on this machine (one:" in run["reason"]


@slow
def test_a_task_can_be_told_something(world, fleet):
    fleet.machine(
        "one", f"if grep -q 'The user says: (for a) Use tabs'; then cp half.txt tabs.txt; else {held(world)}; fi"
    )
    coordinator = fleet.start("1:w", "a")
    pid_in(world.folder / "pid")
    assert world.omc("team", "tell", "a", "Use tabs").code == 0
    run = world.wait(coordinator)
    assert (run["status"], world.file_in(run, "tabs.txt")) == ("verified", "one\n"), run.err


@slow
def test_ctrl_c_lets_a_machine_finish_and_sigterm_hands_its_task_back(world, fleet):
    one = fleet.machine("one", held(world))
    coordinator = fleet.start("1:w", ["a", task("b", needs=["a"])])
    agent = pid_in(world.folder / "pid")
    two = fleet.machine("two", held(world))
    one.process.terminate()
    assert (one.process.wait(30), is_alive(agent)) == (0, False)
    two.await_saying("a: taken")
    two.process.send_signal(signal.SIGINT)
    two.await_saying("Finishing")
    fleet.machine("three")
    let_go(world)
    assert two.process.wait(30) == 0
    run = world.wait(coordinator)
    assert [world.file_in(run, f"{name}.txt") for name in ("half", "a", "b")] == ["one\ntwo\n", "a two\n", "b three\n"]
    assert "lost" not in run.err


@slow
def test_the_work_of_a_machine_that_was_given_up_never_lands(world, fleet):
    zombie = fleet.machine("zombie", held(world), "--slots", 1)
    coordinator = fleet.start("1:w", "a", *QUICK_TO_GIVE_UP)
    agent = pid_in(world.folder / "pid")
    zombie.process.send_signal(signal.SIGSTOP)
    try:
        let_go(world)
        wait_for(lambda: not is_alive(agent))
        fleet.machine("two")
        run = world.wait(coordinator)
    finally:
        zombie.process.send_signal(signal.SIGCONT)
    zombie.await_saying("a: it was withdrawn")
    assert (fleet.landed(run), world.file_in(run, "a.txt"), fleet.private_refs()) == (["a"], "a two\n", [])
    assert "its machine was silent for 5 s" in run.err


@slow
def test_git_refuses_work_whose_ref_is_gone_before_its_machine_hears_of_it(world, fleet):
    machine = fleet.machine("one", held(world))
    coordinator = fleet.start("1:w", "a")
    pid_in(world.folder / "pid")
    coordinator.kill()
    world.git("update-ref", "-d", *fleet.private_refs(), cwd=fleet.remote)
    let_go(world)
    machine.await_saying("a: it was withdrawn")
    assert fleet.private_refs() == []


@slow
def test_a_killed_machines_agent_is_ended_at_its_next_start(world, fleet):
    one = fleet.machine("one", held(world))
    coordinator = fleet.start("1:w", "a", *QUICK_TO_GIVE_UP)
    agent = pid_in(world.folder / "pid")
    one.process.kill()
    clone = fleet.home("one") / "clone"
    [worktree] = (clone / ".git/worktrees").iterdir()
    left_by_git = clone / f".git/refs/omc/{worktree.name.removesuffix('-work')}/latest.lock"
    left_by_git.parent.mkdir(parents=True, exist_ok=True)
    left_by_git.touch()
    fleet.machine("one")
    assert not is_alive(agent)
    run = world.wait(coordinator)
    assert (run["status"], world.files_in(run)) == ("verified", ["README", "a.txt"]), run.err
    assert not left_by_git.exists()


@slow
def test_a_machine_that_cannot_push_does_not_start(world, fleet):
    world.git("config", "remote.origin.pushurl", world.folder / "gone.git", cwd=fleet.home("one") / "clone")
    machine = fleet.machine("one", ready=False)
    assert machine.process.wait(60) == 2
    assert "git push failed" in machine.said


@slow
def test_a_run_outlasts_a_restart_of_temporal(world, tmp_path):
    port, flags = free_port(), ("--db-filename", str(tmp_path / "temporal.db"))
    fleet = Fleet(world, f"127.0.0.1:{port}")
    try:
        with temporal_server(tmp_path, *flags, port=port):
            fleet.machine("one", held(world))
            coordinator = fleet.start("1:w", "a")
            pid_in(world.folder / "pid")
        wait_for(lambda: "cannot be reached" in world.omc("logs").out)
        fleet.machines[0].await_saying("Temporal cannot be reached")
        with temporal_server(tmp_path, *flags, port=port):
            let_go(world)
            run = world.wait(coordinator)
            fleet.stop()
    finally:
        fleet.stop()
    assert (run["status"], (world.folder / "turns").read_text()) == ("verified", "a\n"), run.err


@slow
@pytest.mark.parametrize("ends_meanwhile", [False, True])
def test_an_outage_that_outlasts_the_heartbeat_timeout_loses_no_files(world, tmp_path, ends_meanwhile):
    port, flags = free_port(), ("--db-filename", str(tmp_path / "temporal.db"))
    fleet = Fleet(world, f"127.0.0.1:{port}")
    try:
        with temporal_server(tmp_path, *flags, port=port):
            machine = fleet.machine("one", held(world))
            coordinator = fleet.start("1:w", "a", *QUICK_TO_GIVE_UP)
            pid_in(world.folder / "pid")
        if ends_meanwhile:
            let_go(world)
        time.sleep(6)
        with temporal_server(tmp_path, *flags, port=port):
            until = time.monotonic() + 30
            while machine.said.count("a: taken") < 2 and coordinator.poll() is None and time.monotonic() < until:
                time.sleep(0.1)
            let_go(world)
            run = world.wait(coordinator)
            fleet.stop()
    finally:
        fleet.stop()
    # A report or a heartbeat may reach the new server before it has given the try up. The first try then counts.
    tries = machine.said.count("a: taken")
    assert (run["status"], world.file_in(run, "half.txt")) == ("verified", "one\n" * tries), run.err
    assert ("Its files are kept." in run.err) == (tries == 2) and fleet.private_refs() == []


@slow
def test_a_run_whose_server_is_gone_can_be_cleaned_and_keeps_what_was_pushed(world, tmp_path):
    port = free_port()
    fleet = Fleet(world, f"127.0.0.1:{port}")
    try:
        with temporal_server(tmp_path, port=port):
            machine = fleet.machine("one", held(world))
            coordinator = fleet.start("1:w", "a")
            pid_in(world.folder / "pid")
            coordinator.kill()
            let_go(world)
            machine.await_saying("a: done")
            fleet.stop()
        assert "could not be told to stop" in world.omc("cancel").err
        assert fleet.private_refs() == []
        assert world.omc("clean", world.omc("show", "--json")["id"], "--json").json[0]["removed"]
        with temporal_server(tmp_path, port=port):
            fleet.machine("two")
            run = world.omc("resume", "--json")
            fleet.stop()
    finally:
        fleet.stop()
    assert (run["status"], world.file_in(run, "a.txt")) == ("verified", "a one\na two\n"), run.err


@slow
def test_the_machines_own_settings_rule(world, fleet):
    world.configure(setup=["touch set-up-by-coordinator"], permissions="full")
    does = "echo $OMC_LEVEL $OMC_MODEL $(ls set-up-*) > $OMC_TASK_ID.txt"
    fleet.machine("one", does, setup=["touch set-up-by-machine"], models={"sonnet": "local/m1"})
    run = fleet.run("1:w", "a")
    assert world.file_in(run, "a.txt") == "workspace local/m1 set-up-by-machine\n", run.err
    fleet.stop()
    world.commit({".omc/config.jsonc": '{"setup": ["touch set-up-by-project"]}'})
    fleet.machine("two", does, "--permissions", "full")
    result = omc.run(
        plan=world.folder / "plan.json",
        team="1:w",
        fleet=fleet.address,
        checks=[ANY_CHANGE],
        permissions="workspace",
        model="m2",
        cwd=world.root,
    )
    assert world.git("show", f"{result.branch}:a.txt") == "workspace m2 set-up-by-project"


@slow
def test_no_secret_enters_temporals_history(world, fleet):
    secrets = {name: f"planted-{name}-0123456789" for name in ("url", "machine", "coordinator", "temporal")}
    url = fleet.url = f"https://{secrets['url']}@git.example.invalid/team/project.git"
    aliases = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": f"url.{fleet.remote}.insteadOf", "GIT_CONFIG_VALUE_0": url}
    os.environ.update(aliases)
    world.git("remote", "set-url", "origin", url)
    does = f'git config remote.origin.url; echo "$MY_API_KEY" "temporal:$TEMPORAL_API_KEY:"; {OWN_FILE}'
    fleet.machine(
        "one", does, "--no-tls", env={"MY_API_KEY": secrets["machine"], "TEMPORAL_API_KEY": secrets["temporal"]}
    )
    os.environ["OTHER_TOKEN"] = secrets["coordinator"]
    run = fleet.run(
        "1:w",
        [task("a", description=f"Use {secrets['coordinator']}")],
        check=f"{ANY_CHANGE} && true {secrets['coordinator']}",
    )
    assert run["status"] == "verified", run.err

    def cli(*words):
        return subprocess.check_output(
            ["temporal", "workflow", *words, "--address", fleet.address, "-o", "json"], text=True
        )

    def payloads(value):
        if isinstance(value, dict) and b64decode(value.get("metadata", {}).get("encoding", "")) == b"binary/plain":
            yield zlib.decompress(b64decode(value["data"])).decode()
        for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            yield from payloads(inner)

    (name,) = wait_for(
        lambda: [n for each in json.loads(cli("list")) if run["id"] in (n := each["execution"]["workflowId"])]
    )
    history = cli("show", "--workflow-id", name, "--no-json-shorthand-payloads")
    history += "".join(payloads(json.loads(history)))
    assert "omc/git.example.invalid/team/project/w" in history and "https://[redacted]@git" in history
    assert "temporal::" in history
    assert "planted" not in history


@slow
def test_long_briefs_answers_and_logs_fit_or_are_refused(world, fleet):
    fleet.machine("one", f"wc -c > size.txt; head -c 3000000 /dev/urandom | base64; echo The end.; {OWN_FILE}")
    run = fleet.run("1:w", [task("a", description=os.urandom(450_000).hex())])
    assert run["status"] == "verified" and int(world.file_in(run, "size.txt")) > 900_000, run.err
    assert "The end." in world.omc("logs", "--only", "seat").out
    write(world.state.parents[2], {".config/oh-my-crew/agents/executor.md": os.urandom(499_000).hex()})
    world.configure(agents={"executor": {"promptAppend": os.urandom(490_000).hex()}})
    goal = world.folder / "goal.txt"
    goal.write_text(os.urandom(499_000).hex())
    run = fleet.run("1:w", [task("a", description=os.urandom(490_000).hex())], "--file", goal)
    assert run["status"] == "blocked" and "over the 2 MB" in run["reason"], run["reason"]


@slow
def test_tls_with_a_client_certificate(world, fleet):
    need("openssl", "socat")
    at, port = world.folder, free_port()
    new = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "1"]
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    for name, more in {
        "ca": [],
        "server": [*signed, "-addext", "subjectAltName=DNS:fleet.test"],
        "client": signed,
    }.items():
        files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run([*new, *files, *more], cwd=at, check=True, capture_output=True)
    (at / "tls.py").write_text(TERMINATOR)
    with serving([sys.executable, "tls.py", str(port), fleet.address.partition(":")[2]], at / "tls.log", cwd=at):
        wait_for(lambda: answers("127.0.0.1", port))
        fleet.address = f"127.0.0.1:{port}"
        trusting = ("--tls-ca", "../ca.pem", "--tls-server-name", "fleet.test")
        for lacking in ((), ("--tls",), trusting):
            refused = world.omc("fleet", "status", "--temporal", fleet.address, *lacking)
            assert (refused.code, refused.err.count("\n")) == (2, 1), refused.err
        profile = f'[profile.default.tls]\nserver_name = "fleet.test"\nserver_ca_cert_path = "{at}/ca.pem"\n'
        write(fleet.home("one"), {".config/temporalio/temporal.toml": profile})
        own = {
            f"TEMPORAL_TLS_CLIENT_{part}_PATH": f"{at}/client.{end}" for part, end in (("CERT", "pem"), ("KEY", "key"))
        }
        fleet.machine("one", env=own)
        (at / "key.txt").write_text("planted-api-key-0123456789\n")
        flags = (*trusting, "--tls-cert", "../client.pem", "--tls-key", "../client.key", "--api-key-file", "../key.txt")
        run = fleet.run("1:w", "a", *flags)
        fleet.stop()
    assert run["status"] == "verified", run.err
    assert not [file for file in world.state.rglob("*") if file.is_file() and b"planted" in file.read_bytes()]


@slow
@pytest.mark.agent
def test_real_agents_send_back_their_cost_and_usage_and_go_on_in_their_conversation(world, fleet):
    requests = []

    def script(request):
        requests.append(request)
        agent, turn = agent_of(request), sum(agent_of(each) is agent_of(request) for each in requests)
        name = re.search(r"Your task: (\w)", request.text)[1]
        return {1: agent.write(f"{name}.txt", f"{agent.name}\n"), 3: agent.write(f"{name}.ok", "ok\n")}.get(
            turn, Say("Done.")
        )

    with ScriptedModel(script) as model:
        for name in ("claude", "codex"):
            with mock.patch.dict(os.environ):  # the coordinator has neither program nor login
                AGENTS[name].set_up(fleet.home(name), model.url)
                fleet.machine(name, worker=name)
        run = fleet.run("1:claude,1:codex", [task(name, check=f"test -f {name}.ok") for name in "ab"])
    assert (run["status"], world.file_in(run, "a.txt"), world.file_in(run, "b.txt")) == (
        "verified",
        "claude\n",
        "codex\n",
    ), run.err
    assert len(requests) == 8
    assert all("Done." in each.text for each in requests[-2:])
    (usage,) = world.omc("usage", "--json")["by_run"]
    assert (usage["run"], usage["requests"] >= 6, usage["cost_usd"] > 0) == (run["id"], True, True)


@slow
@pytest.mark.agent
def test_the_cost_limit_covers_the_fleet_and_a_stopped_try_is_paid_once(world, fleet, claude):
    one_request = 0.003
    fleet.machine("one", worker="claude")
    claude.moves["executor"] = [bash("true")] * 500
    run = fleet.run("2:claude", "ab", "--reviewer", "claude", "--max-cost", 0.02)
    assert run["status"] == "paused" and 0.02 <= run["cost_usd"] <= 0.02 + 2 * one_request, run.err
    assert "no price for the worker w" in fleet.run("1:w", "a", "--reviewer", "claude", "--max-cost", 1).err

    claude.moves["executor"] = [bash("touch started; sleep 100")]
    resumed = world.start("resume", run["id"], "--max-cost", 5, "--json")
    wait_for(lambda: list(fleet.machines[0].state.glob("worktrees/*/started")))
    resumed.terminate()
    assert world.wait(resumed)["status"] == "cancelled"
    run = world.omc("resume", run["id"], "--json")
    assert run["status"] == "verified", run.err
    assert run["cost_usd"] == pytest.approx(world.omc("usage", "--json")["by_run"][0]["cost_usd"], abs=0.0001)


@slow
@pytest.mark.agent
def test_what_a_killed_machine_had_spent_is_counted(world, fleet, claude):
    one = fleet.machine("one", worker="claude")
    claude.moves["executor"] = [bash("true"), bash("touch started; sleep 100")]
    coordinator = fleet.start("1:claude", "a", "--reviewer", "claude", "--heartbeat-timeout", "10s")
    wait_for(lambda: "touch started" in logs(world, "*executor*"), 120)  # which a heartbeat has brought
    time.sleep(5)  # and a few more, since the agent writes its transcript later
    programs, reported = psutil.Process(one.process.pid).children(recursive=True), len(claude.requests["executor"])
    one.process.kill()
    wait_for(lambda: not any(is_alive(program.pid) for program in programs))
    too_late = len(claude.requests["executor"]) - reported  # its agent may outlive its command by a moment
    fleet.machine("one", worker="claude")
    run = world.wait(coordinator)
    (usage,) = world.omc("usage", "--json")["by_run"]
    served = sum(len(claude.requests[role]) for role in ("executor", "code-reviewer"))
    assert (reported, usage["requests"]) == (2, served - too_late), run.err
    assert run["cost_usd"] == pytest.approx(usage["cost_usd"], abs=0.0001)


@slow
@pytest.mark.agent
def test_a_coordinators_check_gives_an_agent_no_command_that_its_machine_does_not_know(world, fleet, claude):
    fleet.machine("one", worker="claude", sandbox={"enabled": False}, checks=["sh known.sh"])
    world.commit({f"{name}.sh": f"echo ran > $PWD/{name}.$OMC_ROLE" for name in ("known", "other")})
    claude.moves["executor"] = [bash("sh known.sh"), bash("sh other.sh")]
    run = fleet.run("1:claude", "a", "--check", "sh known.sh", "--permissions", "full", check="sh other.sh")
    assert (run["changed_files"], run["denials"]) == (["known.executor"], ["Bash sh other.sh"]), run.err


TERMINATOR = """
import asyncio, ssl, sys

async def pipe(reader, writer):
    try:
        while data := await reader.read(65536):
            writer.write(data)
    finally:
        writer.close()

async def relay(reader, writer):
    inner_reader, inner_writer = await asyncio.open_connection("127.0.0.1", sys.argv[2])
    await asyncio.gather(pipe(reader, inner_writer), pipe(inner_reader, writer), return_exceptions=True)

async def main():
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile="ca.pem")
    context.load_cert_chain("server.pem", "server.key")
    context.set_alpn_protocols(["h2"])
    context.verify_mode = ssl.CERT_REQUIRED
    await (await asyncio.start_server(relay, "127.0.0.1", sys.argv[1], ssl=context)).serve_forever()

asyncio.run(main())
"""


@slow
def test_an_author_on_another_machine_reads_the_task_as_typed(world, fleet):
    typed = "Use postgres://app:" + "pw-in-task@localhost/dev"
    machine = fleet.machine("one", fleet.script())
    run = fleet.run("1:w", [task("a", description=typed)])
    assert run["status"] == "verified", run.err
    assert typed in fleet.agent.briefs("a")[0]
    files = [file for folder in (machine.state, world.state) for file in folder.rglob("*") if file.is_file()]
    assert [file for file in files if b"pw-in-task" in file.read_bytes()] == []
