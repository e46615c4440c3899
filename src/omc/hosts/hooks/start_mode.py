"""Starts a run from a keyword such as `ralph:` in a conversation. Before the model's turn, it only takes a snapshot."""

import re
from dataclasses import replace
from pathlib import Path

from omc.core.errors import UsageError, refuse_unused, unknown_name
from omc.core.redact import Masker, redact
from omc.core.text import clip, code_span, one_line, some
from omc.hosts.hooks.event import Answer, Event
from omc.hosts.keywords import split_flags
from omc.hosts.transcript import recent_exchange
from omc.runs import hosted
from omc.runs.billing import billing_lines
from omc.runs.prepare import Prepared, prepare
from omc.runs.request import RunRequest
from omc.runs.start_summary import bills_of
from omc.toolchains import is_known_runner
from omc.turns.brief_parts import BLOCKED_INSTRUCTION
from omc.workflows.team.members import LINEUP

ULTRAWORK_ITERATIONS = 50
# Flags of `omc run` that a mode does not take. They are looked for at either end of a task, where a mode's flags go.
_COMMAND_LINE_FLAGS = (
    "max-cost|max-time|model|role|category|worker|reviewer|routing|permissions|plan|evaluator|from|apply|fresh|detach"
)
COMMAND_LINE_FLAG = re.compile(rf"\A(--(?:{_COMMAND_LINE_FLAGS}))[= ]|\s(--(?:{_COMMAND_LINE_FLAGS}))(?:[= ]\S+)?\Z")
THOROUGHNESS = {
    "quick": "Look only at the code that is plainly involved.",
    "medium": "Read the code involved, its callers and its tests.",
    "thorough": "Before you change anything, have omc:explore agents find every caller, test and similar case.",
}
LOOP = (
    "Each time you end your turn, omc itself runs the checks and the original tests, and an independent reviewer reads "
    "the diff. You are sent back until all of that passes, so a claim of success or a weakened test gains nothing. "
    "Do not commit unless you are asked to."
)
IN_PARALLEL = (
    "Lead this work. List its parts with omc's TaskCreate tool (blockedBy orders them), and keep them current with "
    "TaskUpdate; you are sent back while any is open. Give parts that touch different files to omc:executor agents, "
    "several at once, each with a brief that stands alone. Read what they changed, and join the parts yourself."
)


class ModeRequest:
    """A mode that a prompt or a model's tool call asks for. Creating one validates it and changes nothing."""

    def __init__(self, event: Event, mode: str, rest: str) -> None:
        self._event, self._mode = event, mode
        self._lineup = _leading_lineup(rest) if mode == "team" else ""
        self._task, self._flags = split_flags(rest.removeprefix(self._lineup))
        self._thoroughness = self._flag("thoroughness") or ("thorough" if mode == "ultrawork" else "")
        if self._thoroughness and self._thoroughness not in THOROUGHNESS:
            raise unknown_name("thoroughness", self._thoroughness, THOROUGHNESS)
        self._refuse_unsafe_flags()
        self._prepared = _with_ultrawork_limit(prepare(self._run_request()))
        self.run_id = self._prepared.spec.id
        self._refuse_unused_flags()
        if found := COMMAND_LINE_FLAG.search(self._task):
            warning = f"{found[1] or found[2]} is a flag of `omc run` only. Here it is read as part of the task."
            self._prepared.warnings.append(warning)

    def start(self, host_pid: int, answer: Answer) -> None:
        """Stores the run, and adds to the hook's answer what the model and the user are told."""
        event, spec = self._event, self._prepared.spec
        spec = spec.model_copy(update={"background": recent_exchange(event.text("transcript_path"))})
        works_at_once = spec.stages[0] in ("ralph", "qa", "review")
        hosted.arm(Prepared(spec, []), event.conversation, host_pid, is_briefed=works_at_once)
        signal = self._flag("completion-signal")
        checks = some((code_span(check.label, 100) for check in (*(spec.checks or ()), *spec.acceptance)), 4)
        standing = [
            f"omc's {spec.workflow} mode is on. The goal: {clip(spec.goal, 1000)}",
            LOOP if "author" in spec.roles else "",
            IN_PARALLEL if self._mode == "ultrawork" else "",
            THOROUGHNESS.get(self._thoroughness, ""),
            checks and f"The checks: {checks}",
            signal and f"When all is done, say: {one_line(signal)}",
            BLOCKED_INSTRUCTION if "author" in spec.roles else "",
        ]
        opening = "\n\n".join(filter(None, standing))
        marks = {"opening": opening, "signal": signal, "no diagnostics": self._flag("no-diagnostics"), "steering": ""}
        for key, value in marks.items():
            event.marks.set(key, Masker().mask(value))
        answer.context.append(opening)
        if works_at_once and spec.knowledge:
            answer.context.append(spec.knowledge)
        if not works_at_once:
            answer.context.append(
                "omc's own agents act first. End your turn now, with one short line and no tool call; "
                "omc will tell you if there is work for you."
            )
        limit = f", up to {spec.config.max_iterations} rounds" if "author" in spec.roles else ""
        answer.messages += [
            f"{spec.workflow} is on (run {spec.id}{limit}). `cancelomc` stops it.",
            *billing_lines(bills_of(spec), spec.config.max_cost),
            *self._prepared.warnings,
        ]

    def _refuse_unsafe_flags(self) -> None:
        """A model must not run any command as a check, nor excuse tests. A check's secret could not be stored."""
        checks = self._flags.get("check", [])
        if self._event.tool:
            for check in checks:
                if not is_known_runner(check):
                    raise UsageError(
                        f"{code_span(check)} is not a known test runner, so only the user can name it as a check."
                    )
            if "allow-failing" in self._flags:
                raise UsageError("Only the user can excuse failing tests.")
        if redact(" ".join(checks)) != " ".join(checks):
            raise UsageError("A check holds a secret. Put it in an environment variable.")

    def _refuse_unused_flags(self) -> None:
        """Refuses unused flags that only a conversation has. `prepare` has refused the others."""
        spec = self._prepared.spec
        unused = ["workflow"] if self._mode == "verify" else ["base"]
        if "author" not in spec.roles:
            unused += ["thoroughness", "completion-signal", "no-diagnostics"]
        given: dict[str, object] = {f"--{name}": self._flags.get(name) for name in unused}
        refuse_unused(f"The workflow {spec.workflow}", given | {"a line-up": self._lineup and not spec.members})

    def _flag(self, name: str) -> str:
        return self._flags.get(name, [""])[-1]

    def _run_request(self) -> RunRequest:
        checks = self._flags.get("check", [])
        request = RunRequest(
            task=self._task,
            cwd=self._event.cwd,
            host=self._event.host,
            team=self._lineup,
            # A model may add checks, but not put its own in place of the project's.
            checks=() if self._event.tool else checks,
            more_checks=checks if self._event.tool else (),
            protect=self._flags.get("protect", ()),
            allow_failing=self._flags.get("allow-failing", ()),
            max_iterations=self._flag("max-iterations") or None,
        )
        if self._mode == "verify":
            return replace(request, kind="verify", base=self._flag("base") or None)
        workflow = self._flag("workflow") or self._mode
        if workflow == "execute":
            if plan_file := self._plan_file():
                request = replace(request, task="", plan=plan_file)
            else:
                workflow = "ralph"
        if not (request.task or request.plan):
            raise UsageError(f"Say what to do, as in: {self._mode}: fix the failing tests")
        return replace(request, workflow=workflow, in_place=workflow != "team")

    def _plan_file(self) -> Path | None:
        """Returns the plan that the task names, or the latest if it is empty. None if it is a task in plain words."""
        plans = Path(self._event.settings["workspace"], ".omc/plans")
        name = self._task.removeprefix("@")
        if not name:
            if latest := max(plans.glob("*.md"), key=lambda file: file.stat().st_mtime, default=None):
                return latest
            raise UsageError("There is no plan in .omc/plans/. Name a file, or make one with ralplan.")
        candidates = [] if len(name) > 200 else [Path(self._event.cwd, name), plans / name, plans / f"{name}.md"]
        is_a_file_name = name.endswith((".md", ".json")) and " " not in name
        return next((file for file in candidates if file.is_file()), Path(name) if is_a_file_name else None)


def _leading_lineup(text: str) -> str:
    """Returns the line-up at the start of the text. A bare number is none, since a task may begin with one."""
    found = LINEUP.match(text)
    if found and ":" in found[0] and text[found.end() :][:1].isspace():
        return found[0]
    return ""


def _with_ultrawork_limit(prepared: Prepared) -> Prepared:
    """In a conversation, ultrawork gets more rounds than other workflows, unless the user has set a limit."""
    spec = prepared.spec
    if spec.workflow != "ultrawork" or "max_iterations" in spec.config.model_fields_set:
        return prepared
    config = spec.config.model_copy(update={"max_iterations": ULTRAWORK_ITERATIONS})
    return replace(prepared, spec=spec.model_copy(update={"config": config}))
