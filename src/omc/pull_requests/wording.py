"""Writes a commit's message and a pull request's description: by a cheap read-only turn, or else by code."""

import re
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import ValidationError

from omc.agents.roster import Role
from omc.agents.routing import assign
from omc.agents.workers import find_worker
from omc.agents.workers.answers import last_json_object
from omc.agents.workers.contract import Reply
from omc.core.errors import OmcError
from omc.core.text import clip, fenced, one_line
from omc.engine.journal import SET_ASIDE, Journal
from omc.engine.result import RunResult
from omc.engine.spec import Spec
from omc.engine.steps import AskAgent
from omc.execution.context import RunContext
from omc.execution.diffs import diff_for_reviewer
from omc.execution.readers_view import ReadersView
from omc.execution.turns import Turn, TurnRunner
from omc.gate.journal_steps import ShowDiff
from omc.pull_requests import templates
from omc.pull_requests.commit_style import CommitStyle, area_of_change, kind_of_change
from omc.pull_requests.public_text import without_private_details, without_side_effects
from omc.pull_requests.state import Wording
from omc.runs import store
from omc.runs.prepare_resume import with_present_settings
from omc.runs.settings import settings_for
from omc.turns.brief_parts import bullets, paragraphs, section

PART = "commit-writer"
PROMPT = "You write a commit's message and a pull request's description for a finished change. You change nothing."
TASK = """\
Describe the diff below for this project's maintainers. Say only what the diff and the task show, and claim no test run.
Describe the change, and not the steps that led to it. What follows is all that you need.

Answer with one JSON object:
- "subject": one line of at most {limit} characters, in the form and language of the project's recent subjects.
- "body": why the change is made, in plain text wrapped at 72 columns. Leave it empty if the subject says it all.
- "description": {description}"""
NEW_DESCRIPTION = "the pull request's description in markdown: what changes for users, and why. Keep it short."
FILLED_TEMPLATE = "the template below, filled in briefly. Keep every heading and checkbox, and tick none."
UPDATED_DESCRIPTION = "empty, unless this commit makes the present description wrong. Then give all of it, corrected."
MAX_DIFF_LENGTH = 30_000
MAX_BODY_LENGTH = 3000
MAX_LISTED_FILES = 15
TIMEOUT_SECONDS = 180
VERBS = {"A": "Add", "D": "Remove", "M": "Update", "T": "Update"}
POLITE_OPENING = re.compile(
    r"^(?:(?:please|(?:can|could|would) you|i(?: want| need|'d like) you to|now|also),? )+", re.I
)
TRAILER = re.compile(r"^(?:[\w-]+-by|omc-run): .*\n?", re.I | re.M)
SKIPS_CI = re.compile(r" ?\[(?:skip[ -](?:ci|actions)|(?:ci|actions)[ -]skip|no ci)\]|^skip-checks:.*", re.I | re.M)


@dataclass(frozen=True)
class Change:
    """A commit that is to be made."""

    parent: str
    style: CommitStyle
    purpose: str
    """What was asked for: the run's goal, or its latest reply."""
    is_first: bool
    template: str = ""
    description: str = ""
    """What the pull request says so far."""


class Writer:
    """The caller must own the run."""

    def __init__(self, context: RunContext, run: RunResult, change: Change) -> None:
        self._context, self._run, self._change = context, run, change
        self._files = context.repository.changes(change.parent, str(run.commit))

    def write(self, refusal: str = "") -> Wording:
        """`refusal` is what a hook said of an earlier message."""
        by_code = self.by_code()
        answer = self._ask(refusal)
        if not answer:
            return by_code
        description = self._checked_description(answer.description)
        # The hook's own words decide then, and not what omc has read of the project's style.
        subject = one_line(answer.subject, 200) if refusal else self._in_style(answer.subject)
        return self._public(Wording(subject=subject, body=answer.body, description=description or by_code.description))

    def by_code(self) -> Wording:
        change = self._change
        summary = clip(change.purpose.strip().lstrip("# "), MAX_BODY_LENGTH)
        first_sentence = re.split(r"(?<=[a-z]{2}[.?!:]) +(?=[A-Z])|\n", POLITE_OPENING.sub("", summary))[0]
        subject = self._in_style(first_sentence.rstrip("?!:"))
        description = templates.with_summary(change.template, without_side_effects(summary)) if change.is_first else ""
        return self._public(Wording(subject=subject, body=_list_of(self._files), description=description))

    def _in_style(self, subject: str) -> str:
        style, git, proof = self._change.style, self._context.repository, self._run.proof
        mends = not self._change.is_first or bool(proof and proof.kind == "fixed")
        area = area_of_change(git, self._change.parent, self._files) if style.names_areas else ""
        kind = kind_of_change(self._files, POLITE_OPENING.sub("", self._change.purpose), mends)
        return style.conform(self._without_private_details(subject), kind, area)

    def _checked_description(self, description: str) -> str:
        template = self._change.template
        if not description.strip():
            return ""
        safe = without_side_effects(description, {line.strip() for line in template.splitlines()})
        if templates.follows(safe, template):
            return templates.unticked(safe, template)
        return templates.with_summary(template, templates.unticked(safe, "")) if self._change.is_first else ""

    def _public(self, wording: Wording) -> Wording:
        subject, body, description = map(self._without_private_details, wording.model_dump().values())
        body = SKIPS_CI.sub("", TRAILER.sub("", clip(body, MAX_BODY_LENGTH)))
        return Wording(subject=SKIPS_CI.sub("", subject).strip(), body=body.strip(), description=description.strip())

    def _without_private_details(self, text: str) -> str:
        return without_private_details(text, self._context.spec.place.workspace)

    def _ask(self, refusal: str) -> Wording | None:
        money_left = store.money_left(self._run.id)
        if money_left is not None and money_left <= 0:
            return None
        try:
            reply = self._take_turn(refusal, money_left)
            answer = Wording.model_validate(last_json_object(reply.text))
        except (OmcError, ValidationError):
            self._context.tell("info", "No model wrote the commit's message, so it is made from the task.")
            return None
        return answer if answer.subject.strip() else None

    def _take_turn(self, refusal: str, money_left: float | None) -> Reply:
        """Runs the turn, and adds its time and cost to the run's under a key that no replay reads."""
        spec = self._context.spec
        spec = with_present_settings(spec, settings_for({}, spec.place)[1], {})
        spec = spec.model_copy(update={"roles": {PART: _cheap_role(spec)}})
        context = RunContext(spec, self._context.listener, self._context.stopping)
        journal, key = Journal(spec.id), f"{PART}:1{SET_ASIDE}{uuid.uuid4().hex[:8]}"
        step = AskAgent(name=PART, part=PART, brief="", commit=str(self._run.commit), timeout=TIMEOUT_SECONDS)
        began = time.monotonic()
        number = journal.begin(key, step)
        step = step.model_copy(update={"brief": self._brief(refusal, number)})
        reply = TurnRunner(context).run(step, Turn(key, number, money_left))
        journal.record(key, reply, time.monotonic() - began)
        totals = {"cost_usd": journal.spent.cost_usd, "seconds": round(journal.spent.seconds, 2)}
        store.save(store.stored_result(spec.id).model_copy(update=totals))
        return reply

    def _brief(self, refusal: str, step_number: int) -> str:
        context, change, style = self._context, self._change, self._change.style
        wanted = ShowDiff(name="diff", old=change.parent, new=str(self._run.commit))
        diff = diff_for_reviewer(context, ReadersView(context.repository, context.spec), wanted, step_number)
        if change.is_first:
            asked = FILLED_TEMPLATE if change.template else NEW_DESCRIPTION
        else:
            asked = UPDATED_DESCRIPTION if change.description else "empty."
        return paragraphs(
            TASK.format(limit=style.max_length, description=asked),
            section("The task", fenced(clip(change.purpose, 6000))),
            section("Recent subjects", bullets(style.examples)),
            section("The project's rules for messages", style.rules and fenced(style.rules)),
            section("The template", fenced(change.template, "markdown") if change.template and change.is_first else ""),
            section("The present description", change.description and fenced(change.description, "markdown")),
            section("The project's hook refused an earlier message", refusal and fenced(refusal)),
            section("Files", _list_of(self._files, 100)),
            section("Diff", fenced(clip(diff, MAX_DIFF_LENGTH), "diff")),
        )


def _cheap_role(spec: Spec) -> Role:
    """The author's worker on its cheapest tier, unless that would send the code to another vendor."""
    author = spec.roles.get("author") or spec.roles[spec.members[0]]
    cheap = Role(name=PART, prompt=PROMPT, tier="haiku", worker=author.worker, fallback_models=author.fallback_models)
    authors_route, cheap_route = assign(author, spec.config), assign(cheap, spec.config)
    worker = find_worker(authors_route.worker, spec.config, spec.place.workspace)
    is_same_vendor = worker.provider(authors_route.models[0]) == worker.provider(cheap_route.models[0])
    return cheap if is_same_vendor else cheap.model_copy(update={"model": authors_route.models[0]})


def _list_of(files: Mapping[str, str], most: int = MAX_LISTED_FILES) -> str:
    lines = [f"{VERBS[change]} {one_line(path, 200)}" for path, change in list(files.items())[:most]]
    more = [f"Change {len(files) - most} more"] if len(files) > most else []
    return bullets([*lines, *more])
