"""The git remote through which code travels."""

import math
import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from omc.core.errors import OmcError, UsageError
from omc.core.output import Tail
from omc.core.process import Supervisor
from omc.core.redact import MASK
from omc.core.text import one_line
from omc.git import repository

TIMEOUT_SECONDS = 600
GRACE_SECONDS = 25
WITHDRAWN = "it was withdrawn before it could be delivered"
ACCESS_HINT = "Check --remote, and that git can push there without asking for a login."
RETRY_PAUSES_SECONDS = (1, 4, 10)
USER_INFO = re.compile(r"(?i)(https?://)([^/\s]+)@")
NETWORK_URL = re.compile(r"(?:\w[\w+.-]*://(?:[^/]*@)?(\[.*?\]|[^/:]+)(?::\d*)?|(?:[^/@]*@)?([^/:]+):(?!//))([^?#]*)")


class RemoteError(OmcError):
    """A git command that talks to the remote has failed."""


class Withdrawn(RemoteError):
    """A request's ref is gone or has moved, which means that the coordinator has given the attempt up."""


@dataclass(frozen=True)
class Remote:
    """A git remote, as one checkout reaches it."""

    folder: Path
    """The checkout in which git commands run."""
    name: str
    url: str
    supervisor: Supervisor

    @property
    def repository(self) -> str:
        """A name for the repository that is the same over HTTPS and SSH, and holds no login."""
        found = NETWORK_URL.match(self.url)
        named = f"{(found[1] or found[2]).lower()}/{found[3].lstrip('/')}" if found else str(self._path)
        return named.rstrip("/").removesuffix(".git").rstrip("/")

    @property
    def _path(self) -> Path:
        return (self.folder / Path(self.url.removeprefix("file://")).expanduser()).resolve()

    @property
    def _name_for_lfs(self) -> str:
        """git-lfs takes a remote's name or a URL, but no path."""
        return f"file://{self._path}" if self.name == self.url and not NETWORK_URL.match(self.url) else self.name

    def without_login(self, text: str) -> str:
        """Masks the URL's login in text that an agent or check printed. Its user name may be a token of any shape."""
        found = USER_INFO.match(self.url)
        return text.replace(f"{found[2]}@", f"{MASK}@") if found else text

    def with_supervisor(self, supervisor: Supervisor) -> "Remote":
        return replace(self, supervisor=supervisor)

    def require_access(self) -> None:
        try:
            self.ask("push", "--dry-run", "--quiet", "--", self.name, "HEAD:refs/omc/probe")
        except RemoteError as error:
            raise UsageError(f"{error}\n{ACCESS_HINT}") from None

    def refs(self, prefix: str) -> list[str]:
        return self.ask("ls-remote", "--", self.name, f"{prefix}*").split()[1::2]

    def fetch(self, ref: str, known: str) -> None:
        """Fetches a ref. `known` is a commit that both sides probably have, which keeps the transfer small."""
        quietly = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--refmap=")
        self._with_retries(lambda: self.ask("fetch", *quietly, f"--negotiation-tip={known}", "--", self.name, ref))

    def push(self, *refspecs: str, lease: str = "") -> None:
        """Force-pushes. With `lease`, as `REF:COMMIT`, only if that ref still holds that commit."""
        flags = ("--quiet", "--no-follow-tags", "--no-signed", f"--force-with-lease={lease}" if lease else "--force")
        self._with_retries(lambda: self.ask("push", *flags, "--", self.name, *refspecs))

    def upload_to_lfs(self, digests: list[str]) -> None:
        self._with_retries(lambda: self.ask("lfs", "push", "--object-id", "--", self._name_for_lfs, *digests))

    def download_from_lfs(self, commit: str) -> None:
        """Downloads all LFS files of a commit, whatever `lfs.fetchinclude` and `lfs.fetchexclude` say."""
        self._with_retries(
            lambda: self.ask("lfs", "fetch", "--include=", "--exclude=", "--", self._name_for_lfs, commit)
        )

    def ask(self, *args: str) -> str:
        """Runs a git command once, with a time limit, since a cut connection would keep git waiting for ever."""
        out: list[bytes] = []
        errors = Tail(4000)
        ended = self.supervisor.run(
            ["git", *(word for setting in repository.SETTINGS for word in ("-c", setting)), *args],
            cwd=self.folder,
            env={**repository.environment(), "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"},
            timeout=TIMEOUT_SECONDS,
            stdout=out.append,
            stderr=errors.add,
        )
        if ended.code or ended.timed_out:
            cause = "it did not end in time" if ended.timed_out else USER_INFO.sub(r"\1", errors.text())
            if re.search(r"stale info|couldn't find remote ref", cause):
                raise Withdrawn(WITHDRAWN)
            raise RemoteError(f"git {args[0]} failed for {self.repository}: {one_line(cause, 600)}")
        return os.fsdecode(b"".join(out))

    def _with_retries(self, call: Callable[[], object]) -> None:
        for pause in RETRY_PAUSES_SECONDS:
            try:
                call()
            except RemoteError as error:
                if self.supervisor.stopping() or isinstance(error, Withdrawn):
                    raise
                time.sleep(pause)
            else:
                return
        call()


def with_grace_period(supervisor: Supervisor) -> Supervisor:
    """A supervisor that stops a while after this one: a stopping run still fetches work, but never hangs on that."""
    deadline = math.inf

    def is_overdue() -> bool:
        nonlocal deadline
        if supervisor.stopping():
            deadline = min(deadline, time.monotonic() + GRACE_SECONDS)
        return time.monotonic() > deadline

    return replace(supervisor, stopping=is_overdue)


def is_url(name: str) -> bool:
    return bool(re.search(r"[:/]", name))


def find_remote(folder: Path, name: str, supervisor: Supervisor) -> Remote:
    """Finds a remote by its name in the checkout, or by a URL or path."""
    if USER_INFO.match(name):
        raise UsageError(
            "--remote holds a login, which omc would store. Leave that to a credential helper or a named remote."
        )
    url = repository.Git(folder).maybe("config", "--get", f"remote.{name}.url") or (name if is_url(name) else "")
    if not url:
        raise UsageError(
            f"A fleet's code travels through a git remote, and {folder} has none named {name}. "
            "Give its name or URL with --remote."
        )
    return Remote(folder, name, url, supervisor)
