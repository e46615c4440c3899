"""A fleet of three hosts, each in a network namespace, with Temporal and the git remote on a fourth."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack, suppress

import psutil
import pytest
from fleet_rig import OWN_FILE, Fleet, serving, temporal_server
from support import wait_for

pytestmark = pytest.mark.slow

HOSTS = ("steady", "killed", "cut")
HUB = "10.77.0.1"


def ip(*words):
    return subprocess.run(["ip", *words], check=True, capture_output=True, text=True).stdout


def space(name):
    return f"omc-test-{os.getpid()}-{name}"


def inside(name):
    return ["ip", "netns", "exec", space(name)]


@pytest.fixture
def network():
    """Every link is between two of the test's own namespaces, so this machine's network is not touched."""
    if os.geteuid() != 0 or not shutil.which("ip"):
        pytest.skip("network namespaces need root and iproute2")
    with ExitStack() as undo:
        for name in ("hub", *HOSTS):
            ip("netns", "add", space(name))
            undo.callback(ip, "netns", "delete", space(name))
            ip("-n", space(name), "link", "set", "lo", "up")
        ip("-n", space("hub"), "address", "add", f"{HUB}/32", "dev", "lo")
        for number, name in enumerate(HOSTS, 1):
            ip("-n", space("hub"), "link", "add", name, "type", "veth", "peer", "name", "hub", "netns", space(name))
            for end, link, last in (("hub", name, 1), (name, "hub", 2)):
                ip("-n", space(end), "address", "add", f"10.77.{number}.{last}/24", "dev", link)
                ip("-n", space(end), "link", "set", link, "up")
            ip("-n", space(name), "route", "add", HUB, "via", f"10.77.{number}.1")
        yield


def test_sixty_tasks_land_once_each_while_one_host_is_killed_and_one_is_cut_off(world, network):
    at, tasks = world.folder, [f"t{number}" for number in range(60)]
    fleet = Fleet(world, f"{HUB}:7233")
    fleet.url = f"git://{HUB}/remote.git"
    world.git("remote", "set-url", "origin", fleet.url)
    daemon = ["git", "daemon", f"--listen={HUB}", f"--base-path={at}", "--export-all", "--enable=receive-pack"]
    hold = f"while [ -e {at}/hold-$MACHINE ]; do touch {at}/held-$MACHINE-$OMC_TASK_ID; sleep 0.1; done"
    does = f"echo $OMC_TASK_ID >> {at}/turns; sleep 0.5; {hold}; {OWN_FILE}"

    def caught_at_work(host):
        (at / f"hold-{host}").touch()
        wait_for(lambda: len(list(at.glob(f"held-{host}-*"))) == 2)
        return [file.name.rpartition("-")[2] for file in at.glob(f"held-{host}-*")]

    with ExitStack() as running:
        running.enter_context(temporal_server(at, host="0.0.0.0", port=7233, inside=inside("hub")))
        running.enter_context(serving([*inside("hub"), *daemon], at / "daemon.log"))
        running.callback(fleet.stop)
        machines = {name: fleet.machine(name, does, inside=inside(name)) for name in HOSTS}
        arguments = map(str, fleet.team("6:w", tasks, "--heartbeat-timeout", "8s"))
        argv = [*inside("hub"), "sh", "-c", 'exec "$@" > ../run.json', "sh", sys.executable, "-m", "omc", *arguments]
        coordinator = running.enter_context(serving(argv, at / "run.log", cwd=world.root))
        wait_for(lambda: (at / "run.log").read_text().count(" landed") >= 6, 120)

        interrupted = caught_at_work("killed")
        victim = psutil.Process(machines["killed"].process.pid)
        for process in [victim, *victim.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()

        interrupted += (stranded := caught_at_work("cut"))
        ip("-n", space("hub"), "link", "set", "cut", "down")
        (at / "hold-cut").unlink()  # so that it finishes work which it can deliver only too late
        wait_for(lambda: all(f"{name}: A try was lost" in (at / "run.log").read_text() for name in stranded), 120)
        (at / "hold-steady").touch()  # so that tasks are left for its return
        taken = machines["cut"].said.count("taken")
        ip("-n", space("hub"), "link", "set", "cut", "up")
        wait_for(lambda: machines["cut"].said.count("taken") > taken, 180)
        (at / "hold-steady").unlink()
        coordinator.wait(300)

    run = json.loads((at / "run.json").read_text())
    assert run["status"] == "verified", (at / "run.log").read_text()
    assert Counter(fleet.landed(run)) == Counter(tasks)
    authors = {name: world.file_in(run, f"{name}.txt").split()[1:] for name in tasks}
    assert all(len(written) == 1 for written in authors.values())
    assert {written[0] for written in authors.values()} == set(HOSTS)
    turns = Counter((at / "turns").read_text().split())
    assert {name for name in tasks if turns[name] > 1} == set(interrupted)
    assert all(re.search(f"{name}: (git push failed|it was withdrawn)", machines["cut"].said) for name in stranded)
    assert fleet.private_refs() == []
