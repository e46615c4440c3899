import pytest

from omc.core.errors import UsageError
from omc.knowledge import dates


def test_an_ambiguous_date_is_not_guessed():
    with pytest.raises(UsageError, match="is no time"):
        dates.parse_since("01/02/2026")
