"""The last step before a sandboxed command: applies Landlock rules to this process, and then becomes the command.

Usage: python -I -S launcher.py [HANDLED_RIGHTS SCOPES RIGHTS:PATH...] -- COMMAND...
It runs before every check, so it imports next to nothing.
"""

import _signal  # type: ignore[import-not-found]  # `signal` would import `enum`, which doubles the time to start
import posix as os  # `os` is slow to import too
import sys

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
ASK_FOR_VERSION, RULE_FOR_PATH, SET_NO_NEW_PRIVILEGES = 1, 1, 38
CAPABILITIES_VERSION = 0x20080522
# Root keeps chown, the overrides of file modes, kill, setuid, setgid and low ports. Others would undo the sandbox.
HARMLESS_CAPABILITIES = 0b100_1111_1011

EXECUTE, WRITE_FILE, READ_FILE, LIST_FOLDER = 1, 2, 4, 8
MAKE_DEVICE = 1 << 6 | 1 << 11
MOVE_BETWEEN_FOLDERS, TRUNCATE, CONTROL_DEVICE, CONNECT_TO_SOCKET = 1 << 13, 1 << 14, 1 << 15, 1 << 16
RIGHTS_ON_FILES = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | CONNECT_TO_SOCKET
FILE_TYPE, FOLDER = 0o170000, 0o040000
FIRST_RIGHTS = (1 << 13) - 1
RIGHTS_SINCE = {2: MOVE_BETWEEN_FOLDERS, 3: TRUNCATE, 9: CONNECT_TO_SOCKET}
SIGNALS, SCOPES_SINCE = 2, 6


def landlock_version() -> int:
    """The version of the kernel's Landlock interface. Below 1 if it has none."""
    import ctypes

    return int(ctypes.CDLL(None).syscall(CREATE_RULESET, None, ctypes.c_size_t(0), ASK_FOR_VERSION))


def known_rights(version: int) -> int:
    """The bit mask of the file rights that this version of Landlock can restrict."""
    return FIRST_RIGHTS | sum(right for since, right in RIGHTS_SINCE.items() if version >= since)


def restrict(handled: int, scopes: int, rules: list[tuple[int, str]]) -> None:
    """Takes away the `handled` rights, except where a rule gives them. `scopes` keeps signals inside the sandbox."""
    import ctypes

    libc = ctypes.CDLL(None, use_errno=True)

    def checked(result: int) -> int:
        if result < 0:
            sys.exit(f"omc: the sandbox could not start: {os.strerror(ctypes.get_errno())}")
        return result

    # An older kernel takes the fields that it does not know, as long as they are zero.
    fields = b"".join(field.to_bytes(8, sys.byteorder) for field in (handled, 0, scopes))
    ruleset = checked(libc.syscall(CREATE_RULESET, fields, ctypes.c_size_t(len(fields)), 0))
    for rights, path in rules:
        try:
            opened = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except OSError:
            continue  # gone since it was listed
        allowed = rights & handled & (-1 if os.fstat(opened).st_mode & FILE_TYPE == FOLDER else RIGHTS_ON_FILES)
        if allowed:
            rule = allowed.to_bytes(8, sys.byteorder) + opened.to_bytes(4, sys.byteorder)
            checked(libc.syscall(ADD_RULE, ruleset, RULE_FOR_PATH, rule, 0))
        os.close(opened)
    header, sets = (ctypes.c_uint32 * 2)(CAPABILITIES_VERSION, 0), (ctypes.c_uint32 * 6)()
    checked(libc.capget(header, sets))
    checked(libc.capset(header, (ctypes.c_uint32 * 6)(*(each & HARMLESS_CAPABILITIES for each in sets[:3]))))
    checked(libc.prctl(SET_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0))))
    checked(libc.syscall(RESTRICT_SELF, ruleset, 0))


def main(arguments: list[str]) -> None:
    end = arguments.index("--")
    if end:
        rules = [(int(rights), path) for rights, _, path in (rule.partition(":") for rule in arguments[2:end])]
        restrict(int(arguments[0]), int(arguments[1]), rules)
    # Python ignores the first two, and bubblewrap is started ignoring the third. The command must not inherit that.
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ, _signal.SIGTERM):
        _signal.signal(number, _signal.SIG_DFL)
    os.execv(arguments[end + 1], arguments[end + 1 :])


if __name__ == "__main__":
    main(sys.argv[1:])
