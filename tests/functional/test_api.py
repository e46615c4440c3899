import asyncio

import pytest
from support import CLAIM, FIX, FIXED, is_alive, pid_in

import omc


def test_run_gives_a_typed_result_and_events(world):
    world.commit()
    world.script(CLAIM, FIX)
    events = []
    result = omc.run("Fix add", cwd=world.root, checks=["sh check.sh"], on_event=events.append)
    assert isinstance(result, omc.RunResult)
    assert (result.ok, result.status, result.checks[0].passed) == (True, "verified", True)
    kinds = [event.kind for event in events]
    assert (kinds[0], kinds[-1]) == ("started", "finished")
    assert kinds.index("failed") < kinds.index("passed")
    assert omc.apply(result.id).applied
    assert world.read("calc.py") == FIXED
    assert omc.verify(cwd=world.root, checks=["sh check.sh"]).status == "verified"


def test_bad_input_raises(world):
    with pytest.raises(omc.UsageError, match="empty"):
        omc.run("", cwd=world.root)
    with pytest.raises(TypeError, match="Did you mean checks"):
        omc.run("Fix add", cwd=world.root, check="true")


def test_async_runs_go_side_by_side(world):
    world.commit()
    meet = f"cd '{world.folder}'; touch here-$OMC_RUN_ID; until [ $(ls here-* | wc -l) = 2 ]; do sleep 0.05; done"
    world.script(FIX | {"run": meet})
    events = []

    async def both():
        options = {"cwd": world.root, "checks": ["sh check.sh"], "max_time": 60, "on_event": events.append}
        return await asyncio.gather(omc.run_async("One", **options), omc.run_async("Two", **options))

    results = asyncio.run(both())
    assert [result.status for result in results] == ["verified"] * 2
    assert {event.run_id for event in events} == {result.id for result in results}


def test_cancelling_the_task_cancels_the_run_and_it_can_be_resumed(world):
    world.commit()
    pid = world.folder / "pid"
    world.script({"run": f"echo $$ > '{pid}'; exec sleep 300"})

    async def cancelled():
        task = asyncio.create_task(omc.run_async("Fix add", cwd=world.root, checks=["sh check.sh"]))
        await asyncio.to_thread(pid_in, pid)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(cancelled())
    run = world.omc("show", "--json")
    assert run["status"] == "cancelled"
    assert not is_alive(pid_in(pid))
    world.script(FIX)
    assert omc.resume(run["id"]).status == "verified"
