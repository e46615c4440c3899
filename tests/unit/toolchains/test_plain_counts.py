from omc.toolchains.reports import read_text


def test_counts_on_two_lines_are_read():
    (result,) = read_text("Running\nTests failed: 1\nTests passed: 342\n####\n", cut=False).values()
    assert (result.counts["failed"], result.counts["passed"]) == (1, 342)
