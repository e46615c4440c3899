"""GitLab CI: the jobs of a merge request's pipeline."""

import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from omc.toolchains.folder import Folder, strings, table
from omc.toolchains.recipes.ci.gitlab_rules import PIPELINES, applying_rule, passes_only_and_except
from omc.toolchains.recipes.ci.path_filters import Scope
from omc.toolchains.recipes.documents import Reference, tables, text, yaml_document
from omc.toolchains.recipes.effects import role_by_name
from omc.toolchains.recipes.matrix import MAX_JOBS_OF_A_MATRIX, NOT_LINUX, cells, nearest_first
from omc.toolchains.recipes.model import ROOT, SECRET, Job, Step

FILE = ".gitlab-ci.yml"
MAX_NESTING = 10
_NOT_JOBS = ("default", "include", "stages", "variables", "workflow", "spec")
_DEFAULTS = ("before_script", "services", "image", "tags")
# A variable that the files never set comes from the project's settings on GitLab.
_SECRET_VARIABLE = re.compile(r"\$\{?(\w*(TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|_KEY)\w*)\}?")


def merge_request_jobs(root: Folder, scope: Scope) -> list[Job]:
    config, files = _with_includes(root, FILE, set())
    defaults = {name: config[name] for name in _DEFAULTS if name in config} | table(config, "default")
    written = {
        name: _resolved(_extended(config, name), config)
        for name in config
        if not name.startswith(".") and name not in (*_NOT_JOBS, *_DEFAULTS)
    }
    stages = [".pre", *(strings(config.get("stages")) or ["build", "test", "deploy"])]
    jobs: list[Job] = []
    for name in sorted(written, key=lambda name: _place(table(written[name]), stages)):
        job = table(_resolved(defaults, config)) | table(written[name])
        if "script" in job and not NOT_LINUX.search(f"{name} {job.get('tags', '')}"):
            needed = [table(written.get(other)) for other in _names_needed(job, written, stages)]
            jobs += _cell_jobs(name, job, needed, f"{files.get(name, FILE)}, job {name}", config, scope)
    return jobs


def _with_includes(root: Folder, path: str, seen: set[str]) -> tuple[dict[str, Any], dict[str, str]]:
    """A file merged over the local files that it includes, and the file in which each key is last set."""
    seen.add(path)
    own = yaml_document(root.read(path))
    config: dict[str, Any] = {}
    files: dict[str, str] = {}
    globs = [*strings(own.get("include")), *(text(each.get("local")) for each in tables(own.get("include")))]
    for glob in (glob.lstrip("/").removeprefix("./") for glob in globs):
        for included in sorted(name for name in root.commit.paths_containing("ml") if fnmatchcase(name, glob)):
            if included not in seen and len(seen) < 150:
                inner, inner_files = _with_includes(root, included, seen)
                config, files = _merged(config, inner), files | inner_files
    return _merged(config, own), files | dict.fromkeys(own, path)


def _merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings are merged at every depth, and lists are replaced."""
    both = {key for key in over if isinstance(over[key], dict) and isinstance(base.get(key), dict)}
    return {**base, **over, **{key: _merged(base[key], over[key]) for key in both}}


def _extended(config: dict[str, Any], name: str, callers: tuple[str, ...] = ()) -> dict[str, Any]:
    job: dict[str, Any] = {}
    for parent in strings(table(config, name).get("extends"))[:MAX_NESTING]:
        if parent not in callers and len(callers) < MAX_NESTING:
            job = _merged(job, _extended(config, parent, (*callers, name)))
    return _merged(job, table(config, name))


def _resolved(value: object, config: dict[str, Any], callers: tuple[tuple[str, ...], ...] = ()) -> object:
    """The value with each `!reference` filled in, and with lists inside lists flattened."""
    if isinstance(value, Reference):
        keys = tuple(strings(value))
        if not keys or keys in callers or len(callers) > MAX_NESTING:
            return []
        found: object = _extended(config, keys[0]) or config.get(keys[0])
        for key in keys[1:]:
            found = table(found).get(key)
        return _resolved(found, config, (*callers, keys))
    if isinstance(value, list):
        items = (_resolved(item, config, callers) for item in value)
        return [inner for item in items for inner in (item if isinstance(item, list) else [item])]
    if isinstance(value, dict):
        return {key: _resolved(item, config, callers) for key, item in value.items()}
    return value


def _names_needed(job: dict[str, Any], written: Mapping[str, object], stages: Sequence[str]) -> list[str]:
    """The jobs whose files this one is given. Without a list, those are all of the earlier stages."""
    listed = job.get("dependencies", job.get("needs"))
    if listed is not None:
        names = [*strings(listed), *(text(each.get("job")) for each in tables(listed))]
    else:
        names = [name for name, other in written.items() if _place(table(other), stages) < _place(job, stages)]
    with_files = (name for name in names if table(written.get(name), "artifacts").get("paths"))
    return [name for name in with_files if role_by_name(name) != "test" and not NOT_LINUX.search(name)][:3]


def _place(job: Mapping[str, Any], stages: Sequence[str]) -> int:
    stage = job.get("stage", "test")
    return stages.index(stage) if stage in stages else len(stages)


def _cell_jobs(
    name: str, job: dict[str, Any], needed: list[dict[str, Any]], source: str, config: dict[str, Any], scope: Scope
) -> Iterator[Job]:
    matrix = [cell for axes in tables(table(job, "parallel").get("matrix")) for cell in cells(axes)] or [{}]
    for number, cell in enumerate(nearest_first(matrix)[:MAX_JOBS_OF_A_MATRIX]):
        env = _variables(config, job, {"variables": cell})
        rule = _rule_that_runs(job, env, scope)
        if rule is None:
            continue
        env = _variables(config, job, rule, {"variables": cell})
        earlier = [
            _step(table(_resolved(table(config, "default"), config)) | other, _variables(config, other), source)
            for other in needed
            if _rule_that_runs(other, _variables(config, other), scope) is not None
        ]
        yield Job(name, (*earlier, _step(job, env, source)), is_further_cell=number > 0)


def _rule_that_runs(job: dict[str, Any], env: Mapping[str, str], scope: Scope) -> dict[str, Any] | None:
    """The rule by which the job runs unasked and has to pass, for a merge request or a push to its branch."""
    for pipeline in PIPELINES:
        variables = {**env, **pipeline}
        rule = applying_rule(job.get("rules"), variables, scope)
        if rule is None or not passes_only_and_except(job, variables, scope):
            continue
        settings = job | rule
        if settings.get("when") not in ("manual", "never", "on_failure") and settings.get("allow_failure") != "true":
            return rule
    return None


def _variables(*owners: Mapping[str, Any]) -> dict[str, str]:
    values = {"CI_PROJECT_DIR": ROOT}
    for owner in owners:
        values |= {name: text(table(value).get("value", value)) for name, value in table(owner, "variables").items()}
    for name in [*values] * 2:  # a value may name other variables
        values[name] = re.sub(r"\$\{?(\w+)\}?", lambda match: values.get(match[1], match[0]), values[name])[:5000]
    return {name: value for name, value in values.items() if "$" not in value and name != "CI_PROJECT_DIR"}


def _step(job: dict[str, Any], env: Mapping[str, str], source: str) -> Step:
    """All of a job's lines run in one shell."""
    script = "\n".join([*strings(job.get("before_script")), *strings(job.get("script"))])
    defined = {*env, *re.findall(r"(\w+)=", script)}
    script = _SECRET_VARIABLE.sub(lambda match: match[0] if match[1] in defined else SECRET, script)
    services = [*strings(job.get("services")), *(text(each.get("name")) for each in tables(job.get("services")))]
    deploys = "environment" in job or "release" in job or re.match("deploy|release|publish", text(job.get("stage")))
    return Step(
        script,
        source,
        name=source.rpartition(" job ")[2],
        env=env,
        pipefail=True,
        service=next(iter(services), ""),
        left_out="its job deploys" if deploys else "",
    )
