"""Reads a secret without showing it."""

import sys

import click

from omc.core.files import USER_FILE_LIMIT, decode_user_text


def read_secret(title: str) -> str:
    """Asks for it in a terminal, and otherwise reads it from stdin."""
    if sys.stdin.isatty():
        return str(click.prompt(title, hide_input=True, err=True))
    return decode_user_text(sys.stdin.buffer.read(USER_FILE_LIMIT + 1), title)
