"""The backend that mounts its own view of the files, with a private /tmp and home in their usual places."""

import subprocess
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from omc.core import programs
from omc.sandbox import landlock
from omc.sandbox.policy import Access, Policy
from omc.sandbox.private_folders import cleaned_copy, replaced_folders

# A user namespace closes /proc/PID/environ of all processes outside. Process ids stay the machine's own.
ISOLATION = ("--unshare-user", "--cap-drop", "ALL")
# As the first process, the command cannot be killed from inside, and the kernel ends all others with it.
OWN_PROCESSES = ("--unshare-pid", "--as-pid-1")
# If SIGTERM ended bubblewrap, a command that is being stopped would be killed with no time to clean up.
IGNORING_SIGTERM = ("/bin/sh", "-c", 'trap "" TERM; exec "$@"', "sh")
# Either undoes that for the command. The first is 10 ms quicker, and needs GNU coreutils 8.31.
RESTORING_SIGTERM = (("/usr/bin/env", "--default-signal=TERM"), (*landlock.LAUNCH, "--"))


def command(program: str, restoring_sigterm: Sequence[str], policy: Policy, argv: Sequence[str]) -> list[str]:
    isolates = policy.isolates_processes and _can_isolate_processes(program)
    options = [*ISOLATION, *(OWN_PROCESSES if isolates else ()), *_mounts(policy, isolates)]
    return [*IGNORING_SIGTERM, program, *options, "--", *restoring_sigterm, *argv]


@cache
def _can_isolate_processes(program: str) -> bool:
    """Whether a new /proc can be mounted, which many containers forbid."""
    trial = [program, *ISOLATION, *OWN_PROCESSES, "--ro-bind", "/", "/", "--proc", "/proc", "/bin/sh", "-c", ":"]
    return not programs.run(trial, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, check=False).returncode


def _mounts(policy: Policy, isolates_processes: bool) -> Iterator[str]:
    """bubblewrap's options for the policy's rules. Each mount comes before those that lie below it."""
    private = replaced_folders(policy)
    emptied = []
    for path, access in policy.in_order():
        above = policy.access(path.parent) if path != path.parent else None
        if path in private:
            yield from ("--bind", str(private[path]), str(path))
        elif access is Access.HIDDEN and path.is_dir():
            if above is not Access.HIDDEN:
                yield from ("--tmpfs", str(path))
                emptied.append(path)
        elif access is Access.HIDDEN:
            if above in (Access.READ, Access.WRITE):
                yield from ("--dev-bind", "/dev/null", str(path))
        elif access is not above:
            yield from ("--bind-try" if access is Access.WRITE else "--ro-bind-try", str(path), str(path))
        if path == Path("/"):
            yield from _devices_and_processes(isolates_processes)
    for path, text in policy.cleaned.items():
        if policy.is_visible(path):
            yield from ("--ro-bind", str(cleaned_copy(text)), str(path))
    for path in emptied:
        yield from ("--remount-ro", str(path))


def _devices_and_processes(isolates_processes: bool) -> Iterator[str]:
    yield from ("--dev", "/dev")
    for device in landlock.devices(landlock.ACCELERATORS):
        yield from ("--dev-bind-try", device, device)
    # A browser's own sandbox writes to /proc/self.
    yield from ("--proc", "/proc") if isolates_processes else ("--bind", "/proc", "/proc")
    for settings in ("/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus"):
        yield from ("--ro-bind-try", settings, settings)
