"""Which language server serves which files, and how it is started."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from omc.core.errors import OmcError, UsageError
from omc.tools.scope import Scope


class NoServer(OmcError):
    pass


@dataclass(frozen=True)
class Server:
    """How to start one language server, and the quirks that the client has to allow for."""

    name: str
    command: tuple[str, ...] = ()
    extensions: tuple[str, ...] = ()
    install: str = ""
    manifests: tuple[str, ...] = ()
    """The outermost folder of the project that has one of these is the server's root."""
    env: Mapping[str, str] = field(default_factory=dict)
    initialization: Mapping[str, Any] = field(default_factory=dict)
    runs_project_code: bool = False
    """It runs code such as build scripts. It then needs `omc trust`, and is never started for a sandboxed worker."""
    says_when_ready: bool = False
    """It sends a notification when it has loaded the project."""
    learns_late: bool = False
    """It indexes an opened file only once it has answered a request about that file."""
    loses_changes: bool = False
    """A change that comes while it works on another can undo that work, so it gets them one at a time."""
    headers: tuple[str, ...] = ()
    """Endings of included files. After one changes, open files must be reopened, or it answers from the old text."""
    names_versions: bool = False
    """Diagnostics that it publishes without a version are not about the text that it was given."""


SCRATCH = "{scratch}"  # in a command, a new folder
PYTHON = (".py", ".pyi")
PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "ty.toml", "pyrightconfig.json")
HEADERS = (".h", ".hh", ".hpp", ".hxx")
OFFLINE = {"offline": {"enabled": True}}
# The first that is installed serves a file. None may reach the network by itself.
SERVERS = (
    Server(
        "ty",
        ("ty", "server"),
        PYTHON,
        "uv tool install ty",
        PYTHON_MANIFESTS,
        initialization={"untrustedWorkspace": True},
    ),
    Server(
        "pyright",
        ("pyright-langserver", "--stdio"),
        PYTHON,
        "npm install -g pyright",
        PYTHON_MANIFESTS,
        names_versions=True,
    ),
    Server(
        "typescript",
        ("typescript-language-server", "--stdio"),
        (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs"),
        "npm install -g typescript-language-server typescript@5",
        ("package.json", "tsconfig.json", "jsconfig.json"),
        initialization={
            "disableAutomaticTypingAcquisition": True,
            "tsserver": {"useSyntaxServer": "never"},
            # It would put the bare name in the place of an import's path, and leave the file where it is.
            "preferences": {"allowRenameOfImportPath": False},
        },
    ),
    Server(
        "gopls",
        ("gopls",),
        (".go",),
        "go install golang.org/x/tools/gopls@latest",
        ("go.work", "go.mod"),
        {"GOPROXY": "off", "GOTOOLCHAIN": "local"},
        {"diagnosticsDelay": "0s"},
        names_versions=True,
    ),
    Server(
        "rust-analyzer",
        ("rust-analyzer",),
        (".rs",),
        "rustup component add rust-analyzer rust-src",
        ("Cargo.toml",),
        {"CARGO_NET_OFFLINE": "true", "RUSTUP_AUTO_INSTALL": "0"},
        {"checkOnSave": False},
        runs_project_code=True,
        says_when_ready=True,
    ),
    Server(
        "clangd",
        ("clangd", "--rename-file-limit=0", "--background-index=false"),
        (".c", ".cc", ".cpp", ".cxx", *HEADERS),
        "apt install clangd",
        learns_late=True,
        headers=HEADERS,
        names_versions=True,
    ),
    Server(
        "jdtls",
        ("jdtls", "--jvm-arg=-Djava.import.generatesMetadataFilesAtProjectRoot=false", "-data", SCRATCH),
        (".java",),
        "brew install jdtls",
        ("pom.xml", "settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"),
        initialization={
            "settings": {
                "java": {
                    "import": {"maven": OFFLINE, "gradle": OFFLINE},
                    "symbols": {"includeSourceMethodDeclarations": True},
                }
            }
        },
        runs_project_code=True,
        says_when_ready=True,
        loses_changes=True,
    ),
)
# Where the protocol's name for a language is not the extension.
LANGUAGES = {
    "python": ".py .pyi",
    "typescript": ".ts .mts .cts",
    "typescriptreact": ".tsx",
    "javascript": ".js .mjs .cjs",
    "javascriptreact": ".jsx",
    "rust": ".rs",
    "cpp": ".h .cc .cxx .hh .hpp .hxx",
    "csharp": ".cs",
    "ruby": ".rb",
    "kotlin": ".kt .kts",
    "shellscript": ".sh .bash",
    "elixir": ".ex .exs",
    "haskell": ".hs",
    "markdown": ".md",
    "yaml": ".yml",
}


def language_of(path: Path) -> str:
    return next((name for name, known in LANGUAGES.items() if path.suffix in known.split()), path.suffix[1:])


def options_for(server: Server, paths: Iterable[Path]) -> Mapping[str, Any]:
    """Returns the server's initialization options.

    Without compile commands clangd reads a `.h` as C++, and a rename in a C project would pass over the headers.
    """
    is_plain_c = server.name == "clangd" and all(path.suffix in (".c", ".h") for path in paths)
    return {"fallbackFlags": ["-xc"], **server.initialization} if is_plain_c else server.initialization


def servers(scope: Scope) -> list[Server]:
    """Returns the servers that may be used, with those of the settings first."""
    built_in, own = {server.name: server for server in SERVERS}, []
    for name, settings in scope.loaded.config.lsp.items():
        if settings.disabled:
            built_in.pop(name, None)
        elif not scope.is_confined:  # nothing is known of what they run
            known = built_in.pop(name, Server(name))
            server = replace(
                known,
                command=tuple(settings.command or known.command),
                extensions=tuple(f".{each.lstrip('.')}" for each in settings.extensions or known.extensions),
                env={**known.env, **settings.env},
                initialization={**known.initialization, **settings.initialization},
            )
            if not (server.command and server.extensions):
                raise UsageError(f"The setting lsp.{name} needs a command and extensions.")
            own.append(server)
    return [*own, *built_in.values()]


def server_for(scope: Scope, path: Path) -> tuple[Server, Path]:
    """Returns the first usable server for a file, with its program's full path, and the root to start it in."""
    reasons = []
    for server in (server for server in servers(scope) if path.suffix in server.extensions):
        folders = [folder for folder in reversed(path.parents) if folder.is_relative_to(scope.root)]
        root = next((each for each in folders if any((each / name).exists() for name in server.manifests)), scope.root)
        own = [root / ".venv/bin", root / "node_modules/.bin"] if scope.may_run_project_code else []
        if not (program := scope.program(server.command[0], own)):
            cure = f" Install it with `{server.install}`." if server.install else ""
            reasons.append(f"{server.command[0]} is not installed.{cure}")
            continue
        server = replace(server, command=(program, *server.command[1:]))
        if server.name == "typescript" and not scope.may_run_project_code:
            server = _with_its_own_compiler(server)
        if scope.may_run_project_code or not server.runs_project_code:
            return server, root
        cure = "a worker in a sandbox cannot use it" if scope.is_confined else "it waits for the user's `omc trust`"
        reasons.append(f"{server.name} runs code of the project's, so {cure}.")
    reasons = reasons or [f"No language server is set for {path.suffix or path.name} files. See the setting `lsp`."]
    raise NoServer(" ".join([*reasons, *(line for line in scope.loaded.warnings if "lsp" in line)]))


def _with_its_own_compiler(server: Server) -> Server:
    """Makes the server use the TypeScript installed beside it. Otherwise it would run the project's copy."""
    beside = (
        folder / "node_modules/typescript/lib/tsserver.js" for folder in Path(server.command[0]).resolve().parents
    )
    if not (compiler := next(filter(Path.is_file, beside), None)):
        return replace(server, runs_project_code=True)
    options = {"path": str(compiler), **server.initialization["tsserver"]}
    return replace(server, initialization={**server.initialization, "tsserver": options})
