"""GitLab, whose pull requests are called merge requests."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from omc.pull_requests.forges.client import ApiClient, ApiError
from omc.pull_requests.forges.contract import Comment, Job, JobState, Proposal, PullRequest, Repository

DEVELOPER = 30
"""The lowest access level that may push."""
JOB_STATES: dict[str, JobState] = {
    "success": "passed",
    "skipped": "passed",
    "failed": "failed",
    "canceled": "stopped",
    "canceling": "stopped",
    "manual": "stopped",
}
FAILURES_OF_THE_CODE = (None, "script_failure", "job_execution_timeout", "unknown_failure")
TOKEN_USER = re.compile(r"(project|group)_\d+_bot|service_account_")


class GitLab:
    max_body_length = 1_000_000

    def __init__(self, client: ApiClient, path: str) -> None:
        self._client = client
        self._root = _project(path)
        self._user_ids: dict[str, int] = {}

    def user(self) -> str:
        return str(self._client.get("user")["username"])

    def repository(self) -> Repository:
        data = self._client.get(self._root)
        levels = [access["access_level"] for access in (data.get("permissions") or {}).values() if access]
        parent = data.get("forked_from_project")
        return Repository(
            path=data["path_with_namespace"],
            # Access that comes through an invited group is not always listed there.
            can_push=max(levels, default=0) >= DEVELOPER or self._is_developer(self._client.get("user")["id"]),
            forked_from=(parent["path_with_namespace"],) if parent else (),
            template=data.get("merge_requests_template") or "",
        )

    def find(self, source: str, branch: str) -> PullRequest | None:
        source_id = self._client.get(_project(source))["id"]
        found = self._client.get_all(f"{self._root}/merge_requests", source_branch=branch, state="opened")
        return next((_pull_request(each) for each in found if each["source_project_id"] == source_id), None)

    def create(self, proposal: Proposal) -> PullRequest:
        fields = {
            "source_branch": proposal.branch,
            "target_branch": proposal.base_branch,
            "target_project_id": self._client.get(self._root)["id"],
            "title": f"Draft: {proposal.title}" if proposal.is_draft else proposal.title,
            "description": proposal.body,
        }
        return _pull_request(self._client.send("POST", f"{_project(proposal.source)}/merge_requests", fields))

    def get(self, number: int) -> PullRequest:
        return _pull_request(self._client.get(f"{self._root}/merge_requests/{number}"))

    def set_body(self, number: int, body: str) -> None:
        self._client.send("PUT", f"{self._root}/merge_requests/{number}", {"description": body})

    def jobs(self, pull: PullRequest) -> list[Job]:
        pipeline = self._client.get(f"{self._root}/merge_requests/{pull.number}").get("head_pipeline")
        return self._jobs_in(pipeline) if pipeline and self._has_tested(pipeline, pull.head) else []

    def jobs_of_commit(self, commit: str) -> list[Job]:
        newest_first = self._client.get(f"{self._root}/pipelines", sha=commit)
        return self._jobs_in(newest_first[0]) if newest_first else []

    def log(self, job: Job) -> str:
        return self._client.get_text(job.log_path) if job.log_path else ""

    def comments(self, number: int) -> list[Comment]:
        return [comment for each in self._discussions(number) for comment in self._comments_in(each)]

    def resolved_threads(self, number: int) -> set[str]:
        return {each["id"] for each in self._discussions(number) if each["notes"][-1].get("resolved")}

    def can_write(self, author: str, number: int) -> bool:
        user_id = self._user_ids[author]
        return self._is_developer(user_id) and not self._client.get(f"users/{user_id}").get("bot")

    def add_comment(self, number: int, body: str) -> None:
        self._client.send("POST", f"{self._root}/merge_requests/{number}/notes", {"body": body})

    def _is_developer(self, user_id: int) -> bool:
        try:
            return bool(self._client.get(f"{self._root}/members/all/{user_id}")["access_level"] >= DEVELOPER)
        except ApiError:
            return False

    def _has_tested(self, pipeline: dict[str, Any], head: str) -> bool:
        """A pipeline may run on the head, or on its merge with the base. Just after a push, it is still the old one."""
        if pipeline["sha"] == head:
            return True
        if not pipeline["ref"].endswith(("/merge", "/train")):
            return False
        merge = self._client.get(f"projects/{pipeline['project_id']}/repository/commits/{pipeline['sha']}")
        return head in merge["parent_ids"]

    def _jobs_in(self, pipeline: dict[str, Any]) -> list[Job]:
        """Its jobs and those of its child pipelines. The pipeline stands for itself if no job explains its state."""
        project = f"projects/{pipeline['project_id']}"
        listed = self._client.get_all(f"{project}/pipelines/{pipeline['id']}/jobs")
        jobs = [Job(each["name"], _state(each), log_path=f"{project}/jobs/{each['id']}/trace") for each in listed]
        for trigger in self._trigger_jobs(f"{project}/pipelines/{pipeline['id']}"):
            child = trigger.get("downstream_pipeline") or {}
            if child.get("project_id") == pipeline["project_id"] and not trigger.get("allow_failure"):
                jobs += self._jobs_in(child)
        whole = Job("pipeline", _state(pipeline), pipeline.get("yaml_errors") or "")
        is_explained = whole.state == "passed" or any(job.state != "passed" for job in jobs)
        return jobs if jobs and is_explained else [*jobs, whole]

    def _trigger_jobs(self, pipeline_path: str) -> list[Any]:
        try:
            return self._client.get_all(f"{pipeline_path}/bridges")
        except ApiError:  # that name is deprecated since GitLab 19.2, and older servers lack the new one
            return self._client.get_all(f"{pipeline_path}/trigger_jobs")

    def _discussions(self, number: int) -> list[Any]:
        return self._client.get_all(f"{self._root}/merge_requests/{number}/discussions")

    def _comments_in(self, discussion: dict[str, Any]) -> Iterator[Comment]:
        said: list[str] = []
        for note in discussion["notes"]:
            # An internal note must not be answered in public.
            if note.get("system") or note.get("internal") or note.get("confidential"):
                continue
            author, position = note["author"]["username"], note.get("position") or {}
            self._user_ids[author] = note["author"]["id"]
            place = ":".join(str(position[key]) for key in ("new_path", "new_line") if position.get(key))
            is_bot = bool(TOKEN_USER.match(author))
            yield Comment(f"note-{note['id']}", author, note["body"], is_bot, place, "\n".join(said), discussion["id"])
            said.append(f"{author}: {note['body']}")


def _project(path: str) -> str:
    return f"projects/{quote(path, safe='')}"


def _pull_request(data: dict[str, Any]) -> PullRequest:
    return PullRequest(
        number=data["iid"],
        url=data["web_url"],
        state="open" if data["state"] in ("opened", "locked") else data["state"],
        head=data["sha"] or "",
        base_branch=data["target_branch"],
        body=data.get("description") or "",
        has_conflict=bool(data.get("has_conflicts")),
    )


def _state(job: dict[str, Any]) -> JobState:
    state = JOB_STATES.get(job["status"], "running")
    if job.get("allow_failure") and state != "running":
        return "passed"
    return "stopped" if state == "failed" and job.get("failure_reason") not in FAILURES_OF_THE_CODE else state
