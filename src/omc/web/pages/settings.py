"""Every setting, with its source. The files themselves never go to the browser, since they may hold secrets."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from omc.agents import name_warnings
from omc.config import values
from omc.config.jsonc import value_at
from omc.config.load import load, read_layer
from omc.config.schema import Config
from omc.config.section import duration_text
from omc.config.values import KeyPath
from omc.core.errors import UsageError
from omc.core.redact import MASK, redact
from omc.web import config_files
from omc.web.config_files import version
from omc.web.routes import ActionResult, Page, PageRequest, action, page, saved

VALUE_LIMIT = 100_000
SECRET_NAME = re.compile(r"(?i)(key|token|secret|password|webhookUrl|urls)$")
MAY_HOLD_SECRETS = {"env", "headers", "initialization", "args", "url"}
SECRET_VALUE = re.compile(r"""(?i)(key|token|secret|password)(=|", "|": ")[^\s$"]{8}|\[(hidden|redacted)\]""")

Schema = dict[str, Any]


@dataclass(frozen=True)
class Value:
    """A setting's value, either as it is in effect or as one file has it."""

    value: object
    kind: str
    """How it is typed: `text`, `lines`, `duration` or `json`."""
    is_hidden: bool

    @property
    def typed(self) -> str:
        """The text to put into the edit field."""
        if self.value is None or self.is_hidden:
            return ""
        if self.kind == "lines" and isinstance(self.value, list):
            return "\n".join(self.value)
        return self.value if self.kind != "json" and isinstance(self.value, str) else self.shown

    @property
    def shown(self) -> str:
        """The text to display."""
        if self.is_hidden:
            return "hidden"
        if self.value is None:
            return "not set"
        if self.kind == "duration" and isinstance(self.value, int | float):
            return duration_text(self.value)
        value = int(self.value) if isinstance(self.value, float) and self.value.is_integer() else self.value
        return json.dumps(value, ensure_ascii=False)


@dataclass(frozen=True)
class Setting:
    """One row of the settings page."""

    path: KeyPath
    description: str
    choices: list[str]
    in_effect: Value
    source: str
    in_files: dict[str, Value]
    """By scope."""
    versions: dict[str, str]

    @property
    def is_in_a_file(self) -> bool:
        return any(each.value is not None for each in self.in_files.values())


@page("/settings")
def listing(request: PageRequest) -> Page:
    loaded, files = load(request.place), config_files.files(request.place)
    written = {scope: read_layer(file) for scope, file in files.items()}
    names = {str(file): scope for scope, file in files.items()}
    groups: dict[str, list[Setting]] = {}
    words = request["q"].casefold().split()
    for path, value in _listed_settings(loaded.config.model_dump(mode="json")):
        sources = [names.get(name, name) for name, layer in loaded.layers.items() if value_at(layer, path) is not None]
        description, _, choices = _form_of(path, value)
        setting = Setting(
            path=path,
            description=description,
            choices=choices,
            in_effect=_value(path, value),
            source=sources[-1] if sources else "default",
            in_files={scope: _value(path, value_at(layer, path)) for scope, layer in written.items()},
            versions={scope: version(layer, path) for scope, layer in written.items()},
        )
        is_found = all(word in f"{'.'.join(path)} {setting.description}".casefold() for word in words)
        if is_found and (sources or setting.is_in_a_file or not request["changed"]):
            groups.setdefault(path[0] if len(path) > 1 else "", []).append(setting)
    context = {"groups": groups, "files": files, "unset": config_files.UNSET}
    return Page("settings", context | {"warnings": [*loaded.warnings, *name_warnings.of_settings(request.place)]})


def _value(path: KeyPath, value: object) -> Value:
    return Value(value, _form_of(path, value)[1], is_hidden=bool(value) and _looks_secret(path, value))


@action("/settings/save")
def save(request: PageRequest) -> ActionResult:
    path, text = _path(request), request["value"]
    if len(text) > VALUE_LIMIT:
        raise UsageError(f"The value is over the limit of {VALUE_LIMIT:,} characters.")
    if not text.strip() or MASK in text or "[hidden]" in text:
        raise UsageError("Type the whole value, or [] for an empty list. Remove brings back the default.")
    return _change(request, path, _parsed(text, request["kind"] or _form_of(path, None)[1], ".".join(path)))


@action("/settings/remove")
def remove(request: PageRequest) -> ActionResult:
    return _change(request, _path(request), None)


def _change(request: PageRequest, path: KeyPath, value: object) -> ActionResult:
    scope = request.choice("scope", ("user", "project"))
    warnings = config_files.change(request.place, scope, path, request[f"version-{scope}"], {path: value})
    loaded, file = load(request.place), str(config_files.files(request.place)[scope])
    message = f"{'Removed' if value is None else 'Saved'} {'.'.join(path)}."
    setters = [name for name, layer in loaded.layers.items() if value_at(layer, path) is not None]
    if value is not None and file not in setters:
        warnings.append("It is ignored until you run `omc trust`.")
    elif value is not None and setters[-1] != file:
        warnings.append(f"It has no effect here: {setters[-1]} sets it too.")
    return saved(message, warnings)


def _looks_secret(path: KeyPath, value: object) -> bool:
    if SECRET_NAME.search(path[-1]) or MAY_HOLD_SECRETS & set(path):
        return True
    text = json.dumps(value, ensure_ascii=False)
    return bool(SECRET_VALUE.search(text)) or redact(text) != text


def _path(request: PageRequest) -> KeyPath:
    """The key path in a request. The page sends each part by itself, since one may hold dots, as model names do."""
    path = tuple(request.all("part") or request["key"].strip().split("."))
    if not all(path) or len(path) > 10:
        raise UsageError("A key is names with dots between them, such as agents.executor.model.")
    return path


def _parsed(text: str, kind: str, key: str) -> object:
    if kind == "text":
        return text.strip()
    if kind == "lines" and not re.match(r'\s*\[\s*("|\]\s*$)', text):
        return [line.strip() for line in text.split("\n") if line.strip()]
    return values.parse(text.strip(), key, json_starts=("{", "["))


def _listed_settings(settings: Schema) -> Iterator[tuple[KeyPath, object]]:
    """The settings to list. Unset keys are left out of tables such as `agents`, where each role has all of them."""
    for path, value in values.leaves(settings):
        if value is not None or len(path) == 1 or "$ref" in _schema()["properties"][path[0]]:
            yield path, value


def _form_of(path: KeyPath, value: object) -> tuple[str, str, list[str]]:
    """A setting's description, kind of edit field and choices, from the JSON schema."""
    node, description = _schema(), ""
    for key in path:
        inner = node.get("properties", {}).get(key) or node.get("additionalProperties")
        inner = inner if isinstance(inner, dict) else {}
        description, node = inner.get("description", description), _resolved(inner)
    is_lines = node.get("items", {}).get("type") == "string"
    if is_lines and isinstance(value, list):
        is_lines = all(item == item.strip() and item and "\n" not in item and item[0] != "[" for item in value)
    kind = "lines" if is_lines else "json"
    if node.get("type") == "string":
        kind = "text"
    elif node.get("type") == ["number", "string"]:
        kind = "duration"
    return description, kind, ["true", "false"] if node.get("type") == "boolean" else node.get("enum", [])


def _resolved(node: Schema) -> Schema:
    """The schema that an optional or referring node stands for. Empty for a union of several types."""
    shapes = [shape for shape in node.get("anyOf", [node]) if shape.get("type") != "null"]
    shape = shapes[0] if len(shapes) == 1 else {}
    return _schema()["$defs"][shape["$ref"].rpartition("/")[2]] if "$ref" in shape else shape


@cache
def _schema() -> Schema:
    return Config.model_json_schema()
