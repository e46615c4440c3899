from support import write

from omc.core.paths import logs_dir
from omc.runs.logs import log_files, recent_lines


def test_logs_come_in_the_order_in_which_they_were_written(world):
    names = ["0000-run.log", "9999-check.log", "10000-before-it-setup.log", "10000-author.log"]
    write(logs_dir("abc"), {name: f"in {name}\n" for name in names})
    with (logs_dir("abc") / names[-1]).open("ab") as log:
        log.write("é".encode()[:1])  # the rest is not written yet
    assert [file.name for file in log_files("abc")] == names
    assert recent_lines("abc", 2) == ["in 0000-run.log", "in 10000-author.log", "\ufffd"]
