"""Logins to remote servers. The SDK runs the flow, and keeps and refreshes the tokens, each for its one URL."""

import json
import re
import shlex
from typing import Any

from filelock import FileLock
from mcp.client.oauth import (
    AuthorizationRequiredError,
    FileOAuthStore,
    OAuthApp,
    OAuthError,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    UserAuth,
    authorize_in_browser,
)
from pydantic import Field

from omc.core.errors import OmcError, UsageError
from omc.core.files import write_atomically
from omc.core.paths import state_dir
from omc.core.record import Record

OWN_ADDRESS = re.compile(r"http://(127\.0\.0\.1|localhost|\[::1\]):\d+(/|$)")


class Login(Record):
    url: str
    scopes: list[str] | None = None
    client_id: str | None = None
    client_secret: str | None = Field(default=None, repr=False)
    redirect_uri: str | None = None
    issuer: str = ""


def logins() -> dict[str, Login]:
    file = state_dir() / "mcp-logins.json"
    return {name: Login(**fields) for name, fields in json.loads(file.read_bytes()).items()} if file.exists() else {}


def auth_for(url: str) -> UserAuth | None:
    """Returns the stored login for a URL, if there is one. It never opens a browser."""
    return _auth(login) if (login := _login_to(url)) else None


def login_command(name: str, refusal: AuthorizationRequiredError) -> str:
    """Returns the command that logs in.

    A server that wants more scopes may name only those, so earlier ones are added.
    """
    scopes = []
    if refusal.challenge and refusal.challenge.insufficient_scope:
        earlier = logins().get(name)
        scopes = [*((earlier and earlier.scopes) or ()), *refusal.challenge.scopes]
    options = ["--scopes", ",".join(dict.fromkeys(scopes))] if scopes else []
    return shlex.join(["omc", "mcp", "oauth", "login", name, *options])


async def log_in(name: str, given: Login) -> None:
    """Logs in through the browser. What is not given is taken from the last login to that URL."""
    url = given.url
    last = _login_to(url) or given
    client_id = given.client_id or last.client_id
    if given.client_secret and not client_id:
        raise UsageError("A client's secret needs its --client-id.")
    if given.redirect_uri and not OWN_ADDRESS.match(given.redirect_uri):
        raise UsageError("--redirect-uri should name a port of this machine, as in http://127.0.0.1:8976/callback.")
    try:
        issuer = (await _auth(Login(url=url)).discover()).authorization_server.issuer if client_id else ""
        # A secret must not go to another issuer that the server names later.
        earlier = last if (last.client_id, last.issuer) == (client_id, issuer) else given
        login = Login(
            url=url,
            scopes=given.scopes or last.scopes,
            client_id=client_id,
            client_secret=given.client_secret or earlier.client_secret,
            redirect_uri=given.redirect_uri or earlier.redirect_uri,
            issuer=issuer,
        )
        await authorize_in_browser(_auth(login))
    except ValueError as error:
        raise UsageError(f"Cannot log in to {name}: {error}") from None
    except PreRegistrationRequiredError as error:
        raise UsageError(
            f"{error.issuer} registers no clients by itself. Register one, and give --client-id."
        ) from None
    except OAuthError as error:
        raise OmcError(f"The login to {name} failed: {error}") from None
    if (replaced := logins().get(name)) and replaced.url != url:
        await log_out(name)
    _keep(name, login)


async def status(name: str | None = None) -> list[dict[str, Any]]:
    """Returns the state of one login, or of all, without asking any server."""
    rows = []
    for each, login in logins().items():
        if name in (None, each):
            about = await _auth(login).status()
            rows.append({"name": each, "url": login.url, "state": about.state, "scopes": list(about.scopes)})
    if name and not rows:
        rows.append({"name": name, "url": "", "state": "not_authorized", "scopes": []})
    return rows


async def log_out(name: str) -> bool:
    """Deletes a login and its tokens. Returns whether there was one."""
    if login := logins().get(name):
        await _auth(login).delete_tokens()
        _keep(name, None)
    return bool(login)


def _login_to(url: str) -> Login | None:
    return next((login for login in logins().values() if login.url == url), None)


def _keep(name: str, login: Login | None) -> None:
    """Stores a login, or removes it if None. A URL has one set of tokens, so this replaces any other login to it."""
    with FileLock(state_dir() / "mcp-logins.lock"):
        kept = {n: each for n, each in logins().items() if n != name and not (login and each.url == login.url)}
        kept |= {name: login} if login else {}
        file = state_dir() / "mcp-logins.json"
        write_atomically(file, json.dumps({n: each.model_dump() for n, each in kept.items()}))
        file.chmod(0o600)


def _auth(login: Login) -> UserAuth:
    client = None
    if login.client_id:
        client = RegisteredClient(issuer=login.issuer, client_id=login.client_id, client_secret=login.client_secret)
    settings = ServerSettings(
        client=client,
        scopes=login.scopes,
        redirect_uri=login.redirect_uri,
        allow_fixed_redirect_uri=bool(login.redirect_uri),
    )
    app = OAuthApp(
        "oh-my-crew",
        store=FileOAuthStore(state_dir() / "mcp-oauth", encryption_key=None),
        server_settings={login.url: settings},
    )
    return app.auth(login.url, user_id="local")
