"""Connects to Temporal, and asks it about machines and their progress."""

import asyncio
import os
import re
import time
from contextlib import suppress
from datetime import timedelta

from pydantic import ValidationError
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client, WorkflowExecutionDescription
from temporalio.envconfig import ClientConfig
from temporalio.runtime import Runtime, TelemetryConfig

from omc.core.errors import UsageError
from omc.core.files import read_user_file
from omc.core.text import one_line
from omc.fleet.messages import PRESENCE_QUEUE, Machine, Progress
from omc.fleet.settings import Settings

DEFAULT_ADDRESS = "localhost:7233"
CALL_TIMEOUT = timedelta(seconds=10)
SEEN_WITHIN_SECONDS = 90  # a poll is renewed each minute


async def connect(settings: Settings, identity: str | None = None) -> Client:
    """Connects with omc's settings, over those in Temporal's own variables and config file."""
    given = {
        "ADDRESS": settings.address,
        "NAMESPACE": settings.namespace,
        "TLS": None if settings.tls is None else str(settings.tls).lower(),
        "TLS_SERVER_CA_CERT_PATH": settings.tls_ca,
        "TLS_CLIENT_CERT_PATH": settings.tls_cert,
        "TLS_CLIENT_KEY_PATH": settings.tls_key,
        "TLS_SERVER_NAME": settings.tls_server_name,
        "API_KEY": settings.api_key_file and read_user_file(settings.api_key_file).strip(),
    }
    variables = {**os.environ, **{f"TEMPORAL_{name}": str(value) for name, value in given.items() if value}}
    address = settings.address or "its configured address"
    try:
        config = ClientConfig.load_client_connect_config(override_env_vars=variables)
        address = config.setdefault("target_host", DEFAULT_ADDRESS)
        runtime = Runtime(telemetry=TelemetryConfig(logging=None))  # it would print each retry
        async with asyncio.timeout(CALL_TIMEOUT.total_seconds()):
            client = await Client.connect(**config, identity=identity, runtime=runtime)
            await machines(client)  # fails early if the namespace or key is wrong
    except Exception as error:  # the library has no class of its own for a failed connection
        hint = ""
        if isinstance(error, RuntimeError | TimeoutError):
            hint = " Check that it runs, the address that you gave, and the TLS settings."
        raise UsageError(f"Cannot use Temporal at {address}: {cause_of(error).rstrip('.')}.{hint}") from None
    return client


def cause_of(error: BaseException) -> str:
    """The innermost of the causes that the library prints as one nested value."""
    said = str(error) or "it does not answer"
    inner = re.findall(r'(?:message|error): "?([^"{}]+)', said)
    return one_line(inner[-1] if inner else said, 400)


async def machines(client: Client) -> list[Machine]:
    """The fleet workers that have polled the presence queue lately."""
    request = DescribeTaskQueueRequest(
        namespace=client.namespace,
        task_queue=TaskQueue(name=PRESENCE_QUEUE),
        task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
    )
    found = []
    queue = await client.workflow_service.describe_task_queue(request, retry=True, timeout=CALL_TIMEOUT)
    for poller in queue.pollers:
        if time.time() - poller.last_access_time.seconds < SEEN_WITHIN_SECONDS:
            with suppress(ValidationError):
                found.append(Machine.model_validate_json(poller.identity))
    return sorted(found, key=lambda machine: machine.name)


def progress_of(workflow: WorkflowExecutionDescription) -> Progress | None:
    """An attempt's progress as of its last heartbeat. None while no machine has taken it."""
    for activity in workflow.raw_description.pending_activities:
        for heartbeat in activity.heartbeat_details.payloads:
            return Progress.unpacked(heartbeat.data)
    return None
