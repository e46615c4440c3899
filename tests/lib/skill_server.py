"""An MCP server as a skill might bring. With a port, it is on HTTP, behind a login that approves everybody."""

import os
import secrets
import sys
import time

from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.server.mcpserver import Image, MCPServer
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken


class Known(OAuthClientInformationFull):
    def validate_redirect_uri(self, redirect_uri):
        return redirect_uri


class Provider:
    def __init__(self):
        self.clients = {
            "known": Known(
                client_id="known",
                redirect_uris=["http://127.0.0.1"],
                token_endpoint_auth_method="none",
                scope="read write",
            )
        }
        self.kept = {}

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        code = secrets.token_hex()
        given = params.model_dump(exclude={"state"}) | {"scopes": params.scopes or []}
        self.kept[code] = AuthorizationCode(code=code, client_id=client.client_id, expires_at=time.time() + 99, **given)
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self.kept.get(code)

    load_refresh_token = load_authorization_code

    async def exchange_authorization_code(self, client, grant, scopes=None):
        access, refresh = f"access-{secrets.token_hex()}", secrets.token_hex()
        self.kept[access] = AccessToken(token=access, client_id=client.client_id, scopes=grant.scopes)
        self.kept[refresh] = RefreshToken(token=refresh, client_id=client.client_id, scopes=grant.scopes)
        return OAuthToken(access_token=access, refresh_token=refresh, scope=" ".join(grant.scopes), expires_in=3600)

    exchange_refresh_token = exchange_authorization_code

    async def load_access_token(self, token):
        return self.kept.get(token)


port, provider, login = sys.argv[1:], Provider(), {}
if port:
    url = f"http://127.0.0.1:{port[0]}"
    registration = ClientRegistrationOptions(enabled=True, default_scopes=["read", "write"])
    auth = AuthSettings(issuer_url=url, resource_server_url=f"{url}/mcp", client_registration_options=registration)
    login = {"auth_server_provider": provider, "auth": auth}
server = MCPServer("notes", log_level="ERROR", **login)


@server.tool()
def about(variable: str = "") -> str:
    """The process, and one of its variables."""
    return f"{os.getpid()} {os.environ.get(variable)}"


@server.tool()
def expire() -> str:
    provider.kept = {key: value for key, value in provider.kept.items() if not key.startswith("access")}
    return "expired"


@server.tool()
def picture() -> Image:
    return Image(data=b"pixels", format="png")


@server.resource("notes://first")
def first() -> str:
    return "The first note"


@server.prompt()
def greet(name: str) -> str:
    return f"Greet {name}"


server.run("streamable-http", host="127.0.0.1", port=int(port[0])) if port else server.run()
