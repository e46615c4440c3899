"""The scripts in package.json, composer.json and deno.json."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from fnmatch import fnmatchcase

from omc.toolchains.folder import VENDORED_OR_TEST_DATA, Folder, strings, table
from omc.toolchains.recipes.folders import folder_at
from omc.toolchains.recipes.model import Step
from omc.toolchains.recipes.tasks.task import Task, split_options, values_of

MAX_MEMBERS = 100
_FOLDER_OPTIONS = ("--prefix", "-C", "--dir", "--cwd")
_MEMBER_OPTIONS = ("-r", "--recursive", "--filter", "-F", "--workspace", "--workspaces", "-ws")
_MONOREPO_OPTIONS_WITH_A_VALUE = "--filter -F --scope --projects -p --concurrency -t --target --targets"
_OWN_COMMANDS = ("install", "ci", "add", "publish", "pack", "audit", "link", "config", "exec", "version")


def package_manager(words: Sequence[str], folder: Folder) -> list[Task] | None:
    """A call such as `npm test`, `pnpm -r lint` or `node --run build`."""
    manager = words[0]
    takes_workspace = " -w" if manager == "npm" else ""
    with_value = f"--prefix -C --dir --cwd --filter -F --workspace --include --exclude{takes_workspace}"
    options, operands, passed_on = split_options(words[1:], with_value)
    in_members = any(name in options for name in (*_MEMBER_OPTIONS, *takes_workspace.split()))
    if operands[:1] in (["workspace"], ["workspaces"]):
        in_members, operands = True, operands[2:]
    is_explicit = operands[:1] in (["run"], ["run-script"]) or "--run" in options or manager == "nr"
    name, *arguments = (operands[1:] if operands[:1] in (["run"], ["run-script"]) else operands) or [""]
    is_own_command = name in _OWN_COMMANDS or (manager, name) in (("bun", "test"), ("bun", "build"))
    if not is_explicit and (is_own_command or manager == "node" or (manager == "npm" and name not in ("test", "t"))):
        return None
    folder = folder_at(folder, next(iter(values_of(options, *_FOLDER_OPTIONS)), "."))
    name = "test" if name == "t" else name
    if in_members:
        filters = values_of(options, "--filter", "-F", "--workspace", "-w")
        return _in_members(folder, [name], filters) or None
    package = next((above for above in folder.with_parents if above.has("package.json")), folder)
    if manager == "pnpm" and re.fullmatch("/.+/", name):
        return [task for each in _scripts_matching(package, name[1:-1]) for task in _script(package, each, [])] or None
    if tasks := _script(package, name, [*arguments, *passed_on], with_hooks="--ignore-scripts" not in options):
        return tasks
    if is_explicit and "--if-present" in options:
        return []
    if manager in ("pnpm", "yarn", "bun") and name and not is_own_command:  # a program in node_modules/.bin
        return [Task("", (Step(shlex.join(words[words.index(name) :]), "", cwd=folder.path),), language="Node")]
    return None


def several_scripts(words: Sequence[str], folder: Folder) -> list[Task] | None:
    """A call of npm-run-all or concurrently."""
    _, operands, _ = split_options(words[1:], "-n --names -c --prefix-colors --max-parallel")
    scripts = table(folder.json("package.json"), "scripts")
    tasks = []
    for operand in operands:
        if words[0] == "concurrently" and not re.match(r"(npm|pnpm|yarn|bun):", operand):
            tasks.append(Task("", (Step(operand, "", cwd=folder.path),), is_exact=False))
            continue
        glob = re.sub(r"^(npm|pnpm|yarn|bun):| .*|\(!.*", "", operand)
        tasks += [task for name in scripts if fnmatchcase(name, glob) for task in _script(folder, name, [])]
    return tasks or None


def monorepo_tool(words: Sequence[str], folder: Folder) -> list[Task] | None:
    """A call of turbo, lerna or nx."""
    options, operands, _ = split_options(words[1:], _MONOREPO_OPTIONS_WITH_A_VALUE)
    names = [*operands, *",".join(values_of(options, "-t", "--target", "--targets")).split(",")]
    filters = ",".join(values_of(options, "--filter", "-F", "--scope", "--projects", "-p")).split(",")
    return None if operands[:1] == ["publish"] else _in_members(folder, names, filters) or None


def composer(words: Sequence[str], folder: Folder) -> list[Task] | None:
    _, operands, _ = split_options(words[1:], "")
    name = next((operand for operand in operands if operand not in ("run", "run-script")), "")
    lines = strings(table(folder.json("composer.json"), "scripts").get(name))
    script = "\n".join(re.sub(r"^@(php |composer )?", lambda match: match[1] or "composer ", line) for line in lines)
    return [Task(name, (Step(script, folder.join("composer.json"), cwd=folder.path),))] if lines else None


def deno(words: Sequence[str], folder: Folder) -> list[Task] | None:
    name = words[2] if words[1:2] == ["task"] and words[2:] else ""
    task = table(folder.json("deno.json"), "tasks").get(name)
    script = "".join(strings(table(task).get("command", task)))
    return [Task(name, (Step(script, folder.join("deno.json"), cwd=folder.path),))] if script else None


def _script(package: Folder, name: str, arguments: Sequence[str], with_hooks: bool = True) -> list[Task]:
    scripts = table(package.json("package.json"), "scripts")
    if not isinstance(scripts.get(name), str):
        return []
    bodies = [scripts.get(f"pre{name}"), f"{scripts[name]} {shlex.join(arguments)}", scripts.get(f"post{name}")]
    bodies = bodies if with_hooks else bodies[1:2]
    steps = tuple(Step(body, package.join("package.json"), cwd=package.path) for body in strings(bodies))
    return [Task(name, steps, language="Node")]


def _scripts_matching(package: Folder, pattern: str) -> list[str]:
    """pnpm takes a regular expression for several scripts. Only one without groups is tried, which cannot be slow."""
    if not re.fullmatch(r"\^?[\w:-]+(\.[*+])?[\w:-]*\$?", pattern):
        return []
    return [name for name in table(package.json("package.json"), "scripts") if re.search(pattern, name)]


def _in_members(root: Folder, names: Sequence[str], filters: Sequence[str]) -> list[Task]:
    paths = sorted(path for path in root.commit.paths_containing("/package.json") if path.startswith(root.join("")))
    folders = [posixpath.dirname(path) for path in paths if not VENDORED_OR_TEST_DATA.search(path)]
    members = [Folder(root.commit, path) for path in folders[:MAX_MEMBERS] if path != root.path]
    is_exact = not any(re.search(r"\.\.\.|[!\[^]", glob) for glob in filters)  # or else it may mean any member
    named = [member for member in members if is_exact and _is_named(root, member, filters)]
    return [task for member in named or members for name in names for task in _script(member, name, [])]


def _is_named(root: Folder, member: Folder, filters: Sequence[str]) -> bool:
    spellings = (str(member.json("package.json").get("name")), root.relative(member.path))
    return any(fnmatchcase(name, glob.strip("./{}")) for name in spellings for glob in filters)
