import pytest

from omc.gate.proof.test_text import changed_lines, names_in
from omc.gate.proof.test_text import tests_around as around

PYTHON = """\
def test_a():
    one()
    two()


@mark
def test_b(
    fixture,
):
    three()
"""
SCRIPT = """\
describe("calc", () => {
  it('doesn\\'t add', () => {
    one()
  })
  it(`b`, () => {
    two()
  })
})
"""
NAMES = {"test_a", "test_b", "test_c", "doesn't add", "b"}


@pytest.mark.parametrize(
    ("old", "new", "edited"),
    [
        (PYTHON, PYTHON.replace("two", "four"), {"test_a"}),
        (PYTHON, PYTHON.replace("    two()\n", ""), {"test_a"}),
        (PYTHON, PYTHON.replace("three", "four"), {"test_b"}),
        (PYTHON, PYTHON + "\n\ndef helper():\n    pass\n\n\ndef test_c():\n    helper()\n", {"test_c"}),
        (PYTHON, "import new\n" + PYTHON.replace("\n", "\r\n"), set()),
        (SCRIPT, SCRIPT.replace("one", "four"), {"doesn't add"}),
        (SCRIPT, SCRIPT.replace("two", "four"), {"b"}),
    ],
)
def test_a_changed_line_belongs_to_the_test_around_it(old, new, edited):
    lines = new.splitlines()
    assert around(lines, changed_lines(old.splitlines(), lines), NAMES) == edited


def test_a_name_has_to_stand_whole():
    assert names_in("test_ab(); 'b c'; test_c()", {"test_a", "b c d", "test_c"}) == {"test_c"}
