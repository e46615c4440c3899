"""Builds the Deep Agents supervisor, and holds it to the gate as a host's stop hook would."""

import asyncio
import os
import uuid
from dataclasses import replace
from pathlib import Path
from typing import Any, NotRequired

from deepagents import create_deep_agent
from deepagents.backends import CompositeBackend, FilesystemBackend, LocalShellBackend, StateBackend
from langchain.agents.middleware import AgentMiddleware, AgentState, hook_config
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.state import CompiledStateGraph

from omc.agents.deep_backends import COMMAND_SECONDS, with_own_files
from omc.agents.deep_limits import Limits
from omc.agents.deep_models import models_of, providers_with_a_key
from omc.agents.workers.contract import Reply
from omc.core import as_typed, loops
from omc.core.redact import redact
from omc.deep.wiring import SKILLS, Choices, Wiring, build_wiring
from omc.runs import hosted, store
from omc.runs.prepare import prepare
from omc.runs.request import RunRequest

SKILLS_PATH = "/.omc-skills/"


class GatedState(AgentState[Any]):
    omc_run: NotRequired[dict[str, Any]]


class Gate(AgentMiddleware[Any, Any, Any]):
    """Starts a run for each request, and sends the supervisor back to work until the run's gate passes."""

    state_schema = GatedState

    def __init__(self, workdir: Path, wiring: Wiring, choices: Choices) -> None:
        self._reviewer = wiring.subagents["code-reviewer"]
        self._request = RunRequest(
            cwd=workdir,
            host="deepagents",
            reviewer="deepagents",
            in_place=True,
            checks=choices.get("checks", ()),
            max_iterations=choices.get("max_iterations"),
        )

    def before_agent(self, state: Any, runtime: Any) -> dict[str, Any]:
        message = state["messages"][-1].text
        earlier = loops.of_run(state.get("omc_run", {}).get("id", ""))
        if earlier and earlier.state == "asked":
            loops.bind(earlier.run_id, os.getpid())
            loops.update(earlier.run_id, state="active", answer=as_typed.hide_for_run(earlier.run_id, message))
            return {}
        prepared = prepare(replace(self._request, task=message))
        reviewer = self._reviewer.role.model_copy(update={"model": self._reviewer.model, "worker": "deepagents"})
        spec = prepared.spec.model_copy(update={"roles": prepared.spec.roles | {"code-reviewer": reviewer}})
        hosted.arm(replace(prepared, spec=spec), uuid.uuid4().hex, os.getpid(), is_briefed=True)
        return {"omc_run": store.result_of(spec.id).model_dump()}

    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: Any, runtime: Any) -> dict[str, Any]:
        run_id = state["omc_run"]["id"]
        loops.bind(run_id, os.getpid())  # an approval may have been given in another process
        loops.update(run_id, reply=Reply(worker="deepagents", text=redact(state["messages"][-1].text)).to_json())
        hosted.drive(run_id)
        loop = loops.of_run(run_id)
        update = {"omc_run": store.result_of(run_id).model_dump()}
        if loop and loop.is_active and loop.brief:
            brief = as_typed.reveal_for_run(run_id, loop.brief)
            return {**update, "messages": [HumanMessage(brief)], "jump_to": "model"}
        return update

    async def abefore_agent(self, state: Any, runtime: Any) -> dict[str, Any]:
        return await asyncio.to_thread(self.before_agent, state, runtime)

    @hook_config(can_jump_to=["model"])
    async def aafter_agent(self, state: Any, runtime: Any) -> dict[str, Any]:
        return await asyncio.to_thread(self.after_agent, state, runtime)


def build_supervisor(choices: Choices, checkpointer: Any) -> CompiledStateGraph[Any, Any, Any, Any]:
    workdir = Path(choices.get("workdir", ".")).resolve()
    wiring = build_wiring(**_with_default_models(choices))

    def limits(only_reads: bool, rules: dict[str, Any]) -> Limits:
        return Limits(str(workdir), only_reads=only_reads, rules=rules, read_only_folders=[SKILLS_PATH.rstrip("/")])

    subagents: list[Any] = [
        {
            "name": name,
            "description": each.role.description or name,
            "system_prompt": each.role.whole_prompt,
            "model": each.model,
            "middleware": [limits(not each.role.writes or each.role.permissions == "read-only", each.role.permission)],
        }
        for name, each in wiring.subagents.items()
    ]
    gate = [] if wiring.backend == "state" else [Gate(workdir, wiring, choices)]
    return create_deep_agent(
        model=wiring.model,
        system_prompt=wiring.system_prompt,
        subagents=subagents,
        skills=[SKILLS_PATH],
        backend=_backend(wiring, workdir),
        middleware=[limits(False, {}), *gate],
        interrupt_on=wiring.interrupt_on or None,
        checkpointer=checkpointer or (InMemorySaver() if wiring.interrupt_on else None),
    )


def _with_default_models(choices: Choices) -> Choices:
    """Fills in the models from the first provider that has a key, and the adversarial model from a second one."""
    keyed = providers_with_a_key()
    models = {**(models_of(keyed[0]) if keyed else {}), **choices.get("models", {})}
    others = [provider for provider in keyed if not models.get("sonnet", "").startswith(f"{provider}:")]
    adversary = models_of(others[0])["opus"] if others and not choices.get("models") else None
    return {"adversarial_model": adversary, **choices, "models": models}


def _backend(wiring: Wiring, workdir: Path) -> CompositeBackend:
    routes: dict[str, Any] = {SKILLS_PATH: FilesystemBackend(SKILLS, virtual_mode=True)}
    if wiring.backend == "state":
        return CompositeBackend(StateBackend(), routes)
    if wiring.backend == "filesystem":
        return with_own_files(FilesystemBackend(workdir, virtual_mode=True), routes)
    return with_own_files(LocalShellBackend(workdir, timeout=COMMAND_SECONDS, inherit_env=True), routes)
