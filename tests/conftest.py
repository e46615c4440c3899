import os
import signal
from multiprocessing import forkserver
from unittest import mock

import pytest
from fake_host import Host
from forge_rig import GitHub
from real_claude import Play, install_claude
from support import LIB, World, scratch_environment

from omc.testing import ScriptedModel


@pytest.fixture(scope="session", autouse=True)
def warm_start(tmp_path_factory):
    # A suite that was started in the background ignores Ctrl-C, and so would each omc that a test sends it to.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    env = scratch_environment(tmp_path_factory.mktemp("home")) | {"PYTHONPATH": str(LIB)}
    with mock.patch.dict(os.environ, env, clear=True):
        forkserver.ensure_running()


@pytest.fixture(autouse=True)
def home(tmp_path_factory):
    """No test, and nothing that a test starts, sees the real home folder or any credential."""
    folder = tmp_path_factory.mktemp("home")
    with mock.patch.dict(os.environ, scratch_environment(folder), clear=True):
        yield folder


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path)
    yield world
    world.stop_what_is_left()


@pytest.fixture
def host(world):
    """omc set up for a scratch user, with this process standing in for Claude Code."""
    return Host(world)


@pytest.fixture
def claude(home):
    install_claude(home)
    play = Play()
    with ScriptedModel(play) as model:
        os.environ.update(ANTHROPIC_BASE_URL=model.url, ANTHROPIC_API_KEY="dummy")
        yield play


@pytest.fixture
def forge(request, world):
    """A stand-in for GitHub, or for the forge that the test is parametrized with."""
    stand_in = getattr(request, "param", GitHub)(world)
    yield stand_in
    world.stop_what_is_left()
    stand_in.close()
