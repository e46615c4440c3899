"""Ruby: Bundler and Rake; minitest, test-unit and RSpec; RuboCop and Standard."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from omc.sandbox.needs import SandboxNeeds
from omc.toolchains.base import ANY_FLAGS, Commands, EnvChanges, Files, Runner, Toolchain
from omc.toolchains.ecosystems.ruby import selection
from omc.toolchains.ecosystems.ruby.output import FAILURE_SIGNS, MINITEST, RSPEC, TEST_UNIT
from omc.toolchains.folder import Detected, Folder
from omc.toolchains.languages.ruby import RUBY
from omc.toolchains.model import CheckKind, Package, Setup
from omc.toolchains.wanted_tests import WantedTests
from omc.toolchains.working_folder import WorkingFolder

GEMS = ".omc-gems"
_GEMFILES = ("Gemfile", "gems.rb")
_RAKEFILES = ("Rakefile", "rakefile", "Rakefile.rb")
_DEFINES_TEST_TASK = re.compile(r"""TestTask\.(new|create)(?![( ]+(:|["'])(?!test\b))|\btask[( ]+:?["']?test\b|Hoe\.""")
_NAMES_A_TEST_TASK = re.compile(r"""TestTask\.(?:new|create)[( ]+[:"']?(\w+)|\btask[( ]+[:"']?spec\b""")
_LOAD_TESTS = (
    "ruby -I. -Ilib -I{0} -e "
    """'Dir[ENV["TEST"] || "{0}/**/{{test_*,*_test,*_spec,spec_*}}.rb"].sort.each {{ require _1 }}' -- -v"""
)


def _test_commands(folder: Folder) -> Iterator[str]:
    """RSpec for its own files, and Rails, Rake or Ruby itself for the others."""
    tests = folder.tests((".rb",), r"test_|.*_test\.rb|spec_.*_|.*_spec\.rb", _GEMFILES, marker="test")
    specs = [name for name in folder.tests(("_spec.rb",), "", _GEMFILES, marker="spec") if name.startswith("spec/")]
    helpers = folder.read("spec/spec_helper.rb", "spec/helper.rb", *specs[:1])
    uses_rspec = bool(specs) and (bool(folder.has(".rspec")) or "minitest" not in helpers)
    if uses_rspec:
        yield "rspec"
    test_folders = ["test"] if any(name.startswith("test/") for name in tests) else []
    if specs and not uses_rspec:
        test_folders.append("spec")
    if not test_folders:
        return
    rakefile = folder.read(*_RAKEFILES)
    if folder.has("bin/rails") and folder.has("config/application.rb"):
        yield "bin/rails test"
    elif _DEFINES_TEST_TASK.search(rakefile):
        yield "rake test"
    elif named := _NAMES_A_TEST_TASK.search(rakefile):
        yield f"rake {named[1] or 'spec'}"
    else:
        yield from map(_LOAD_TESTS.format, test_folders)


def _lint_commands(folder: Folder, declared: str) -> Iterator[str]:
    if re.search(r"""["']standard["']""", declared):
        yield "standardrb"
    elif folder.has(".rubocop.yml") and re.search(r"""["']rubocop""", declared):
        yield "rubocop"


def _package(folder: Folder) -> Detected | None:
    commands: list[tuple[CheckKind, str]] = [("test", command) for command in _test_commands(folder)]
    commands += [("lint", command) for command in _lint_commands(folder, folder.read(*_GEMFILES, "*.gemspec"))]
    if not commands:
        return None  # such as a Gemfile for a site's or an app's release tools
    if not folder.has(*_GEMFILES):
        return Detected(Package(toolchain="ruby", cwd=folder.path, checks=folder.checks(commands)))
    locks = folder.has("Gemfile.lock", "gems.locked")
    install = Setup(
        command='sh "$OMC_BUNDLE_INSTALL"' + (" frozen" if locks else ""),
        label="bundle install",
        cwd=folder.path,
        inputs=folder.has(*_GEMFILES, "*.gemspec", ".ruby-version") + locks,
    )
    package = Package(
        toolchain="bundler",
        cwd=folder.path,
        setup=(install,),
        checks=folder.checks((kind, f"bundle exec {command}") for kind, command in commands),
        installers=("bundle install", "bundle add"),
        caches=("~/.bundle/cache",),
        keeps=(folder.join(GEMS),),
    )
    return Detected(package)


def _gem_home(where: WorkingFolder) -> Path | None:
    """Where gems are installed in omc's checkout: in the nearest bundle's folder."""
    bundles = [Path(package.cwd) for package in where.packages if package.toolchain == "bundler"]
    if where.is_in_workspace or not bundles:
        return None
    return where.checkout / next((path for path in where.cwd_and_parents if path in bundles), bundles[0]) / GEMS


class Ruby(Toolchain):
    names = ("bundler", "ruby")
    manifests = _GEMFILES
    languages = (RUBY,)
    commands = Commands(
        runners=(
            Runner("test", r"rspec", "-[et] --(example|tag|fail-fast|seed|order)"),
            Runner("test", r"rake( (test|spec)(:\w+)*|$)", operands=r"(test|spec)(:\w+)*|TEST=(?!/|.*\.\.)[\w./*-]+"),
            Runner("test", r"(bin/)?rails test(:\w+)?", "-[nf] --(name|fail-fast|seed)"),
            Runner(
                "lint", r"rubocop|standardrb|rake (rubocop|standard|lint)", "--parallel", operands=r"\w[\w/]*(\.rb)?"
            ),
            Runner("type", r"srb tc|steep check"),
        ),
        usual_runners=("rspec", "rake test"),
        usual_installers=("bundle add",),
        interpreters=("ruby",),
        wrappers=("bundle",),
        launchers=(rf"bundle exec{ANY_FLAGS}",),
        safe_launchers=("bundle exec",),
        not_found=(
            r"^Don't know how to build task '([^'\n]+)'",
            r"^bundler: command not found: (\S+)",
            r"^ruby: No such file or directory -- (\S+)",
        ),
    )
    output_formats = (MINITEST, TEST_UNIT, RSPEC)
    failure_signs = FAILURE_SIGNS
    files = Files(
        tests="!/lib/**/test.rb !/lib/**/test_*.rb",  # a gem's own code, as in rack/test
        runner_settings=".rspec .rspec-local spec_helper.rb rails_helper.rb test_helper.rb Rakefile .simplecov "
        ".rubocop*.yml .standard*.yml",
        loaded_suffixes=(".rb", ".rspec"),
        disposable=(GEMS, ".rspec_status"),
    )
    sandbox = SandboxNeeds(
        installations=(".rbenv", ".rvm", ".rubies", ".ruby-version", ".gem/ruby", ".local/share/gem/ruby"),
        caches={"bundler": (".bundle/cache",)},
        code_variables=("GEM_(PATH|HOME)", "RBENV_?ROOT", "RUBYLIB"),
        settings_files=(".bundle/config", ".gemrc"),
        registry_variables=("BUNDLE_.*__.*",),
    )

    def detect(self, folder: Folder) -> Detected | None:
        return _package(folder) if folder.has(*_GEMFILES) else None

    def detect_without_manifest(self, folder: Folder) -> Detected | None:
        return None if folder.has(*_GEMFILES) else _package(folder)

    def environment(self, where: WorkingFolder) -> EnvChanges:
        if not any(package.toolchain in self.names for package in where.packages):
            return {}
        changes: dict[str, str | None] = {"OMC_RUBY": "1"}
        changes |= where.pointed_at_checkout("RUBYLIB") | where.pointed_at_checkout("BUNDLE_GEMFILE")
        if gems := _gem_home(where):
            # The user's gems are used but never added to. A separator at the end stands for Ruby's own folders.
            users = "".join(where.env[name] + os.pathsep for name in ("GEM_HOME", "GEM_PATH") if where.env.get(name))
            changes |= {"GEM_HOME": str(gems), "GEM_PATH": users or None, "BUNDLE_PATH": None}
            changes["OMC_BUNDLE_INSTALL"] = str(Path(__file__).with_name("bundle_install.sh"))
        return changes

    def program_folders(self, where: WorkingFolder) -> Sequence[Path]:
        gems = _gem_home(where)
        return [gems / "without-bundler", gems / "bin"] if gems else []

    def reporting_environment(self, env: Mapping[str, str], scratch: Path) -> EnvChanges:
        given = env.get("SPEC_OPTS", "")
        shown = [] if re.search(r"(^| )(-f|--format)", given) else ["--format", "progress"]
        options = shlex.join([*shown, "--format", "json", "--out", str(scratch / RSPEC.requested_report)])
        changes = {"SPEC_OPTS": f"{given} {options}".lstrip()}
        if "OMC_RUBY" in env:  # makefiles of other languages use this name too
            changes["TESTOPTS"] = f"{env.get('TESTOPTS', '')} -v".lstrip()
            hook = str(Path(__file__).with_name("startup_hook.rb"))
            if not re.search(r"\s", hook):  # RUBYOPT has no quotes
                changes["RUBYOPT"] = f"{env.get('RUBYOPT', '')} -r{hook}".lstrip()
        return changes

    def selecting_command(self, command: Sequence[str], wanted: WantedTests) -> Sequence[str] | None:
        return selection.selecting_command(command, wanted)

    def selecting_environment(self, env: Mapping[str, str], wanted: WantedTests) -> EnvChanges:
        return selection.selecting_environment(env, wanted)
