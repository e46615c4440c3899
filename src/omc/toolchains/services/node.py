"""Finds the script in package.json that starts a web application."""

import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from omc.core import shell
from omc.toolchains.ecosystems.node.detection import detect
from omc.toolchains.folder import Folder, table
from omc.toolchains.recipes.unsafe import why_unsafe
from omc.toolchains.services.model import Service, detected

USUAL_SCRIPTS = ("dev", "start", "serve", "develop")
PART_OF_A_SCRIPT = re.compile(r"(dev|start)[:-]\w+|\w+[:-]dev")
# How a framework's command begins, and the options that give it the port. The later of two ports counts.
FRAMEWORKS = {
    r"(vite|svelte-kit dev|(remix vite:|react-router )dev)( dev| serve)?( -.*)?": "--port $PORT --strictPort",
    r"next( dev)?( -.*)?": "--port $PORT --hostname localhost",
    r"(nuxt|nuxi|astro|vinxi|rsbuild) dev( .*)?|nuxt": "--port $PORT",
    r"(ng|vue-cli-service|ember|webpack|rspack) serve( .*)?|webpack-dev-server( .*)?": "--port $PORT",
    r"gatsby develop( .*)?|docusaurus start( .*)?|eleventy .*--serve.*": "--port $PORT",
    r"parcel(?! build| watch)( .*)?": "--port $PORT",
    r"(react-scripts|craco|react-app-rewired) start": "",
}
RUNS_A_FILE = re.compile(r"(node|nodemon|tsx|ts-node|ts-node-dev|bun|babel-node)( .*)?|nest start( .*)?")
SERVER_LIBRARIES = ("express", "fastify", "koa", "hono", "@hapi/hapi", "@nestjs/platform-express", "elysia", "polka")
SERVES_HTTP = re.compile(r"""(?s)["'](node:)?https?["'].*\.listen\(|\bBun\.serve\(""")
# Their pages work only inside another program.
NOT_FOR_A_BROWSER = re.compile(
    r"electron|@tauri-apps/api|expo|react-native|@crxjs/.*|wxt|plasmo|@types/(chrome|vscode)"
)
TOUCHES_DATA = re.compile(r"migrat|\bseed|\bdb[ :](push|reset)|\b(ngrok|cloudflared|localtunnel)\b")
LAUNCHERS = re.compile(r"((npx|bunx( --bun)?|bun --bun( run)?|cross-env|\w+=\S*|pnpm exec|dotenv( .*?)? --) )*")
PORT_OPTION = re.compile(r" (-p|--port)[ =]\d+")


def dev_server(folder: Folder) -> Service | None:
    manifest = folder.json("package.json")
    uses = [*table(manifest, "dependencies"), *table(manifest, "devDependencies")]
    if is_library(folder) or any(map(NOT_FOR_A_BROWSER.fullmatch, uses)):
        return None
    scripts = {name: text for name, text in table(manifest, "scripts").items() if isinstance(text, str)}
    for name in (*USUAL_SCRIPTS, *filter(PART_OF_A_SCRIPT.fullmatch, scripts)):
        if name in scripts and (service := _from_script(folder, name, scripts)):
            return service
    entries = folder.has("server.js", "server.mjs")
    if entries and not scripts.keys() & USUAL_SCRIPTS and _serves_http(folder, entries):
        return detected(f"node {folder.relative(entries[0])}", folder.path, entries[0], may_ignore_port=True)
    return None


def is_library(folder: Folder) -> bool:
    """Whether package.json describes something to be published. `npm init` gives every package a `main`."""
    manifest = folder.json("package.json")
    is_used_by_others = any(manifest.get(key) for key in ("exports", "peerDependencies", "types", "typings"))
    is_published = not manifest.get("private") and any(manifest.get(key) for key in ("files", "bin", "publishConfig"))
    return is_used_by_others or is_published


def _from_script(folder: Folder, name: str, scripts: dict[str, Any]) -> Service | None:
    program = _last_command(scripts[name])
    if not program or not all(_is_harmless(script) for script in _with_those_it_calls(name, scripts)):
        return None
    package = detect(folder)
    manager = package.package.toolchain if package else "npm"
    run, source = f"{manager} run {name}", f"the script {name} in {folder.join('package.json')}"
    for pattern, options in FRAMEWORKS.items():
        if re.fullmatch(pattern, program):
            if options and PORT_OPTION.search(program):
                # Some take two ports for a list, so the script's own goes. Its programs are on PATH.
                run = PORT_OPTION.sub("", scripts[name])
            elif options and manager == "npm":
                run += " --"
            return detected(f"{run} {options}".strip(), folder.path, source, may_ignore_port=not options)
    files = [posixpath.normpath(word) for word in program.split()[1:] if re.search(r"\.[cm]?[jt]s$", word)]
    if not (RUNS_A_FILE.fullmatch(program) and _serves_http(folder, folder.has(*files))):
        return None
    if files and not folder.has(*files) and "build" in scripts and scripts[name].strip().endswith(program):
        if not all(map(_is_harmless, _with_those_it_calls("build", scripts))):
            return None
        run = f"{manager} run build && {run}"
    return detected(run, folder.path, source, may_ignore_port=True)


def _last_command(script: str) -> str:
    """The command that gets the options which are added to the script, without its variables and launchers."""
    with suppress(TimeoutError, IndexError):
        line = " ".join(shell.simple_commands(script)[-1].words)
        return LAUNCHERS.sub("", line, count=1)
    return ""


def _with_those_it_calls(name: str, scripts: dict[str, Any]) -> list[str]:
    names = [name]
    for each in names:
        called = re.findall(r"\b(?:npm|pnpm|yarn|bun) (?:run )?([\w:-]+)", scripts[each])
        names += [other for other in (f"pre{each}", *called) if other in scripts and other not in names]
    return [scripts[each] for each in names]


def _is_harmless(script: str) -> bool:
    """Whether it may be run with nobody having asked for it."""
    try:
        return not (TOUCHES_DATA.search(script) or any(why_unsafe(words) for words in shell.commands(script) if words))
    except TimeoutError:
        return False


def _serves_http(folder: Folder, entry_files: Sequence[str]) -> bool:
    has_library = any(name in table(folder.json("package.json"), "dependencies") for name in SERVER_LIBRARIES)
    return has_library or any(SERVES_HTTP.search(folder.commit.read(path)[:50_000]) for path in entry_files)
