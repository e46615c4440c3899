import asyncio
import dataclasses
import threading
from datetime import timedelta
from types import SimpleNamespace

from temporalio.testing import ActivityEnvironment

from omc.fleet.messages import Machine, Progress, Report
from omc.fleet.temporal import worker


def test_a_task_sends_about_600_heartbeats_an_hour(monkeypatch):
    seconds, is_over, beats = iter(range(10**6)), threading.Event(), []

    def clock():
        """Each look at it takes a second."""
        if (now := next(seconds)) > 3600:
            is_over.set()
        return min(now, 3600)

    monkeypatch.setattr(worker, "time", SimpleNamespace(monotonic=clock))
    monkeypatch.setattr(worker, "TICK_SECONDS", 0)
    activity = ActivityEnvironment()
    activity.info = dataclasses.replace(activity.info, heartbeat_timeout=timedelta(minutes=1))
    activity.on_heartbeat = beats.append
    attempt = SimpleNamespace(run=lambda: is_over.wait() and Report(), progress=Progress, stop=threading.Event())
    machine = Machine(name="one", repository="", workers=("w",), slots=1, permissions="workspace")
    fleet_worker = worker.FleetWorker(SimpleNamespace(collect_garbage=lambda: None), machine, print)
    asyncio.run(activity.run(fleet_worker._run_with_heartbeats, attempt))
    assert 600 <= len(beats) <= 605
