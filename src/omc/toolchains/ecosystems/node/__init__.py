"""JavaScript and TypeScript: npm, pnpm, yarn and bun, and their usual test runners and linters."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from omc.sandbox.needs import ON_MACOS, USER_CACHE, SandboxNeeds
from omc.toolchains.base import ANY_FLAGS, Commands, EnvChanges, Files, MixedFile, Runner, Toolchain
from omc.toolchains.ecosystems.node import selection
from omc.toolchains.ecosystems.node.detection import MANAGERS, PINNED_MANAGER, detect, detect_without_manifest
from omc.toolchains.ecosystems.node.member_tests import only_runs_a_script
from omc.toolchains.ecosystems.node.output import FAILURE_SIGNS, FORMATS
from omc.toolchains.ecosystems.node.scripts import PackageScripts, put_back_runner_settings
from omc.toolchains.ecosystems.node.unaffected import unaffected_members
from omc.toolchains.ecosystems.node.workspace import workspace
from omc.toolchains.folder import Detected, Folder
from omc.toolchains.languages.javascript import JAVASCRIPT, TSX, TYPESCRIPT
from omc.toolchains.model import Check
from omc.toolchains.task_runners import TASK_NAMES
from omc.toolchains.wanted_tests import WantedTests
from omc.toolchains.working_folder import WorkingFolder
from omc.toolchains.workspaces import Search, Workspace

_OPTIONS = (
    "-t -g --(run|ci|bail|grep|runInBand|coverage|testNamePattern|test-name-pattern|watchAll=false|watch=false)"
    " --reporter=(default|verbose|basic|dot|line|list|spec|tap)"
)
# npx downloads a program that is not installed, so it is taken only before a tool that comes from npm.
_NPM_TOOLS = (
    "jest|vitest|mocha|ava|uvu|tape?|playwright|tsx|eslint|oxlint|xo|standard|biome|prettier"
    "|(vue-)?tsc|tsd|svelte-check"
)
_START_A_TOOL = (
    rf"((npx|bunx)( --no-install| --no| --yes| -y)?|(npm|pnpm|yarn) exec( --)?|pnpm|yarn)(?= ({_NPM_TOOLS})( |$))"
)
_RUN_SCRIPT = "(npm run|(pnpm|yarn|bun)( run)?)"
_YARN_CACHE = "Library/Caches/Yarn" if ON_MACOS else ".cache/yarn"
_PNPM_STORE = "Library/pnpm/store" if ON_MACOS else ".local/share/pnpm/store"


class Node(Toolchain):
    names = (*MANAGERS, "node")
    manifests = ("package.json",)
    languages = (JAVASCRIPT, TYPESCRIPT, TSX)
    commands = Commands(
        runners=(
            Runner("test", r"npm test|node --test|jest|vitest( run)?|mocha|bun test|ava|uvu|tape?", _OPTIONS),
            Runner("test", r"playwright test|tsx --test", _OPTIONS),
            Runner("lint", r"eslint|oxlint|xo|standard|biome (check|lint|ci)|prettier --check", "--(max-warnings|ext)"),
            Runner("type", r"(vue-)?tsc|tsd|svelte-check", "-[pb] --(strict|noEmit|project|build)"),
            *(Runner(kind, rf"{_RUN_SCRIPT} ({scripts})", _OPTIONS) for kind, scripts in TASK_NAMES.items()),
        ),
        usual_runners=("npm test", "node --test"),
        usual_installers=("npm install",),
        interpreters=("node", "bun", "tsx", "ts-node"),
        wrappers=("npx",),
        launchers=(rf"(npx|bunx|(npm|pnpm|yarn) exec|pnpm|yarn){ANY_FLAGS}",),
        safe_launchers=(_START_A_TOOL,),
        safe_program_prefixes=(r"(\./)?node_modules/\.bin/",),
        not_found=(
            r"^Error: Cannot find module '([^'\n]+)'",
            r'Missing script: "?([^"\s]+)',
            r"^Could not find '([^'\n]+)'",
        ),
        task_runner=PackageScripts(tuple(MANAGERS), manifests),
    )
    output_formats = FORMATS
    failure_signs = FAILURE_SIGNS
    files = Files(
        tests="__tests__/ **/test/*.*js **/test/*.ts **/tests/*.*js **/tests/*.ts",
        test_data="__snapshots__/ __fixtures__/ *.snapshot",
        runner_settings="__mocks__/ jest.config.* jest.setup.* setupTests.* vitest.*.* vite.config.* .mocharc* "
        "ava.config.* .taprc playwright.config.* node.config.json bunfig.toml .npmrc .yarnrc .yarnrc.yml .pnpmfile.cjs "
        "eslint.config.* .eslintrc* .eslintignore biome.json* tsconfig*.json",
        only_for_tests="__mocks__/ jest.config.* jest.setup.* setupTests.* vitest.*.* .mocharc* ava.config.* .taprc "
        "playwright.config.*",
        only_for_linter={"eslint": "eslint.config.* .eslintrc* .eslintignore", "biome": "biome.json*"},
        mixed=(MixedFile("package.json", "runner", put_back_runner_settings),),
        loaded_suffixes=("js", ".ts"),
        build_folders=(
            *("node_modules", ".next", ".nuxt", ".output", ".svelte-kit", ".angular", ".turbo", ".parcel-cache"),
            ".nyc_output",
        ),
        disposable=(".eslintcache", PINNED_MANAGER),
    )
    sandbox = SandboxNeeds(
        installations=(
            *(".nvm", ".config/nvm", ".nvmrc", ".node-version", ".volta", ".fnm", ".local/share/fnm", ".nodenv"),
            ".bun/bin",
            "package.json",  # tools look for it in every folder above the checkout, and some stop if it is unreadable
        ),
        caches={
            "npm": (".npm/_cacache",),
            "pnpm": (_PNPM_STORE, f"{USER_CACHE}/pnpm"),
            "yarn": (_YARN_CACHE, ".yarn/berry/cache"),
            "bun": (".bun/install/cache",),
        },
        optional_caches=(
            *(f"{USER_CACHE}/ms-playwright", f"{USER_CACHE}/Cypress", f"{USER_CACHE}/node-gyp"),
            *(".cache/node/corepack", ".cache/puppeteer"),
        ),
        moved_by={
            "YARN_CACHE_FOLDER": _YARN_CACHE,
            "npm_config_cache": ".npm",
            "NPM_CONFIG_CACHE": ".npm",
            "npm_config_userconfig": ".npmrc",
            "NPM_CONFIG_USERCONFIG": ".npmrc",
        },
        code_variables=(
            "NODE_PATH|NODE_EXTRA_CA_CERTS|VOLTA_HOME|(NVM|FNM)_DIR|PLAYWRIGHT_BROWSERS_PATH",
            "(?i:npm_config_(cafile|globalconfig))",
        ),
        settings_files=(".npmrc", ".yarnrc", ".yarnrc.yml", ".bunfig.toml", ".config/pnpm/rc"),
        project_settings_files=(".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", "pnpm-workspace.yaml"),
        registry_variables=("(NPM|PNPM|YARN|BUN|COREPACK)_.+", "NODE_AUTH_TOKEN"),
    )

    def detect(self, folder: Folder) -> Detected | None:
        return detect(folder)

    def detect_without_manifest(self, folder: Folder) -> Detected | None:
        return detect_without_manifest(folder)

    def workspace(self, root: Folder) -> Workspace | None:
        return workspace(root)

    def unaffected_checks(
        self, root: Folder, checks: Sequence[Check], changed: Sequence[str], search: Search
    ) -> Sequence[Check]:
        scripts = [check for check in checks if only_runs_a_script(check)]
        members = unaffected_members(root, changed, search) if scripts else set()
        return [check for check in scripts if check.cwd in members]

    def environment(self, where: WorkingFolder) -> EnvChanges:
        # Without the setting, `pnpm test` installs, and writes a lock file.
        return {"pnpm_config_verify_deps_before_run": "false", **where.pointed_at_checkout("NODE_PATH")}

    def reporting_environment(self, env: Mapping[str, str], scratch: Path) -> EnvChanges:
        # Bun names only the failed tests if it believes that an agent runs it. This beats the other signs of one.
        return {"AGENT": "0", **selection.naming_environment(env, scratch)}

    def selecting_command(self, command: Sequence[str], wanted: WantedTests) -> Sequence[str] | None:
        return selection.selecting_command(command, wanted)

    def selecting_environment(self, env: Mapping[str, str], wanted: WantedTests) -> EnvChanges:
        selection.write_selection(wanted)
        return {}

    def program_folders(self, where: WorkingFolder) -> Sequence[Path]:
        folders = [where.checkout / folder for folder in where.cwd_and_parents]
        installs = {
            Path(setup.cwd) for package in where.packages for setup in package.setup if PINNED_MANAGER in setup.command
        }
        pinned = [where.checkout / folder / PINNED_MANAGER for folder in where.cwd_and_parents if folder in installs]
        return [folder / "node_modules/.bin" for folder in (*pinned, *folders)]
