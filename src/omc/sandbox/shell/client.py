"""Stands in for bash: has omc run the command in the sandbox, on this process's streams, and exits as it did.

Usage: python -I -S client.py FOLDER KIND ARGUMENT...
It runs for every command, so it imports next to nothing.
"""

import _socket
import posix as os
import sys

CANNOT_RUN, KILLED = 126, 137


def main(folder: str, kind: str, *arguments: str) -> int:
    words = [word.encode(errors="surrogateescape") for word in (kind, str(len(arguments)), *arguments)]
    variables = [name + b"=" + value for name, value in os.environ.items()]
    streams = b"".join(number.to_bytes(4, sys.byteorder) for number in (0, 1, 2))
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        message = b"\0".join([os.getcwdb(), *words, *variables])
        os.chdir(folder)  # its whole path may be too long for a socket's address
        connection.connect("socket")
        connection.sendmsg([len(message).to_bytes(4, "big")], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
        connection.sendall(message)
        code = connection.recv(1)
    except OSError as error:
        print(f"omc: the command could not be handed to the sandbox: {error}", file=sys.stderr)
        return CANNOT_RUN
    return code[0] if code else KILLED


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
