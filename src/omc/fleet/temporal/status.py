"""`omc fleet status`: the machines, and the tasks that are running on them or waiting for one."""

import asyncio
import time

from temporalio.client import Client, WorkflowExecution
from temporalio.service import RPCError

from omc.core.errors import OmcError
from omc.core.record import Record
from omc.fleet.messages import TASK_TYPE, Machine
from omc.fleet.settings import Settings
from omc.fleet.temporal import server

MAX_TASKS = 500


class TaskStatus(Record):
    run: str
    task: str
    worker: str
    seconds: float
    machine: str | None
    """None while the task waits for a machine."""
    activity: str


class Status(Record):
    machines: list[Machine]
    tasks: list[TaskStatus]


def fleet_status(settings: Settings) -> Status:
    try:
        return asyncio.run(_fetch_status(settings))
    except RPCError as error:
        raise OmcError(f"Temporal did not answer: {server.cause_of(error)}") from None


async def _fetch_status(settings: Settings) -> Status:
    client = await server.connect(settings)
    running = client.list_workflows(f"WorkflowType = '{TASK_TYPE}' AND ExecutionStatus = 'Running'", limit=MAX_TASKS)
    tasks = await asyncio.gather(*[_task(client, workflow) async for workflow in running])
    return Status(
        machines=await server.machines(client),
        tasks=sorted(filter(None, tasks), key=lambda task: (task.run, task.task)),
    )


async def _task(client: Client, listed: WorkflowExecution) -> TaskStatus | None:
    workflow = await client.get_workflow_handle(listed.id).describe()
    if not workflow.raw_description.pending_activities:
        return None
    progress = server.progress_of(workflow)
    return TaskStatus(
        **await workflow.memo(),
        seconds=round(time.time() - workflow.start_time.timestamp()),
        machine=progress.machine if progress else None,
        activity=progress.activity if progress else "",
    )
