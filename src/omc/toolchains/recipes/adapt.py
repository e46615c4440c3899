"""Rewrites a command of CI for this machine: its own Python, the checkout's environment, and all of the tests."""

import re
import shlex
import shutil
from collections.abc import Sequence

from omc.toolchains.folder import Folder, strings, table
from omc.toolchains.recipes.folders import folder_at, is_in_commit
from omc.toolchains.recipes.model import UNKNOWN
from omc.toolchains.recipes.programs import unwrapped
from omc.toolchains.recipes.statements import leading_assignments, raw_words
from omc.toolchains.recipes.tasks.task import split_words

_REPLACEMENTS = {
    r"^(\./)?[\w.-]*env/bin/(?!activate)": "",
    rf"^python(3\.\d+|{UNKNOWN})(?= )": "python",
    r"^(python3? -I?m +pip|pip3[\d.]*)(?= )": "pip",
    r"""(\bpycodestyle .*--exclude[ =]["']?)""": r"\1.venv,",
    r"^cs2pr\b.*": "cat",  # which only turns a linter's report into GitHub's annotations
    r"^mkdir (?!-p)": "mkdir -p ",  # a check may run twice in one checkout
    r"(python3?( -\w+)* -I?m +)?\bcoverage run( -[-\w=.,/]+)* -m(?= )": "python -m",  # no check reads its data
    r"(python3?( -\w+)* -I?m +)?\bcoverage run( -[-\w=.,/]+)*(?= [\w./-]+\.py( |$))": "python",
}
# Patterns for a command, and for the options to take out of it.
_NEEDLESS_OPTIONS = {
    r"uvx?|pipx": r"(--python(-preference|-platform)?|-p|--resolution)[ =](\$\(.*?\)|\S+)"
    r"|--(system|isolated|exact|(no-)?managed-python)",
    r"(python -m )?pip": r"--(user|break-system-packages|no-index|force-reinstall)",
    r"uv (run|sync)": r"--upgrade",
    r".*py\.?test": r"--junit-?xml[ =]\S+",  # it would take the place of the report that omc asks for
    # A test that fails and is excused would hide all that come after it.
    r".*(py\.?test|mocha|jest|vitest|phpunit|rspec)": r"-x|--(exitfirst|stop-on-(failure|defect)|fail-fast)"
    r"|--(bail|maxfail)([ =]\d+)?",
    r".*psalm": r"--shepherd\S*",  # which uploads the result
    r"go test": r"-(bench|benchtime)[ =]\S+|-benchmem",
    r"cargo": r"\+(stable|beta|\d\S*)",
    r".*": r"--(shard|splits|partition|shard-id|num-shards)[ =]\S+",
    r".* --splits": r"--group[ =]\S+",
    r".*(pre-commit|prek) run": r"--(from-ref|to-ref|source|origin|files)[ =]\S+",
}
_INSTALLED_FOLDERS = "-name .venv -o -name node_modules -o -name '.omc-*' -o -path './build/omc-*'"
_MANAGERS = ("uv", "poetry", "pdm", "pipenv")
_NEEDLESS_PACKAGES = re.compile(r"pip|wheel|virtualenv|pipx|twine|coveralls|codecov|tox-gh(-actions)?")
_PIP_OPTIONS_WITH_A_VALUE = re.compile(
    r"-\w*[rcefi]|--(requirement|constraint|editable|group|find-links)"
    r"|--((extra-)?index-url|upgrade-strategy|(no|only)-binary)"
)


def adapted(command: str, folder: Folder) -> str:
    """A simple command as omc runs it. `true` if nothing of it is left to do."""
    _, rest = leading_assignments(command)
    variables = command.removesuffix(rest)
    for pattern, replacement in _REPLACEMENTS.items():
        rest = re.sub(pattern, replacement, rest)
    written = rest = _without_a_global_coverage_tool(rest, folder)
    for program, options in _NEEDLESS_OPTIONS.items():
        if re.match(rf"({program})\b", written):
            rest = _without(options, rest)
    if tool := re.match(r"(pipx|uv tool) install ", rest):
        rest = "pip install " + re.sub(r"--(with[ =]|force\b)", "", rest[tool.end() :])
    words = unwrapped(split_words(rest))
    if re.match(r"(uv )?pip install ", rest):
        rest = _pip_install(raw_words(rest))
    elif words[:2] == ["uv", "sync"] and "--inexact" not in words:
        rest = rest.replace(" --no-editable", "") + " --inexact"  # the jobs share one environment
    elif words[:2] == ["go", "test"] and not {"-v", "-json"} & set(words):
        rest = rest.replace("go test", "go test -v", 1)  # which names the tests
    elif words[:2] == ["cargo", "test"] and not {"--no-fail-fast", "--no-run"} & set(words):
        rest = rest.replace("cargo test", "cargo test --no-fail-fast", 1)
    elif words[:2] in (["pre-commit", "run"], ["prek", "run"]) and not {"-a", "--all-files", "--all"} & set(words):
        rest += " --all-files"
    elif words[:2] == ["find", "."]:
        rest = _find_without_installed_files(rest)
    elif words[:1] in (["flake8"], ["pflake8"]) and ".venv" not in rest:
        rest = _flake8_without_environments(rest, folder)
    return variables + rest


def _without_a_global_coverage_tool(command: str, folder: Folder) -> str:
    """`c8 npm test` becomes `npm test` where only CI's own machine has c8."""
    found = re.fullmatch(r"(c8|nyc)(?: +-\S+(?: +[^-\s]\S*)??)* +((?:npm|pnpm|yarn|bun|node|npx) .*)", command)
    is_declared = found and any(f'"{found[1]}":' in above.read("package.json") for above in folder.with_parents)
    return found[2] if found and not is_declared else command


def _find_without_installed_files(command: str) -> str:
    """In CI a job has only what it installs itself. Here the checkout also has what every other job needs."""
    found = re.fullmatch(r"(find \.(?: -m(?:ax|in)depth \d+)*) ([-!\\].*)", command, re.S)
    if not found or re.search(r" -(delete|depth|prune)\b|node_modules/\w|\.venv/\w", command):
        return command
    action = "" if re.search(r" -(exec|ok|f?print|ls\b)", command) else " -print"
    return rf"{found[1]} \( {_INSTALLED_FOLDERS} \) -prune -o \( {found[2]} \){action}"


def _flake8_without_environments(command: str, folder: Folder) -> str:
    """In CI no virtual environment lies in the checkout. The option replaces the project's list, so it repeats that."""
    if "--extend-exclude" in command:
        return re.sub(r"""--extend-exclude[ =]["']?""", r"\g<0>.venv,", command)
    operands = [word for word in unwrapped(split_words(command))[1:] if not word.startswith("-")]
    if "." not in operands and any(folder.has(word) or is_in_commit(folder_at(folder, word)) for word in operands):
        return command
    settings = folder.read(".flake8", "setup.cfg", "tox.ini") + "\n"
    in_ini = re.findall(r"^extend[-_]exclude *=(.*\n(?:[ \t].*\n)*)", settings, re.M)
    in_toml = strings(table(folder.toml("pyproject.toml"), "tool", "flake8").get("extend-exclude"))
    own = re.findall(r"[^,\s]+", re.sub(r"#.*", "", ",".join([*in_ini, *in_toml])))
    return f"{command} {shlex.quote('--extend-exclude=' + ','.join(['.venv', *own]))}"


def without_packages(install: str, names: str) -> str:
    """A `pip install` without the packages whose names match. `true` if none is left."""
    words = raw_words(install)
    if not re.match(r"(uv )?pip install ", install) or not words:
        return install
    return _install_of(words, [word for word in words if re.fullmatch(names, _package_name(word))])


def _without(options: str, command: str) -> str:
    """Takes options out. After `uv run`, only its own: `-p` means something else to pytest."""
    launcher = (
        re.match(r"(uv run|uvx)( +(-\S+( +(?!pytest\b)[^-\s]\S*)?))*", command) if "--python" in options else None
    )
    end = launcher.end() if launcher else len(command)
    return re.sub(rf" +({options})(?= |$)", "", command[:end]) + command[end:]


def _pip_install(words: Sequence[str]) -> str:
    """Installs the project so that its files in the checkout are what runs, and leaves out what is there already."""
    if not words:
        return "true"
    edited = []
    for before, word in zip(["", *words], words, strict=False):
        bare = word.strip("\"'")
        is_own_build = re.fullmatch(r"(\./)?(dist|wheelhouse)/\S*(\*|\.whl|\.tar\.gz)(\[.*\])?", bare)
        if not _PIP_OPTIONS_WITH_A_VALUE.fullmatch(before) and (is_own_build or re.match(r"\.(/|\[|$)", bare)):
            edited += ["-e", f"'.{is_own_build[4] or ''}'" if is_own_build else word]
        else:
            edited.append(word)
    names = {word: _package_name(word) for word in edited[edited.index("install") + 1 :]}
    is_there = [word for word, name in names.items() if name in _MANAGERS and shutil.which(name)]
    install = _install_of(
        edited, is_there + [word for word, name in names.items() if _NEEDLESS_PACKAGES.fullmatch(name)]
    )
    needs_new_pip = words[0] == "pip" and any(word.startswith("--group") for word in words)
    return f"pip install -q 'pip>=25.1' && {install}" if needs_new_pip else install


def _install_of(words: Sequence[str], dropped: Sequence[str]) -> str:
    start = words.index("install") + 1
    kept = [word for word in words[start:] if word not in dropped]
    has_work = any(
        not word.startswith("-") or re.match(r"-[re]\S|--(group|requirement|editable)=", word) for word in kept
    )
    return " ".join([*words[:start], *kept]) if has_work else "true"


def _package_name(word: str) -> str:
    return re.split(r"[\[<>=~!@; ]", word.strip("\"'"))[0].lower()
