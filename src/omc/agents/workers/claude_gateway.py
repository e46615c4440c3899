"""Runs the gateway for one Claude Code, in a child process so that it is imported only where it is used."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from omc.agents.workers.contract import Job, Payer, key_payer
from omc.config.claude_settings import claude_environment, cloud_in, upstream_of
from omc.config.schema import Config
from omc.core import db, programs
from omc.core.errors import OmcError, UsageError
from omc.gateway.client_settings import NO_LOGIN, settings_file
from omc.gateway.state import switch_for
from omc.models import CLAUDE
from omc.models.providers import Catalog, Target

CLAUDES_NAMES = ("haiku", "sonnet", "opus", "fable", "default", "best", "claude")
CLOSING_SECONDS = 45  # longer than the database may keep it waiting


def may_need_gateway(model: str) -> bool:
    """Whether the model's name may belong to another provider than Claude's."""
    return "/" in model or not model.startswith(CLAUDES_NAMES)


def target_of(model: str, config: Config | None) -> Target | None:
    """The provider's model that the name stands for. None if it is Claude's, or unknown."""
    return Catalog(config).find(model) if config and may_need_gateway(model) else None


def goes_to_a_provider(job: Job) -> bool:
    """Whether the turn has a proxy that sends it to another provider than Claude, by its model or by a switch."""
    outer_proxy = os.environ.get("OMC_PROXY")
    is_routed = target_of(job.model, job.config) or (outer_proxy and switch_for(outer_proxy)[0] != CLAUDE)
    return bool(is_routed) and not cloud_in(_environment_of(job))


def _environment_of(job: Job) -> Mapping[str, str]:
    return claude_environment(job.cwd if job.loads_project else None)


@contextmanager
def relayed(
    job: Job, flags: list[str], variables: dict[str, str], is_logged_in: Callable[[], bool]
) -> Iterator[tuple[list[str], dict[str, str]]]:
    """Yields the turn's flags and variables, with a proxy if its model may need one or omc runs behind one."""
    is_needed = may_need_gateway(job.model) or os.environ.get("OMC_PROXY") or "[omc-route:" in job.prompt
    if not is_needed or cloud_in(environment := _environment_of(job)):
        yield flags, variables
        return
    config = job.config and job.config.model_dump(mode="json", include={"providers", "gateway", "fallback_cooldown"})
    options = {"run_id": job.supervisor.run_id, "role": job.role, "config": config}
    limit = {"budget_usd": job.budget_usd, "needs_costs": job.needs_costs}
    with closing(ChildProxy(environment, job.cwd, **options, **limit)) as child:
        (own,) = (flag for flag in flags if flag.startswith("--settings="))
        flag, more = child.connect(json.loads(own.partition("=")[2]), is_logged_in())
        child.listen(job.on_notice)
        yield [flag if each is own else each for each in flags], variables | more


def payer_at_provider(model: str, workspace: Path) -> Payer | None:
    """Returns who pays for a gateway model. None if Claude will answer, as the model is unknown or has no key."""
    argv = [sys.executable, "-P", "-m", "omc", "auth", "list", "--json", "--", model]
    said = programs.run(argv, cwd=workspace, stdin=subprocess.DEVNULL, capture_output=True)
    if said.returncode or not (row := json.loads(said.stdout)[0])["ready"]:
        return None
    if row["key"]:
        return key_payer(row["provider"], row["key"])
    return Payer(f"nobody, as {row['provider']} takes no key", is_metered=False)


def true_cost(reported: float | None, conversation: str, since: float) -> float | None:
    """Returns the turn's cost by the gateway's records. Claude Code prices each answer by the model it asked for."""
    query = "SELECT provider, total(cost_usd), count(cost_usd) FROM spending "
    query += "WHERE conversation = ? AND source = 'gateway' AND time >= ? GROUP BY provider, model"
    rows = db.execute(query, conversation, since)
    if not rows or (reported is not None and all(provider == "anthropic" for provider, _, _ in rows)):
        return reported
    # A reply that broke off has no cost. It must not hide what the model's other replies have cost.
    return float(sum(cost for _, cost, _ in rows)) if all(priced for _, _, priced in rows) else None


class ChildProxy:
    """A gateway process. It ends with this process, even after this process has exec'd another program."""

    def __init__(self, environment: Mapping[str, str], cwd: Path, **options: Any) -> None:
        self._environment, self._upstream = environment, upstream_of(environment)
        self._argv = [sys.executable, "-P", "-m", "omc", "proxy", "serve", "--json", "--attached"]
        self._started = programs.log_start(self._argv)
        self._process = subprocess.Popen(
            self._argv,
            cwd=cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is for Claude Code
        )
        assert self._process.stdin
        with self._process.stdin as given:
            given.write(json.dumps({"upstream": self._upstream, "parent": os.getpid(), **options}).encode())
        self._listener: threading.Thread | None = None

    def connect(self, settings: Mapping[str, Any], is_logged_in: bool) -> tuple[str, dict[str, str]]:
        """Waits for the proxy to start, and returns the flag and the variables that send Claude Code to it.

        The URL holds a token, so it goes into a settings file and not into an argument.
        """
        assert self._process.stdout
        line = self._process.stdout.readline()
        if not line.startswith(b'{"url"'):
            said = json.loads(line + self._process.stdout.read() or "{}").get("error")
            raise UsageError(said) if said else OmcError("The gateway did not start. `omc proxy serve` shows why.")
        started = json.loads(line)
        variables = {"ANTHROPIC_BASE_URL": started["url"], "OMC_PROXY": started["id"]}
        variables["OMC_PROXY_UPSTREAM"] = self._upstream
        if not is_logged_in:
            variables["ANTHROPIC_AUTH_TOKEN"] = NO_LOGIN
        if any(self._environment.get(name) for name in ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")):
            direct = self._environment.get("no_proxy") or self._environment.get("NO_PROXY") or "localhost"
            variables |= dict.fromkeys(("NO_PROXY", "no_proxy"), direct if direct == "*" else f"{direct},127.0.0.1")
        file = settings_file(started["id"])
        file.parent.mkdir(mode=0o700, exist_ok=True)
        file.write_text(json.dumps({**settings, "env": {**settings.get("env", {}), **variables}}))
        return f"--settings={file}", variables

    def listen(self, on_notice: Callable[[str], None]) -> None:
        """Passes the proxy's notices, such as a fallback to another model, to `on_notice` from a thread."""

        def pass_on() -> None:
            for line in self._process.stdout or ():
                on_notice(json.loads(line)["notice"])

        self._listener = threading.Thread(target=pass_on, daemon=True)
        self._listener.start()

    def close(self) -> None:
        """Stops the proxy. When this returns, the usage of every request has been recorded."""
        self._process.terminate()
        try:
            self._process.wait(CLOSING_SECONDS)
        finally:
            self._process.kill()
        programs.log_end(self._argv, f"exit {self._process.returncode}", self._started)
        if self._listener:
            self._listener.join()
        assert self._process.stdout
        self._process.stdout.close()
