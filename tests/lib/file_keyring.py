"""Stands in for the system keyring."""

from pathlib import Path

from keyring.backend import KeyringBackend


class Ring(KeyringBackend):
    priority = 1

    def __init__(self):
        self._file = Path.home() / "ring.txt"

    def get_password(self, service, username):
        return self._file.read_text() if self._file.exists() else None

    def set_password(self, service, username, password):
        self._file.write_text(password)

    def delete_password(self, service, username):
        self._file.unlink()
