"""The requests that an MCP server with only tools has to answer, in each version of the protocol."""

from typing import Protocol

from omc.mcp.stdio import INVALID_PARAMS, METHOD_NOT_FOUND, Json, RpcError

HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
"""Those that begin with `initialize`, oldest first."""
STATELESS_VERSIONS = ("2026-07-28",)
"""Those in which each request names its version."""
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
SERVER_INFO_KEY = "io.modelcontextprotocol/serverInfo"
UNSUPPORTED_VERSION = -32022

SERVER_INFO = {"name": "omc", "version": ""}
CAPABILITIES = {"tools": {"listChanged": False}}
DO_NOT_CACHE = {"ttlMs": 0, "cacheScope": "private"}


class ToolProvider(Protocol):
    def listed(self) -> list[Json]: ...

    def call(self, name: str, arguments: Json, meta: Json) -> Json: ...


def answer(tools: ToolProvider, method: str, params: Json) -> Json:
    """The result of a request. Raises RpcError for one that is not understood."""
    if method == "initialize":
        wanted = params.get("protocolVersion")
        version = wanted if wanted in HANDSHAKE_VERSIONS else HANDSHAKE_VERSIONS[-1]
        return {"protocolVersion": version, "capabilities": CAPABILITIES, "serverInfo": SERVER_INFO}
    stated = _object_at(params, "_meta").get(VERSION_KEY)
    if stated is None:
        return _result(tools, method, params)
    if stated not in STATELESS_VERSIONS:
        versions = {"supported": STATELESS_VERSIONS, "requested": stated}
        raise RpcError(UNSUPPORTED_VERSION, "Unsupported protocol version", versions)
    stateless_fields = {"resultType": "complete", "_meta": {SERVER_INFO_KEY: SERVER_INFO}}
    if method == "server/discover":
        return {"supportedVersions": STATELESS_VERSIONS, "capabilities": CAPABILITIES} | DO_NOT_CACHE | stateless_fields
    return _result(tools, method, params) | (DO_NOT_CACHE if method == "tools/list" else {}) | stateless_fields


def _result(tools: ToolProvider, method: str, params: Json) -> Json:
    """What is the same in all versions."""
    if method == "ping":
        return {}
    if method == "tools/list":
        return {"tools": tools.listed()}
    if method != "tools/call":
        raise RpcError(METHOD_NOT_FOUND, "Method not found")
    if not isinstance(name := params.get("name"), str):
        raise RpcError(INVALID_PARAMS, "`name` has to be a tool's name.")
    return tools.call(name, _object_at(params, "arguments"), _object_at(params, "_meta"))


def _object_at(params: Json, key: str) -> Json:
    value = params.get(key) or {}
    if not isinstance(value, dict):
        raise RpcError(INVALID_PARAMS, f"`{key}` has to be an object.")
    return value
