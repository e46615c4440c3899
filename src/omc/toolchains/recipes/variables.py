"""The variables that a job gives its commands, as shell words."""

import posixpath
import re
import shutil
from collections.abc import Mapping

from omc.toolchains.recipes.model import ROOT, SECRET, TEMPORARY, UNKNOWN
from omc.toolchains.recipes.statements import is_simple, statements
from omc.toolchains.recipes.tasks.task import quoted

# They are about CI's own machine or the look of its log, or would send an install out of the checkout.
_NOT_PASSED_ON = re.compile(
    r"CI|HOME|TERM|COLUMNS|OS|PYTHON|TOX\w*|NOX\w*|VIRTUAL_ENV|HUSKY|GO(PATH|PROXY|TOOLCHAIN|BIN|111MODULE)"
    r"|\w*COLORS?|CLICOLOR\w*|\w*CACHE\w*|\w*_HOME|(?!SETUPTOOLS)\w*_VERSIONS?|\w*TELEMETRY\w*"
    r"|RUFF_OUTPUT_FORMAT|PYTHONUNBUFFERED|ACTIONS_\w*|FORCE_JAVASCRIPT_ACTIONS_\w*"
    r"|PIP_\w*(?<!CONSTRAINT)|UV_(?!FROZEN|LOCKED)\w*|POETRY_\w*|HATCH_\w*|PDM_\w*|(?i:npm_config_(registry|prefix))"
    r"|RUSTC_WRAPPER|RUSTUP_\w*|CARGO_(INCREMENTAL|TERM_\w*|NET_\w*|TARGET_DIR)|RUST_BACKTRACE|DEBIAN_FRONTEND"
    r"|COVERAGE_FILE|GIT_\w*|CI(BW)?_\w*|\w*(IMAGE|REGISTRY)\w*|DOCKER_\w*|FF_\w*"
)
# Tokens that raise a rate limit or feed a dashboard. A check works without them.
_OPTIONAL_SECRET = re.compile(
    r"(GITHUB|GH|CODECOV|COVERALLS|CODACY|CODECLIMATE|CC_TEST|QLTY|DEEPSOURCE|SONAR"
    r"|TURBO|NX|DEVELOCITY|GRADLE|MISE)_\w*"
)
# omc sets these too, so the job's value is added to omc's.
_ADDED_TO = {"PYTEST_ADDOPTS": '"$PYTEST_ADDOPTS "{}', "PYTHONPATH": '{}":$PYTHONPATH"', "GOFLAGS": '"$GOFLAGS "{}'}
_AFFECTS_AN_INSTALL = re.compile(
    r"INSTALL|SKIP|DOWNLOAD|(C|CXX|CPP|LD)FLAGS|CMAKE|SETUPTOOLS|PYO3|CONSTRAINT|EXT|CYTHON|BUNDLE|YARN"
)
_ROOT_VARIABLE = "GITHUB_WORKSPACE"
_PROVIDED = dict.fromkeys(("GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"), "/dev/null") | {
    "RUNNER_TEMP": quoted(TEMPORARY),
}
_KEPT_FOR_LATER_STEPS = re.compile(r"""echo +(.*?) *(?:>>|\| *tee -a) *"?\$\{?GITHUB_(ENV|PATH)\}?"?""")
_CONSTANT_OUTPUT = re.compile(
    r"""echo +(["']?)(?P<name>[\w-]+)=(?P<value>[^$`"'\\]*)\1 *>> *"?\$\{?GITHUB_OUTPUT\}?"?"""
)


def as_words(env: Mapping[str, str]) -> dict[str, str]:
    return {name: quoted(value) for name, value in env.items() if re.fullmatch(r"[A-Za-z_]\w*", name)}


def with_root_marked(script: str) -> str:
    return re.sub(r"\$(GITHUB_WORKSPACE|CI_PROJECT_DIR)\b|\$\{(GITHUB_WORKSPACE|CI_PROJECT_DIR)\}", ROOT, script)


def kept_for_later_steps(statement: str, variables: Mapping[str, str]) -> dict[str, str] | None:
    """What a statement such as `echo A=1 >> $GITHUB_ENV` sets. None for any other statement."""
    found = _KEPT_FOR_LATER_STEPS.fullmatch(statement)
    if not found:  # where only running it would tell the values, they are unknown
        names = re.findall(r"""echo +["']?(\w+)(?:=|<<).*GITHUB_ENV""", statement)
        return dict.fromkeys(names, UNKNOWN) or None
    if found[2] == "PATH":
        is_in_checkout = re.match(rf"""["']?({ROOT}|\$PWD|\$\(pwd\)|[\w.])""", found[1]) and "venv" not in found[1]
        return {"PATH": f"{found[1]}:{variables.get('PATH', '$PATH')}"} if is_in_checkout else {}
    assigned = re.fullmatch(r"""(["']?)(\w+)=(.*)""", found[1])
    return {assigned[2]: assigned[1] + assigned[3]} if assigned else {}


def constant_outputs(script: str) -> dict[str, str]:
    """The outputs that a step's script gives whatever happens, as `echo "a=1" >> $GITHUB_OUTPUT` does."""
    if "GITHUB_OUTPUT" not in script:
        return {}
    written = filter(None, map(_CONSTANT_OUTPUT.fullmatch, statements(script)))
    return {found["name"]: found["value"] for found in written if script.count(f"{found['name']}=") == 1}


def needed_by(statement: str, exported: Mapping[str, str], unexported: Mapping[str, str]) -> dict[str, str]:
    """The variables to set for a statement: the exported ones that matter here, and those that it names."""
    needed: dict[str, str] = {}
    text = statement
    for name, word in reversed({**_PROVIDED, **exported, **unexported}.items()):
        is_passed_on = name in exported and _is_passed_on(name, word)
        if is_passed_on or re.search(rf"\$\{{?{name}\b", text):
            needed = {name: word, **needed}
            text += word
    return needed


def for_an_install(statement: str, variables: Mapping[str, str]) -> dict[str, str]:
    """Without the variables that are meant for the job's checks."""
    return {name: word for name, word in variables.items() if _AFFECTS_AN_INSTALL.search(name) or name in statement}


def with_variables(statement: str, variables: Mapping[str, str], cwd: str) -> str:
    """The statement as a command for the folder `cwd`, which sets the variables itself."""
    to_root = posixpath.relpath("/", f"/{cwd}")
    from_here = "$PWD" if to_root == "." else f"$PWD/{to_root}"
    words = {name: _with_root(word, from_here) for name, word in variables.items()}
    words |= {
        name: form.format(words[name])
        for name, form in _ADDED_TO.items()
        if f"${name}" not in words.get(name, f"${name}")
    }
    if ROOT in statement and re.search(r"\b(cd|pushd) ", statement):
        words[_ROOT_VARIABLE] = f'"{from_here}"'
        to_root = f"${_ROOT_VARIABLE}"
    statement = statement.replace(f"file://{ROOT}", "file://$PWD").replace(ROOT, to_root)
    settings = [f"{name}={word}" for name, word in words.items()]
    is_named = any(re.search(rf"\$\{{?{name}\b", statement) for name in words)
    if is_simple(statement) and not is_named:
        return " ".join([*settings, statement])
    return "; ".join([*(f"export {setting}" for setting in settings), statement])


def _is_passed_on(name: str, word: str) -> bool:
    value = word.strip("'\" ")
    is_missing_compiler = name in ("CC", "CXX", "CPP", "AR") and not shutil.which(value)
    is_optional_secret = SECRET in word and _OPTIONAL_SECRET.fullmatch(name)
    return bool(value) and not (
        _NOT_PASSED_ON.fullmatch(name) or UNKNOWN in word or is_missing_compiler or is_optional_secret
    )


def _with_root(word: str, path: str) -> str:
    """Puts the path, which holds a variable, into a word that may be in either kind of quotes."""
    if word.startswith('"'):
        return word.replace(ROOT, path)
    return word.replace(ROOT, f"""'"{path}"'""" if word.startswith("'") else f'"{path}"')
