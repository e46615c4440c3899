"""OpenRouter's PKCE flow, which ends with an ordinary API key."""

import asyncio
import hashlib
import secrets
from base64 import urlsafe_b64encode
from collections.abc import Callable
from urllib.parse import urlencode

from aiohttp import web

from omc.core.errors import OmcError
from omc.core.network import open_session, web_proxy_for
from omc.gateway.provider_errors import failure_from
from omc.gateway.upstream import as_failures
from omc.gateway.wire import Failure
from omc.models.providers import Provider

TIMEOUT_SECONDS = 600


async def openrouter_key(provider: Provider, show: Callable[[str], None]) -> str:
    """Logs in through the browser and returns the key.

    `show` is called, in a thread, with the page that the user must open.
    """
    verifier = secrets.token_urlsafe(48)
    path = f"/{secrets.token_urlsafe(16)}"
    challenge = urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
    codes: asyncio.Queue[str] = asyncio.Queue()

    async def callback(request: web.BaseRequest) -> web.Response:
        if request.url.host not in ("localhost", "127.0.0.1") or request.path != path:
            return web.Response(status=403)
        codes.put_nowait(request.query.get("code", ""))
        return web.Response(text="You can close this page and go back to omc.")

    runner = web.ServerRunner(web.Server(callback, access_log=None), shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        query = {"callback_url": f"http://localhost:{runner.addresses[0][1]}{path}", "code_challenge": challenge}
        await asyncio.to_thread(show, f"{provider.origin}/auth?{urlencode(query)}&code_challenge_method=S256")
        with as_failures():
            if not (code := await asyncio.wait_for(codes.get(), TIMEOUT_SECONDS)):
                raise Failure(403, "the request was declined")
            proof = {"code": code, "code_verifier": verifier, "code_challenge_method": "S256"}
            async with open_session() as session:
                url = f"{provider.origin}/api/v1/auth/keys"
                answer = await (await session.post(url, json=proof, proxy=web_proxy_for(url))).json()
            if "key" not in answer:
                raise failure_from(answer)
            return str(answer["key"])
    except Failure as failure:
        raise OmcError(f"The login to OpenRouter failed: {failure}") from None
    finally:
        await runner.cleanup()
