"""GitHub and GitHub Enterprise."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any
from urllib.parse import quote

from omc.pull_requests.forges.client import ApiClient, ApiError
from omc.pull_requests.forges.contract import Comment, Job, JobState, Proposal, PullRequest, Repository

JOB_STATES: dict[str | None, JobState] = {
    "success": "passed",
    "neutral": "passed",
    "skipped": "passed",
    "failure": "failed",
    "timed_out": "failed",
    "startup_failure": "failed",
    "error": "failed",
    "pending": "running",
    None: "running",
}
HUNK_LINES = 8
REVIEW_FACTS = """
query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviews(last: 100) { nodes { author { login } authorCanPushToRepository } }
      reviewThreads(last: 100) { nodes { isResolved comments(first: 1) { nodes { fullDatabaseId } } } }
    }
  }
}
"""


class GitHub:
    max_body_length = 65_536

    def __init__(self, client: ApiClient, path: str) -> None:
        self._client, self._path = client, path
        self._root = f"repos/{path}"

    def user(self) -> str:
        try:
            return str(self._client.get("user")["login"])
        except ApiError:  # an app's token, as in Actions, belongs to no user
            return ""

    def repository(self) -> Repository:
        data = self._client.get(self._root)
        ancestors = [data[key]["full_name"] for key in ("parent", "source") if data.get(key)]
        permissions = data.get("permissions", {})
        # An app's token is shown no permission at all, whatever it may do.
        can_push = permissions.get("push") or not any(permissions.values())
        return Repository(data["full_name"], can_push, tuple(ancestors))

    def find(self, source: str, branch: str) -> PullRequest | None:
        found = self._client.get(f"{self._root}/pulls", head=_head(source, branch), state="open")
        return _pull_request(found[0]) if found else None

    def create(self, proposal: Proposal) -> PullRequest:
        fields: dict[str, object] = {
            "head": proposal.branch,
            "base": proposal.base_branch,
            "title": proposal.title,
            "body": proposal.body,
            "draft": proposal.is_draft,
        }
        if proposal.source != self._path:
            fields["head"] = _head(proposal.source, proposal.branch)
            if _owner(proposal.source) == _owner(self._path):
                fields["head_repo"] = proposal.source
        return _pull_request(self._client.send("POST", f"{self._root}/pulls", fields))

    def get(self, number: int) -> PullRequest:
        return _pull_request(self._client.get(f"{self._root}/pulls/{number}"))

    def set_body(self, number: int, body: str) -> None:
        self._client.send("PATCH", f"{self._root}/pulls/{number}", {"body": body})

    def jobs(self, pull: PullRequest) -> list[Job]:
        return self.jobs_of_commit(pull.head)

    def jobs_of_commit(self, commit: str) -> list[Job]:
        runs_of_suite = defaultdict(list)
        for run in self._client.get_all(f"{self._root}/commits/{commit}/check-runs", "check_runs"):
            runs_of_suite[(run.get("check_suite") or {}).get("id")].append(self._job(run))
        # A workflow that ran twice on one commit, as after an edit of the title, has the jobs of both runs listed.
        of_workflows = {}
        for run in sorted(self._workflow_runs(commit), key=lambda run: run["id"]):
            jobs = runs_of_suite.pop(run.get("check_suite_id", 0), [])
            of_workflows[run["workflow_id"], run["event"]] = _jobs_of_workflow(run, jobs)
        statuses = self._client.get_all(f"{self._root}/commits/{commit}/status", "statuses")
        reported = [
            Job(each["context"], JOB_STATES.get(each["state"], "stopped"), each.get("description") or "")
            for each in statuses
        ]
        return list(chain(*of_workflows.values(), *runs_of_suite.values(), reported))

    def log(self, job: Job) -> str:
        return self._client.get_text(job.log_path) if job.log_path else ""

    def comments(self, number: int) -> list[Comment]:
        reviews = self._client.get_all(f"{self._root}/pulls/{number}/reviews")
        on_lines = self._client.get_all(f"{self._root}/pulls/{number}/comments")
        conversation = self._client.get_all(f"{self._root}/issues/{number}/comments")
        withdrawn = {each["id"] for each in reviews if each["state"] in ("PENDING", "DISMISSED")}
        return [
            *(_comment("review", each) for each in reviews if each["state"] in ("COMMENTED", "CHANGES_REQUESTED")),
            *_line_comments([each for each in on_lines if each.get("pull_request_review_id") not in withdrawn]),
            *(_comment("comment", each) for each in conversation),
        ]

    def resolved_threads(self, number: int) -> set[str]:
        resolved = [each for each in self._review_facts(number, "reviewThreads") if each["isResolved"]]
        return {str(first["fullDatabaseId"]) for each in resolved for first in each["comments"]["nodes"]}

    def can_write(self, author: str, number: int) -> bool:
        try:
            access = self._client.get(f"{self._root}/collaborators/{quote(author, safe='')}/permission")
        except ApiError:
            # Only those who can push may ask that, so a contributor with a fork learns it from the reviews.
            reviews = self._review_facts(number, "reviews")
            writers = {
                each["author"]["login"] for each in reviews if each["authorCanPushToRepository"] and each["author"]
            }
            return author in {*writers, _owner(self._path)}
        return access["permission"] in ("admin", "write")

    def add_comment(self, number: int, body: str) -> None:
        self._client.send("POST", f"{self._root}/issues/{number}/comments", {"body": body})

    def _job(self, run: dict[str, Any]) -> Job:
        output = run.get("output") or {}
        summary = "\n".join(filter(None, map(output.get, ("title", "summary", "text"))))
        is_of_actions = (run.get("app") or {}).get("slug", "github-actions") == "github-actions"
        log_path = f"{self._root}/actions/jobs/{run['id']}/logs" if is_of_actions else ""
        return Job(run["name"], _state(run), summary, log_path)

    def _workflow_runs(self, commit: str) -> list[Any]:
        try:
            return self._client.get_all(f"{self._root}/actions/runs", "workflow_runs", head_sha=commit)
        except ApiError:  # a server without Actions, or a token that may not read them
            return []

    def _review_facts(self, number: int, name: str) -> list[Any]:
        """One of the lists that only the GraphQL API has. It is empty if the forge does not give it."""
        owner, _, repository = self._path.partition("/")
        query = {"query": REVIEW_FACTS, "variables": {"owner": owner, "name": repository, "number": number}}
        try:
            answer = self._client.send("POST", "graphql", query)
            return list(answer["data"]["repository"]["pullRequest"][name]["nodes"])
        except (ApiError, KeyError, TypeError):
            return []


def _state(run: dict[str, Any]) -> JobState:
    """Of a check run or a workflow run."""
    needs_a_person = run["status"] in ("waiting", "action_required")
    return "stopped" if needs_a_person else JOB_STATES.get(run["conclusion"], "stopped")


def _jobs_of_workflow(run: dict[str, Any], jobs: list[Job]) -> list[Job]:
    """The run stands for itself if no job explains its state, as when it awaits approval or its file is faulty."""
    state = _state(run)
    if state == "passed":  # so a job that failed was allowed to
        return [replace(job, state="passed") for job in jobs]
    if any(job.state != "passed" for job in jobs):
        return jobs
    summary = f"The workflow {run['path']} failed outside any job, as it does if that file is not valid."
    return [*jobs, Job(run.get("name") or run["path"], state, summary)]


def _owner(path: str) -> str:
    return path.partition("/")[0]


def _head(source: str, branch: str) -> str:
    return f"{_owner(source)}:{branch}"


def _pull_request(data: dict[str, Any]) -> PullRequest:
    return PullRequest(
        number=data["number"],
        url=data["html_url"],
        state="merged" if data.get("merged") or data.get("merged_at") else data["state"],
        head=data["head"]["sha"],
        base_branch=data["base"]["ref"],
        body=data.get("body") or "",
        has_conflict=data.get("mergeable") is False,  # it is null while GitHub works it out
    )


def _comment(kind: str, data: dict[str, Any], place: str = "", context: str = "", thread: str = "") -> Comment:
    user = data.get("user") or {"login": "ghost"}
    is_bot = user.get("type") == "Bot" or user["login"].endswith("[bot]")
    return Comment(f"{kind}-{data['id']}", user["login"], data.get("body") or "", is_bot, place, context, thread)


def _line_comments(on_lines: list[dict[str, Any]]) -> Iterator[Comment]:
    said: dict[str, list[str]] = defaultdict(list)
    for each in on_lines:
        thread = str(each.get("in_reply_to_id") or each["id"])
        lines = "-".join(str(each[key]) for key in ("start_line", "line") if each.get(key))
        place = f"{each['path']}:{lines}" if lines else each["path"]
        hunk = (each.get("diff_hunk") or "").splitlines()[-HUNK_LINES:]
        comment = _comment("line", each, place, "\n".join([*hunk, *said[thread]]), thread)
        said[thread].append(f"{comment.author}: {comment.text}")
        yield comment
