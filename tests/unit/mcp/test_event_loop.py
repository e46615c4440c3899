import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from omc.core.errors import OmcError
from omc.mcp.event_loop import EventLoop
from omc.tools.cancellation import begin_call


def test_cancelling_a_call_cancels_its_work_and_keeps_the_loop():
    cancelled, has_ended, loops = threading.Event(), threading.Event(), []

    async def endless():
        loops.append(asyncio.get_running_loop())
        cancelled.set()
        try:
            await asyncio.Event().wait()
        finally:
            has_ended.set()

    async def own_loop():
        return asyncio.get_running_loop()

    with closing(EventLoop()) as loop, ThreadPoolExecutor(1, initializer=begin_call, initargs=[cancelled]) as thread:
        with pytest.raises(OmcError, match="cancelled"):
            thread.submit(loop.run, endless).result()
        assert has_ended.wait(60)
        assert [loop.run(own_loop)] == loops
