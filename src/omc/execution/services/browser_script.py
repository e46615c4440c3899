"""Loads pages in a browser, and writes down what happened. omc runs it as a program of its own, in the sandbox.

Its argument is a folder. `request.json` there names the browsers to try, the URLs and the sizes. It writes
`result.json`, and a PNG file for each view.
"""

import asyncio
import base64
import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import Browser, Error, Page, Playwright, Request, Route, async_playwright

Found = dict[str, Any]
silent_hosts: set[str] = set()
"""Other sites that kept a page from loading. They are not asked again."""

VIEW_SECONDS = 40
LOAD_MILLISECONDS = 10_000
QUIET_MILLISECONDS = 3000
CONTENT_MILLISECONDS = 2000
MAX_HEIGHT = 1600
MAX_PLAIN_BYTES = 20_000
"""A larger PNG file has more than one colour."""
MAX_ENTRIES = 100
MAX_LENGTH = 5000
DEV_TOOLS = (
    "nextjs-portal, astro-dev-toolbar, vite-error-overlay, #nuxt-devtools-container, #__vue-devtools-container__, "
    "#webpack-dev-server-client-overlay, #djDebugRoot"
)
SHOWS_SOMETHING = """(tools) => {
  const media = 'img, svg, canvas, video, audio, iframe, object, embed, input, button, select, textarea';
  const visible = (element) => element.checkVisibility({opacityProperty: true, visibilityProperty: true});
  const hasArea = (thing) => [...thing.getClientRects()].some((box) => box.width && box.height);
  const hasText = (node) => {
    const range = document.createRange();
    range.selectNode(node);
    return node.data.trim() && hasArea(range);
  };
  const shows = (element) => {
    if (element.matches(tools)) return false;
    const style = getComputedStyle(element);
    const nodes = [...element.childNodes, ...(element.shadowRoot?.childNodes ?? [])];
    if (visible(element) || style.display === 'contents') {
      if ((element.matches(media) || style.backgroundImage.includes('url(')) && hasArea(element)) return true;
      if (nodes.some((node) => node.nodeType === Node.TEXT_NODE && hasText(node))) return true;
    }
    return nodes.some((node) => node.nodeType === Node.ELEMENT_NODE && shows(node));
  };
  return shows(document.documentElement);
}"""
HAS_ONE_COLOUR = """async (picture) => {
  const image = await createImageBitmap(await (await fetch(picture)).blob());
  const canvas = new OffscreenCanvas(image.width, image.height).getContext('2d');
  canvas.drawImage(image, 0, 0);
  const pixels = new Uint32Array(canvas.getImageData(0, 0, image.width, image.height).data.buffer);
  return pixels.every((pixel) => pixel === pixels[0]);
}"""
ALL_TEXT = """() => [document.body?.innerText ?? '',
  ...[...document.querySelectorAll('input, textarea')].map((field) => field.type === 'hidden' ? '' : field.value)
].join(' ').slice(0, 200000)"""


async def main(folder: Path) -> None:
    request = json.loads((folder / "request.json").read_bytes())
    async with async_playwright() as playwright:
        browser = await launch(playwright, request["browsers"])
        pages = []
        for number, url in enumerate(request["urls"]):
            files = {width: folder / f"{number}-{width}.png" for width in request["sizes"]}
            views = [settled_view(browser, url, request["sizes"][width], file) for width, file in files.items()]
            pages.append(await asyncio.gather(*views))
        (folder / "result.json").write_text(json.dumps(pages))
        await browser.close()


async def launch(playwright: Playwright, programs: list[str]) -> Browser:
    """Playwright's own Chromium if it is installed, or else the first of the programs that starts."""
    reasons = []
    for program in (None, *programs):
        try:
            return await playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])
        except Error as error:
            reasons.append(error.message.partition("\n")[0])
    raise SystemExit(reasons[-1])


async def settled_view(browser: Browser, url: str, size: list[int], file: Path) -> Found:
    """A page with a fault is loaded again, since a dev server may still have been preparing its modules."""
    found = await view(browser, url, size, file)
    has_server_error = any((request["status"] or 0) >= 500 for request in found["requests"])
    if found["is_blank"] or found["uncaught"] or has_server_error or found.get("was_interrupted"):
        return await view(browser, url, size, file)
    return found


async def view(browser: Browser, url: str, size: list[int], file: Path) -> Found:
    found: Found = {"error": "", "is_blank": False, "text": "", "uncaught": [], "console": [], "requests": []}
    file.unlink(missing_ok=True)
    width, height = size
    context = await browser.new_context(
        viewport={"width": width, "height": height}, service_workers="block", accept_downloads=False
    )
    try:
        page = await context.new_page()
        waited_for = await watch(page, url, found)
        await asyncio.wait_for(look(page, url, file, found, waited_for), VIEW_SECONDS)
    except TimeoutError:
        found["error"] = f"the browser did not finish in {VIEW_SECONDS} s"
    except Error as error:
        found |= {"error": error.message.partition("\n")[0], "was_interrupted": True}
    kept: Found = json.loads(json.dumps(found))  # closing makes requests fail
    await context.close()
    return kept


async def watch(page: Page, url: str, found: Found) -> set[Request]:
    """Records the page's faults, and keeps it and its frames from showing any other site.

    Returns a set that always holds its requests to other sites which have no answer yet.
    """
    waited_for: set[Request] = set()

    def note(kind: str, entry: object) -> None:
        if len(found[kind]) < MAX_ENTRIES and entry not in found[kind]:
            found[kind].append(entry)

    def note_request(address: str, status: int | None, error: str = "") -> None:
        if "ERR_ABORTED" not in error and not address.endswith("/favicon.ico"):
            note("requests", {"url": address[:MAX_LENGTH], "status": status, "error": error})

    async def guard(route: Route) -> None:
        request = route.request
        if request.is_navigation_request():
            if request.frame == page.main_frame:
                found["leaves_for"] = request.url[:MAX_LENGTH]
            await route.abort("aborted")
        elif urlsplit(request.url).netloc in silent_hosts:
            await route.abort("timedout")
        else:
            waited_for.add(request)
            await route.continue_()

    def is_elsewhere(address: str) -> bool:
        return not is_same_site(address, url)

    page.on("pageerror", lambda error: note("uncaught", f"{error.name or 'Uncaught'}: {error.message}"[:MAX_LENGTH]))
    page.on("console", lambda line: note("console", line.text[:MAX_LENGTH]) if line.type == "error" else None)
    page.on("requestfailed", lambda request: note_request(request.url, None, request.failure or "failed"))
    page.on("response", lambda answer: note_request(answer.url, answer.status) if answer.status >= 400 else None)
    page.on("popup", lambda popup: popup.close())
    page.on("requestfinished", lambda request: waited_for.discard(request))
    page.on("requestfailed", lambda request: waited_for.discard(request))
    await page.context.route(is_elsewhere, guard)
    return waited_for


async def look(page: Page, url: str, file: Path, found: Found, waited_for: set[Request]) -> None:
    await page.goto(url, wait_until="commit")
    try:
        await page.wait_for_load_state("load", timeout=LOAD_MILLISECONDS)
    except Error:
        if waited_for:
            silent_hosts.update(urlsplit(request.url).netloc for request in waited_for)
            raise
        with suppress(Error):  # a dev server may still be compiling
            await page.wait_for_load_state("load", timeout=LOAD_MILLISECONDS)
    with suppress(Error):  # some pages never stop making requests
        await page.wait_for_load_state("networkidle", timeout=QUIET_MILLISECONDS)
    frames = [frame.url for frame in page.frames if frame.url.startswith("http")]
    if elsewhere := [address for address in frames if not is_same_site(address, url)]:
        found["leaves_for"] = elsewhere[0]  # by a redirect, which a route does not see
    if found.get("leaves_for"):
        return
    shows_something = await wait_for_content(page)
    found["text"] = await page.evaluate(ALL_TEXT)
    size = page.viewport_size
    assert size
    picture = await page.screenshot(
        path=file,
        full_page=True,
        clip={"x": 0, "y": 0, "width": size["width"], "height": MAX_HEIGHT},
        animations="disabled",
        style=f"{DEV_TOOLS} {{ display: none !important }}",
    )
    found["is_blank"] = not shows_something or await has_one_colour(page, picture)


async def wait_for_content(page: Page) -> bool:
    """By polling, since a page's content security policy may forbid Playwright's own way to wait."""
    for _ in range(CONTENT_MILLISECONDS // 100):
        if await page.evaluate(SHOWS_SOMETHING, DEV_TOOLS):
            return True
        await asyncio.sleep(0.1)
    return False


async def has_one_colour(page: Page, picture: bytes) -> bool:
    """Asked in an empty tab, where the page's own scripts and policies have no say."""
    if len(picture) > MAX_PLAIN_BYTES:
        return False
    tab = await page.context.new_page()
    return bool(await tab.evaluate(HAS_ONE_COLOUR, f"data:image/png;base64,{base64.b64encode(picture).decode()}"))


def is_same_site(address: str, url: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(address)
        return parts.hostname in ("localhost", "127.0.0.1", "::1") and parts.port == urlsplit(url).port
    return False


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
