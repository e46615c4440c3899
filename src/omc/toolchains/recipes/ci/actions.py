"""The commands that well-known GitHub actions stand for."""

import re
import shlex
from collections.abc import Mapping

# For each action: a script in which {name} is an input, and the defaults of those inputs.
_SCRIPTS: dict[str, tuple[str, dict[str, str]]] = {
    "pre-commit/action": ("pip install pre-commit\npre-commit run {extra_args}", {"extra_args": "--all-files"}),
    "j178/prek-action": ("pip install prek\nprek run {extra-args}", {"extra-args": "--all-files"}),
    "tox-dev/action-pre-commit-uv": ("pip install pre-commit\npre-commit run --all-files", {}),
    "astral-sh/ruff-action": ("pip install ruff{pin}\nruff {args} {src}", {"args": "check", "src": "."}),
    "chartboost/ruff-action": ("pip install ruff{pin}\nruff {args} {src}", {"args": "check", "src": "."}),
    "psf/black": ("pip install black{pin}\nblack {options} {src}", {"options": "--check --diff", "src": "."}),
    "isort/isort-action": (
        "pip install isort\nisort {configuration} {sort-paths}",
        {"configuration": "--check-only --diff", "sort-paths": "."},
    ),
    "py-actions/flake8": ("pip install flake8 {plugins}\nflake8 {args} {path}", {"path": "."}),
    "jakebailey/pyright-action": ("pip install pyright{pin}\npyright {extra-args}", {}),
    "codespell-project/actions-codespell": ("pip install codespell\ncodespell {path}", {}),
    "crate-ci/typos": ("pip install typos\ntypos {files}", {}),
    "zizmorcore/zizmor-action": ("pip install zizmor\nzizmor --offline {inputs}", {"inputs": "."}),
    "davidanson/markdownlint-cli2-action": ("npx --yes markdownlint-cli2 {globs}", {"globs": "*.md"}),
    "golangci/golangci-lint-action": ("golangci-lint run {args}", {}),
    "dominikh/staticcheck-action": ("staticcheck ./...", {}),
    "actions-rs/cargo": ("cargo {command} {args}", {}),
    "clechasseur/rs-cargo": ("cargo {command} {args}", {}),
    "actions-rs/clippy-check": ("cargo clippy {args}", {}),
    "clechasseur/rs-clippy-check": ("cargo clippy {args}", {}),
    "actions-rust-lang/rustfmt": ("cargo fmt --all -- --check", {}),
    "embarkstudios/cargo-deny-action": ("cargo deny check", {}),
    "gradle/gradle-build-action": ("{?arguments}./gradlew {arguments}", {}),
    "py-actions/py-dependency-install": ("pip install -r {path}", {"path": "requirements.txt"}),
    "bsfishy/meson-build": (
        "meson setup {directory} {setup-options}\nmeson {action} -C {directory}",
        {"directory": "build", "action": "compile"},
    ),
    "borales/actions-yarn": ("yarn {cmd}", {}),
    "paambaati/codeclimate-action": ("{coverageCommand}", {}),
    "nick-fields/retry": ("{command}", {}),
    "nick-invision/retry": ("{command}", {}),
    "wandalen/wretry.action": ("{command}", {}),
    "coactions/setup-xvfb": ("{run}", {}),
    "gabrielbb/xvfb-action": ("{run}", {}),
}
_CHECK_LIKE = re.compile(
    r"lint|(?<!la)(?<!at)test(?!.*(report|result|summary|comment|visibility))|check(?!out|s-)|format|fmt|spell"
    r"|clippy|mypy|darker|normalize"
)
_NO_CHECK = re.compile(r"vuln|setup|install|cache|matcher|upload|download|report|toolchain")


def script_of(action: str, inputs: Mapping[str, str]) -> str:
    """The script for an action such as `psf/black`, with these values under `with:`. Empty if it is not known."""
    template, defaults = _SCRIPTS.get(action.lower(), ("", {}))
    version = re.fullmatch(r"v?(\d[\d.]*)|([=~<>].*)", inputs.get("version", ""))
    pin = shlex.quote(version[2] or f"=={version[1]}") if version else ""
    values = {**defaults, **inputs, "pin": pin}
    if values.get("action") == "build":  # the Meson action's word for it
        values["action"] = "compile"
    if "globs" in values:  # one to a line, and not meant for a shell
        values["globs"] = shlex.join(values["globs"].split())
    if inputs.get("install-only") == "true" or not all(map(values.get, re.findall(r"\{\?([\w-]+)\}", template))):
        return ""
    return re.sub(r"\{(\??[\w-]+)\}", lambda match: values.get(match[1], ""), template).strip()


def may_be_a_check(action: str) -> bool:
    """Whether the name of an unknown action or workflow suggests that it judges the code."""
    return bool(_CHECK_LIKE.search(action.lower())) and not _NO_CHECK.search(action.lower())
