"""The key scan reads git's real diffs, whatever the files are called and whatever their lines look like."""

from omc.gate.key_scan import added_keys
from omc.git.repository import Git

TOKEN = "ghp_" + "Zq3xT9bK7mW2vR5nY8" + "cL4hD6fJ1sG0pA3eUi"
NAMES = ["a b/c.txt", "trailing space ", 'quo"te', "tab\there", "new\nline", "größe", "b/x", "back\\slash"]
TEXTS = {
    "no-final-newline": TOKEN,
    "like-a-header": f"++ b/other\n@@ -1 +1 @@\ndiff --git a/x b/x\n{TOKEN}\n",
    "line-ends": f"one\r\ntwo\rthree\x0c\u2028 {TOKEN}\r\n",
}


def test_each_file_that_gains_a_key_is_named(world):
    world.commit({"changed": "-- a/other\nold", "becomes-a-link": "", "loses-a-line": "one\ntwo\n"})
    git = Git(world.root)
    old = git("rev-parse", "HEAD")
    with_a_key = dict.fromkeys([*NAMES, "changed"], f"key = {TOKEN}\n") | TEXTS
    (world.root / "becomes-a-link").unlink()
    (world.root / "becomes-a-link").symlink_to("changed")
    world.commit(with_a_key | {"empty": "", "binary": "\0\1", "loses-a-line": "one\n"})
    assert added_keys(git, old, "HEAD", shared=old).keys() == with_a_key.keys()
