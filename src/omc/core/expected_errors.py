"""Kept apart from `errors`, which hooks import and which so cannot load sqlite3."""

import sqlite3

from omc.core.errors import OmcError

EXPECTED_ERRORS = (OmcError, OSError, sqlite3.Error)
"""What git, the disk or the database may raise although omc has no bug. Work that must not stop a run catches these."""
