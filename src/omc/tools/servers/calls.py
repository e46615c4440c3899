"""What `skill_mcp` asks of a server, and the answers as text."""

import asyncio
import base64
import json
import mimetypes
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TYPE_CHECKING, Any

from omc.core import lifeline
from omc.core.errors import OmcError, UsageError
from omc.core.text import one_line
from omc.tools.scope import MAX_LINES, Scope, listing
from omc.tools.servers.catalog import catalog

if TYPE_CHECKING:
    from mcp import Client  # slow to import, and not needed to list the servers

MAX_PAGES = 50


async def use(scope: Scope, name: str, tool: str, resource: str, prompt: str, arguments: dict[str, Any]) -> str:
    """Calls a tool, reads a resource or gets a prompt. With none of them it lists a server's offers, or the servers."""
    known = await asyncio.to_thread(lambda: catalog(scope.place, scope.loaded))
    requested = [each for each in (tool, resource, prompt) if each]
    if len(requested) > 1 or (requested and not name):
        raise UsageError("Give mcp_name, and one of tool_name, resource_name and prompt_name.")
    if not name:
        rows = [f"{each} ({source})" for each, source in known.sources.items()]
        return listing([*rows, *known.warnings], "No skill brings a server.")
    from omc.tools.servers.connection import using

    async def work(client: "Client") -> str:
        if tool:
            result = await client.call_tool(tool, arguments)
            data = "" if result.structured_content is None else json.dumps(result.structured_content)
            text = "\n".join(map(_text, result.content)) or data
            if result.is_error:
                raise OmcError(text or f"{tool} failed, and gave no reason.")
            return text or "Done."
        if resource:
            return "\n".join(map(_text, (await client.read_resource(resource)).contents))
        if prompt:
            got = await client.get_prompt(prompt, {key: str(value) for key, value in arguments.items()})
            return "\n".join(_text(message.content) for message in got.messages)
        return listing(await _offers(client), "It offers nothing.")

    return await using(scope, name, known.get(name), work)


async def _offers(client: "Client") -> list[str]:
    offered, rows = client.server_capabilities, []
    if offered.tools:
        async for tool in _every(client.list_tools, "tools"):
            rows.append(f"tool {tool.name}: {one_line(tool.description or '', 600)} {json.dumps(tool.input_schema)}")
    if offered.resources:
        async for resource in _every(client.list_resources, "resources"):
            rows.append(f"resource {resource.uri}: {resource.name}")
        async for template in _every(client.list_resource_templates, "resource_templates"):
            rows.append(f"resource {template.uri_template}: {template.name}")
    if offered.prompts:
        async for prompt in _every(client.list_prompts, "prompts"):
            rows.append(f"prompt {prompt.name}({', '.join(each.name for each in prompt.arguments or ())})")
    return rows


async def _every(list_page: Callable[..., Awaitable[Any]], field: str) -> AsyncIterator[Any]:
    """Yields the items of a paged list. A missing list counts as empty: servers often have only one resource list."""
    from mcp import MCPError
    from mcp_types import METHOD_NOT_FOUND

    cursor, found = None, 0
    for _ in range(MAX_PAGES):
        try:
            page = await list_page(cursor=cursor)
        except MCPError as error:
            if error.code == METHOD_NOT_FOUND:
                return
            raise
        for each in getattr(page, field):
            found += 1
            yield each
        if (cursor := page.next_cursor) is None or found > MAX_LINES:
            return


def _text(block: Any) -> str:
    """Returns a content block as text. Anything else, such as a screenshot, is saved where the agent can look at it."""
    block = getattr(block, "resource", block)
    if data := getattr(block, "data", None) or getattr(block, "blob", None):
        file = lifeline.scratch() / f"{uuid.uuid4().hex[:8]}{mimetypes.guess_extension(block.mime_type or '') or ''}"
        file.write_bytes(base64.b64decode(data))
        return f"[{block.mime_type} saved as {file}]"
    return str(getattr(block, "text", None) or getattr(block, "uri", ""))
