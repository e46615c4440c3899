"""`omc resume` on a run that has ended well."""

from support import BROKEN, CHECK, FIX


def test_an_option_that_would_do_nothing_is_refused_with_the_command_to_use(world):
    world.commit()
    world.script(FIX)
    run = world.run(*CHECK)["id"]
    cures = {
        ("--apply",): f"omc apply {run}",
        ("--max-cost", "3"): f"omc reply {run}",
        CHECK: f"omc reply {run}",
    }
    for flags, cure in cures.items():
        ended = world.omc("resume", *flags)
        assert (ended.code, flags[0] in ended.err, cure in ended.err) == (2, True, True)
    assert world.read("calc.py") == BROKEN
    assert world.omc("resume", "--json")["status"] == "verified"
