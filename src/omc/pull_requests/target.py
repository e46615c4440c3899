"""Chooses where a run's change goes: the remote to push to, and the repository and branch to propose it for."""

from collections.abc import Callable
from functools import cache

from omc.core.errors import OmcError, UsageError, unknown_name
from omc.core.record import Record
from omc.git.repository import Git
from omc.pull_requests.forges import Address, address_of
from omc.pull_requests.forges.client import ApiError, Wait
from omc.pull_requests.forges.contract import Repository
from omc.pull_requests.user_git import remote_branches

USUAL_DEFAULT_BRANCHES = ("main", "master", "trunk")


class Target(Record):
    remote: str
    """The remote that is pushed to."""
    branch: str
    base_remote: str
    base_branch: str
    source: str = ""
    """The path on the forge of the repository that is pushed to."""
    forge: Address | None = None
    """The repository that gets the pull request. None if the remote is on no known forge."""

    @property
    def base(self) -> str:
        return f"{self.base_remote}/{self.base_branch}"


class TargetChooser:
    """`started_on` is the branch that the user had checked out when the run began."""

    def __init__(self, git: Git, started_on: str, wait: Wait, warn: Callable[[str], None]) -> None:
        self._git, self._started_on, self._warn = git, started_on, warn
        self._remotes = git("remote").split()
        self._repository: Callable[[Address], Repository] = cache(lambda address: address.open(wait).repository())

    def choose(self, branch: str, remote: str | None, base: str | None) -> Target:
        """`remote` and `base` are what the user has named. A base may begin with a remote, as in upstream/main."""
        if not self._remotes:
            raise UsageError("This repository has no remote. Add one with `git remote add origin URL`.")
        remote = remote or self._push_remote()
        if remote not in self._remotes:
            raise unknown_name("remote", remote, self._remotes)
        source = self._address(remote, for_push=True)
        base_remote, _, base_branch = (base or "").partition("/")
        if not (base_branch and base_remote in self._remotes):
            base_remote, base_branch = self._base_remote(remote, source), base or ""
        forge = self._address(base_remote) if source else None
        if source and not (forge and forge.host == source.host):
            raise UsageError(f"{base_remote} is not on {source.host}, so it can get no pull request from {remote}.")
        return Target(
            remote=remote,
            branch=branch,
            base_remote=base_remote,
            base_branch=self._base_branch(base_remote, base_branch),
            source=self._repository(source).path if source else "",
            forge=forge and forge.model_copy(update={"path": self._repository(forge).path}),
        )

    def _push_remote(self) -> str:
        if named := self._of_branch("pushRemote") or self._setting("remote.pushDefault"):
            return named
        tracked = self._of_branch("remote")
        # A branch that follows `upstream` is still pushed to one's own fork.
        usual = [name for name in (tracked != "upstream" and tracked, "origin", tracked) if name in self._remotes]
        if not usual and len(self._remotes) > 1:
            raise UsageError(f"Say with --remote where to push: {', '.join(self._remotes)}.")
        remote = str(usual[0]) if usual else self._remotes[0]
        address = self._address(remote, for_push=True)
        if not address or self._repository(address).can_push:
            return remote
        for name, other in self._on_host(address.host).items():
            if self._is_fork(other, address) and self._repository(other).can_push:
                return name
        raise OmcError(
            f"You cannot push to {address.path}, and no remote is a fork of yours. "
            f"`{address.program} repo fork --remote` makes one."
        )

    def _base_remote(self, remote: str, source: Address | None) -> str:
        """Only a remote of the user's gets a pull request, so a fork that stands alone sends none to its parent."""
        if not source:
            tracked = self._of_branch("remote")
            return tracked if tracked in self._remotes else remote
        neighbours = self._on_host(source.host)
        for name in neighbours:
            if self._setting(f"remote.{name}.{source.program}-resolved") == "base":
                return name
        ancestors = self._repository(source).forked_from
        for name in sorted(neighbours, key=lambda name: name != "upstream") if ancestors else ():
            if self._is_fork(source, neighbours[name]):
                return name
        if ancestors:
            self._warn(f"{source.path} is a fork, and gets the pull request itself, since {ancestors[0]} is no remote.")
        return remote

    def _base_branch(self, remote: str, named: str) -> str:
        branches, default = remote_branches(self._git, remote)
        if named and named not in branches:
            raise UsageError(f"--base: {remote} has no branch {named}.")
        if not branches:
            raise UsageError(f"{remote} has no branch yet. Push your own first, as in `git push -u {remote} HEAD`.")
        followed = self._of_branch("merge").removeprefix("refs/heads/")
        choices = (
            named,
            self._of_branch("gh-merge-base"),
            followed,
            self._started_on,
            default,
            *USUAL_DEFAULT_BRANCHES,
        )
        if found := next((name for name in choices if name in branches), None):
            return found
        raise UsageError(f"{remote} names no default branch. Say with --base which branch the change is for.")

    def _is_fork(self, fork: Address, parent: Address) -> bool:
        try:
            return self._repository(parent).path in self._repository(fork).forked_from
        except ApiError:  # a remote of a repository that has been deleted
            return False

    def _on_host(self, host: str) -> dict[str, Address]:
        addresses = {name: self._address(name) for name in self._remotes}
        return {name: address for name, address in addresses.items() if address and address.host == host}

    def _address(self, remote: str, for_push: bool = False) -> Address | None:
        """`insteadOf` may turn a short name into the forge's address, or the forge's address into a mirror's."""
        urls = [self._git("remote", "get-url", "--", remote), self._setting(f"remote.{remote}.url")]
        if for_push:
            urls[:0] = [
                self._git("remote", "get-url", "--push", "--", remote),
                self._setting(f"remote.{remote}.pushurl"),
            ]
        return next(filter(None, map(address_of, dict.fromkeys(urls))), None)

    def _of_branch(self, key: str) -> str:
        return self._setting(f"branch.{self._started_on}.{key}")

    def _setting(self, key: str) -> str:
        return self._git.maybe("config", "--get", key) or ""
