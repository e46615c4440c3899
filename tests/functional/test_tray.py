"""`omc menubar` in a real tray, under Xvfb."""

import os
import sys
import time
from pathlib import Path

import psutil
import pytest
from desktop import private_desktop
from gateway_rig import Proxy, providers
from support import CHECK, FIX, FIXED, is_alive, missing, only_on_linux, pid_in, wait_for, write

pytestmark = only_on_linux

DEBIANS_GTK = Path("/usr/lib/python3/dist-packages/gi")
BROWSER = f"""#!{sys.executable}
import os, sys, urllib.request
page = urllib.request.urlopen(sys.argv[1])
open(os.path.expanduser("~/draft"), "w").write("\\n".join([sys.argv[1], page.url, page.read().decode()]))
os.rename(os.path.expanduser("~/draft"), os.path.expanduser("~/page"))
"""


@pytest.fixture
def desktop():
    with private_desktop() as desktop:
        desktop.start("trayer", "--edge", "top", "--align", "left", "--height", "32")
        write(Path.home(), {"browser": BROWSER})
        (Path.home() / "browser").chmod(0o755)
        os.environ["BROWSER"] = str(Path.home() / "browser")
        yield desktop


def icon_says(desktop, words):
    wait_for(
        lambda: time.sleep(0.2) or desktop.ask("xdotool", "search", "--onlyvisible", "--name", f"^omc: {words}$"), 20
    )


def opened_page():
    wait_for((Path.home() / "page").exists, 25)
    return (Path.home() / "page").read_text().split("\n", 2)


def test_the_icon_follows_the_runs_and_says_what_it_lacks(world, desktop):
    world.commit()
    world.script({"say": "<blocked>Which?</blocked>"})
    tray = world.start("menubar", env={"PYSTRAY_BACKEND": "xorg"})
    icon_says(desktop, "nothing is running")
    world.run(*CHECK)
    icon_says(desktop, "1 run needs you")
    assert "no display" in world.omc("menubar", env={"DISPLAY": ""}).err
    tray.terminate()
    assert "has no menu" in world.wait(tray).err


@pytest.mark.slow
def test_a_click_opens_a_dashboard_that_ends_with_the_tray(world, desktop):
    tray = world.start("menubar", env={"PYSTRAY_BACKEND": "xorg"})
    icon_says(desktop, "nothing is running")
    assert "in the tray already" in world.omc("menubar").err
    desktop.ask("xdotool", "mousemove", 12, 12, "click", 1)
    given, reached, page = opened_page()
    assert "<html" in page and reached.split("/")[3] not in given
    (server,) = (each for each in psutil.Process(tray.pid).children() if "web" in each.cmdline())
    tray.kill()
    wait_for(lambda: not is_alive(server.pid))


@pytest.mark.slow
def test_without_a_tray_it_says_so_and_waits_for_one(world):
    with private_desktop() as desktop:
        tray = world.start("menubar", env={"PYSTRAY_BACKEND": "xorg"})
        assert "no tray" in tray.stderr.readline() + tray.stderr.readline()
        desktop.start("trayer")
        icon_says(desktop, "nothing is running")
        tray.terminate()
        world.wait(tray)
    assert "Cannot open the display" in world.omc("menubar").err


@pytest.mark.slow
def test_the_menu_switches_a_model_and_acts_on_runs(world, desktop):
    if not list(DEBIANS_GTK.glob(f"_gi.{sys.implementation.cache_tag}*")):
        missing("python3-gi for this version of Python")
    if not list(Path("/usr/lib").glob("*/girepository-1.0/*AppIndicator3-*.typelib")):
        missing("gir1.2-ayatanaappindicator3-0.1")
    (world.folder / "gi").symlink_to(DEBIANS_GTK)

    def choose(*keys):
        time.sleep(4)  # the menu looks again every two seconds
        desktop.ask("xdotool", "mousemove", 12, 12, "click", 1, "sleep", 1, "key", "--delay", 200, *keys, "Return")

    world.commit()
    world.script(FIX)
    world.run(*CHECK, task="Fix <b>add</b>")
    world.script({"run": f"echo $$ > {world.folder}/pid; exec sleep 300"})
    running = world.start("run", "Hang", *CHECK, "--json")
    pid_in(world.folder / "pid")
    with providers(world):
        proxy = Proxy(world)
        proxy.answerer()
        tray = world.start("menubar", env={"PYTHONPATH": str(world.folder), "PYSTRAY_BACKEND": "appindicator"})
        wait_for(lambda: desktop.ask("xdotool", "search", "--onlyvisible", "--name", "^omc"))
        choose("Up", "Up", "Up", "Right", "Up", "Right", "Down")
        wait_for(lambda: world.omc("proxy", "sessions", "--json").json[0]["route"] == "responses/responses-large", 20)
        assert "responses-large" in proxy.answerer()
    choose("Down", "Right", "Down")
    assert world.wait(running)["status"] == "cancelled"
    choose("Down", "Right")
    assert "Fix &lt;b&gt;add" in opened_page()[2]
    choose("Down", "Right", "Down")
    wait_for(lambda: world.read("calc.py") == FIXED, 20)
    choose("Up")
    assert world.wait(tray).code == 0
