"""`omc tmux-config`, `omc wezterm-config` and `omc completion`, in the programs that they are for."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import CHECK, FIX, need, wait_for, write

# Stands in for WezTerm's module: an action is its name, and a setting that WezTerm lacks is an error.
WEZTERM = """
local known = {scrollback_lines=1, font=1, color_scheme=1, front_end=1, keys=1}
local function named(_, name) return setmetatable({name=name}, {__call=function(action) return action end}) end
package.loaded.wezterm = {
  font = function(name) return name end,
  action = setmetatable({}, {__index=named}),
  config_builder = function()
    return setmetatable({}, {__newindex=function(t, k, v) assert(known[k], k); rawset(t, k, v) end})
  end,
}
local config = dofile(os.getenv('HOME') .. '/.wezterm.lua')
print(config.scrollback_lines)
for _, each in ipairs(config.keys) do print(each.mods .. ' ' .. each.key .. ' ' .. each.action.name) end
"""


@pytest.fixture
def tmux():
    need("tmux")

    def tmux(*words):
        done = subprocess.run(["tmux", "-S", f"{folder}/socket", *words], capture_output=True, text=True)
        return (done.stdout + done.stderr).strip()

    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # a Mac's scratch home has too long a path for a socket
        yield tmux
        tmux("kill-server")


def test_the_users_file_is_replaced_only_by_force_and_no_backup_ever(world):
    file = Path.home() / ".config/tmux/tmux.conf"
    write(Path.home(), {"dotfiles/tmux": b"# caf\xe9", ".config/tmux/tmux.conf.bak": "older"})
    file.symlink_to(Path.home() / "dotfiles/tmux")
    shown = world.omc("tmux-config", "--show").out
    assert world.omc("tmux-config").code == 2 and file.read_bytes() == b"# caf\xe9"
    assert [world.omc("tmux-config", "--force").code for _ in range(2)] == [0, 0]
    kept = {each.name: each.read_bytes() for each in file.parent.iterdir()}
    assert kept == {"tmux.conf": shown.encode(), "tmux.conf.bak": b"older", "tmux.conf.bak1": b"# caf\xe9"}
    assert file.is_symlink() and not (Path.home() / ".tmux.conf").exists()


def test_tmux_takes_the_settings_and_copies_to_the_clipboard(world, tmux):
    write(Path.home(), {"bin/pbcopy": "#!/bin/sh\ncat > ~/clipboard"})
    (Path.home() / "bin/pbcopy").chmod(0o755)
    os.environ["PATH"] += f":{Path.home()}/bin"
    world.omc("tmux-config")
    tmux("new", "-d", "echo heron; sleep 100")
    wait_for(lambda: "heron" in tmux("capture-pane", "-p"))
    values = "#{history_limit} #{mouse} #{escape-time} #{mode-keys} #{extended-keys}"
    assert tmux("display", "-p", values) == "50000 1 0 vi on"
    assert tmux("source-file", Path.home() / ".tmux.conf") == ""
    tmux("copy-mode")
    tmux("send-keys", "g", "v", "e", "y")
    wait_for(lambda: (file := Path.home() / "clipboard").exists() and file.read_text() == "heron")


def test_the_wezterm_settings_run_in_lua(world):
    need("lua5.4")
    world.omc("wezterm-config")
    said = subprocess.run(["lua5.4", "-e", WEZTERM], capture_output=True, text=True, check=True).stdout.splitlines()
    assert {"50000", "CTRL|SHIFT X ActivateCopyMode", "CTRL|SHIFT | SplitHorizontal"} <= set(said)


@pytest.mark.slow
@pytest.mark.parametrize("shell", ["bash --norc", "zsh -f", "fish --no-config"])
def test_tab_completes_commands_options_choices_runs_and_files(world, tmux, shell):
    name = shell.split()[0]
    need(name)
    world.commit()
    world.script(FIX)
    run = world.run(*CHECK, task="Fix add: $(touch pwned) `touch pwned`")
    tmux("new", "-d", "-x", "200", "-c", world.root, shell)
    load = "omc completion fish | source" if name == "fish" else f'eval "$(SHELL=/bin/{name} omc completion)"'
    tmux("send-keys", f"{load}; echo $HOME/ready", "Enter")
    wait_for(lambda: f"{Path.home()}/ready" in tmux("capture-pane", "-p"))
    for typed, completed in {
        "omc config-s": "omc config-stop-callback",
        "oh-my-crew notify te": "oh-my-crew notify test",
        "omc config-stop-callback tel": "omc config-stop-callback telegram",
        "omc run --max-it": "omc run --max-iterations",
        "omc apply ": f"omc apply {run['id']}",
        "omc run --plan che": "omc run --plan check.sh",
    }.items():
        tmux("send-keys", "C-u", typed, "Tab")
        wait_for(lambda: tmux("capture-pane", "-p").endswith(completed), 20)  # noqa: B023
    assert not (world.root / "pwned").exists()
