"""omc's side of one turn with an ACP agent: it opens or resumes a session, chooses the model and sends the brief."""

import json
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from acp import AGENT_METHODS, PROTOCOL_VERSION, RequestError, schema
from acp.connection import Connection
from pydantic import BaseModel

from omc.agents.workers import code_tools
from omc.agents.workers.acp.program import AcpProgram
from omc.agents.workers.acp.turn import AcpTurn
from omc.agents.workers.answers import whole_message
from omc.agents.workers.contract import Failure, Job
from omc.agents.workers.turn import OUT_OF_CREDIT, classify
from omc.agents.workers.vendor import gets_code_tools
from omc.core.text import some
from omc.models.tiers import tier_of

AUTH_REQUIRED = -32000
FAILURES: dict[int, Failure] = {-32003: "rate_limit", -32004: "rate_limit"}
CONTEXT_FULL = "reached its limit of tokens"
STOPS: dict[str, tuple[Failure, str]] = {
    "max_tokens": ("crash", CONTEXT_FULL),
    "max_turn_requests": ("stuck", "reached its limit of requests in a turn"),
    "refusal": ("crash", "refused the task"),
    "cancelled": ("crash", "cancelled its turn"),
}
AFTER_A_REFUSAL = "Your role may not do that, and nobody can be asked. Go on without it, and give your answer."
MAX_REMINDERS = 5
READING_MODES = ("read-only", "ask")

Result = dict[str, Any]
"""An answer as the agent sent it. The SDK's types would drop fields that agents still use, such as `models`."""


class Session:
    def __init__(
        self,
        connection: Connection,
        job: Job,
        turn: AcpTurn,
        program: AcpProgram,
        capabilities: schema.ClientCapabilities,
    ) -> None:
        self._connection, self._job, self._turn = connection, job, turn
        self._program, self._capabilities = program, capabilities
        self._id = ""
        self._is_resumed = False

    async def run(self) -> None:
        """Takes the turn to its end, and leaves the outcome in the `AcpTurn`."""
        turn = self._turn
        try:
            await self._talk()
        except RequestError as error:
            turn.give_up(*_failure_of(error))
        except ConnectionError:
            pass  # the program has ended, and its stderr says why
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            turn.give_up("crash", f"{turn.worker} sent an answer that is not ACP: {type(error).__name__}: {error}")

    async def cancel(self) -> None:
        """Asks the agent to end its turn, so that it can save the conversation and report what it has used."""
        self._turn.is_cancelled = True
        with suppress(ConnectionError):
            await self._connection.send_notification(AGENT_METHODS["session_cancel"], {"sessionId": self._id})

    async def _talk(self) -> None:
        job, turn = self._job, self._turn
        client = schema.Implementation(name="oh-my-crew", version=version("oh-my-crew"))
        hello = schema.InitializeRequest(
            protocol_version=PROTOCOL_VERSION, client_capabilities=self._capabilities, client_info=client
        )
        agent = await self._ask("initialize", hello)
        if (spoken := agent["protocolVersion"]) != PROTOCOL_VERSION:
            turn.give_up("setup", f"{turn.worker} speaks version {spoken} of ACP, and omc {PROTOCOL_VERSION}.")
            return
        session = await self._open_logged_in(agent)
        turn.begin(self._id, self._is_resumed)
        if job.level == "read-only":
            await self._choose_reading_mode(session)
        await self._choose_model(session)
        if not turn.should_stop():
            await self._prompt(job.follow_up if self._is_resumed and job.follow_up else whole_message(job))

    async def _open_logged_in(self, agent: Result) -> Result:
        """Authenticates only if the agent asks, since that can replace the user's saved login or open a browser."""
        offered = [method["id"] for method in agent.get("authMethods") or ()]
        login = next((method for method in self._program.logins if method in offered), None)
        abilities = agent.get("agentCapabilities") or {}
        try:
            return await self._open(abilities)
        except RequestError as error:
            if error.code != AUTH_REQUIRED or not login:
                raise
        await self._ask("authenticate", schema.AuthenticateRequest(method_id=login))
        return await self._open(abilities)

    async def _open(self, abilities: Result) -> Result:
        """Resumes the job's conversation if the agent can, and else starts one."""
        job = self._job
        where: Result = {"cwd": str(job.cwd), "mcp_servers": _servers(job)}
        can_resume = (abilities.get("sessionCapabilities") or {}).get("resume") is not None
        if job.conversation and (can_resume or abilities.get("loadSession")):
            try:
                if can_resume:
                    request = schema.ResumeSessionRequest(session_id=job.conversation, **where)
                    session = await self._ask("session_resume", request)
                else:
                    session = await self._ask(
                        "session_load", schema.LoadSessionRequest(session_id=job.conversation, **where)
                    )
                self._id, self._is_resumed = job.conversation, True
                return session
            except RequestError as error:
                if _failure_of(error)[0] != "crash":
                    raise
                job.log.line("The earlier conversation is lost, so a new one starts.")
        session = await self._ask("session_new", schema.NewSessionRequest(**where))
        self._id = schema.NewSessionResponse(session_id=session["sessionId"]).session_id
        return session

    async def _choose_reading_mode(self, session: Result) -> None:
        """Lets the agent's own limits add to omc's. A plan mode is none: it ends with a plan in place of an answer."""
        offered = [mode["id"] for mode in (session.get("modes") or {}).get("availableModes", ())]
        if mode := next((mode for mode in READING_MODES if mode in offered), None):
            await self._ask("session_set_mode", schema.SetSessionModeRequest(session_id=self._id, mode_id=mode))

    async def _choose_model(self, session: Result) -> None:
        """A tier leaves the choice to the agent. A model that the user named is used, or the turn fails."""
        job, turn = self._job, self._turn
        option, older_list = _option(session, "model"), session.get("models") or {}
        current = option.get("currentValue") or older_list.get("currentModelId")
        turn.model = str(current) if current else None
        if not tier_of(job.model) and job.model != current:
            try:
                if option:
                    session = await self._set(option, _choices(option).get(job.model, job.model))
                else:
                    choice = {"sessionId": self._id, "modelId": job.model}
                    await self._connection.send_request("session/set_model", choice)
            except RequestError as error:
                offered = [*_choices(option).values(), *(m["modelId"] for m in older_list.get("availableModels", ()))]
                others = f" It offers {some(list(dict.fromkeys(offered)), 12)}." if offered else ""
                turn.give_up("setup", f"{turn.worker} cannot use the model {job.model}: {error}.{others}")
                return
            turn.model = job.model
        effort = _option(session, "thought_level")
        if job.effort and job.effort in _choices(effort):
            await self._set(effort, _choices(effort)[job.effort])

    async def _set(self, option: Result, value: str) -> Result:
        request = schema.SetSessionConfigOptionSelectRequest(session_id=self._id, config_id=option["id"], value=value)
        return await self._ask("session_set_config_option", request)

    async def _prompt(self, text: str) -> None:
        """Sends the text. Some agents end their turn when they are refused something, and are told to go on."""
        turn = self._turn
        turn.is_prompted = True
        for message in (text, *[AFTER_A_REFUSAL] * MAX_REMINDERS):
            turn.last_was_refused = False
            content = schema.TextContentBlock(type="text", text=message.encode(errors="replace").decode())
            request = schema.PromptRequest(session_id=self._id, prompt=[content], field_meta=self._program.prompt_meta)
            result = await self._ask("session_prompt", request)
            turn.on_prompt_result(result)
            if turn.is_cancelled:  # some agents call that the end of their turn
                return
            reason = result["stopReason"]
            if not (turn.last_was_refused and reason in ("end_turn", "cancelled")):
                break
        if reason != "end_turn":
            failure, what = STOPS.get(reason, ("crash", f"stopped: {reason}"))
            turn.give_up(failure, f"{turn.worker} {what}")
        elif turn.text or turn.calls:
            turn.finished = True
        else:
            turn.error = f"{turn.worker} ended its turn with no answer. {turn.stderr.text()}".strip()

    async def _ask(self, method: str, request: BaseModel) -> Result:
        params = request.model_dump(mode="json", by_alias=True, exclude_none=True, exclude_unset=True)
        return dict(await self._connection.send_request(AGENT_METHODS[method], params) or {})


def _servers(job: Job) -> list[schema.McpServerStdio]:
    if not gets_code_tools(job):
        return []
    server = code_tools.server(job)
    env = [schema.EnvVariable(name=name, value=value) for name, value in server["env"].items()]
    return [schema.McpServerStdio(name=code_tools.SERVER, command=server["command"], args=server["args"], env=env)]


def _option(session: Result, category: str) -> Result:
    """The session's setting of this category, or nothing."""
    options = session.get("configOptions") or ()
    return next((each for each in options if category in (each.get("category"), each.get("id"))), {})


def _choices(option: Mapping[str, Any]) -> dict[str, str]:
    """The values of a setting, each by its name and by itself."""
    choices = [choice for entry in option.get("options", ()) for choice in entry.get("options", [entry])]
    return {choice[key]: choice["value"] for key in ("name", "value") for choice in choices}


def _failure_of(error: RequestError) -> tuple[Failure, str]:
    """Classifies an agent's error. Some agents use the API's HTTP status as its code."""
    data = error.data if isinstance(error.data, str) else json.dumps(error.data, ensure_ascii=False)
    status = f" (status {error.code})" if error.code in range(400, 600) else ""
    detail = f"{error}{status} {data if error.data else ''}".strip()
    if OUT_OF_CREDIT.search(detail):
        return "login", detail
    failure = FAILURES.get(error.code) or classify(detail)
    return "login" if error.code == AUTH_REQUIRED and failure == "crash" else failure, detail
