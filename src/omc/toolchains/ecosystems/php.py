"""PHP: Composer; PHPUnit and Pest; PHPStan, Psalm and the usual style checkers."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from omc.sandbox.needs import USER_CACHE, SandboxNeeds
from omc.toolchains.base import Commands, EnvChanges, FailureSigns, Files, MixedFile, Runner, Toolchain
from omc.toolchains.ecosystems.node.scripts import PackageScripts, put_back_runner_settings
from omc.toolchains.folder import Detected, Folder, strings, table
from omc.toolchains.languages.php import PHP
from omc.toolchains.model import CaseStatus, CheckKind, Package, Setup
from omc.toolchains.output import junit
from omc.toolchains.output.formats import OutputFormat
from omc.toolchains.output.results import ParsedCase, RunnerResult
from omc.toolchains.output.runners import SummaryReader, matching
from omc.toolchains.task_runners import TASK_NAMES
from omc.toolchains.wanted_tests import WantedTests, after_program, any_of
from omc.toolchains.working_folder import WorkingFolder

MANIFEST = "composer.json"
REPORT = "vendor/omc-junit.xml"
_PHPUNIT_SETTINGS = ("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml")
# The package, its settings files, and its check.
_STATIC_CHECKS: tuple[tuple[str, tuple[str, ...], CheckKind, str], ...] = (
    ("phpstan/phpstan", ("phpstan.neon", "phpstan.neon.dist", "phpstan.dist.neon"), "type", "phpstan analyse"),
    ("vimeo/psalm", ("psalm.xml", "psalm.xml.dist"), "type", "psalm"),
    ("squizlabs/php_codesniffer", ("phpcs.xml", "phpcs.xml.dist", ".phpcs.xml", ".phpcs.xml.dist"), "lint", "phpcs"),
)
_BEFORE_PESTS_COUNTS = r" +Tests: +(?=\d+ [a-z]+(?:, \d+ [a-z]+)*(?: \(\d+ assertions?\))?\n +(?:Duration|Time): )"
_TEST_OPTIONS = "-c --(filter|testsuite|group|exclude-group|configuration|log-junit|no-coverage|testdox|colors)"


def _case(owner: str, method: str, status: CaseStatus) -> ParsedCase:
    title = re.sub(r'( with data set (?:#\d+|".*?"))(?: \(.*)?$', r"\1", method)  # the text adds the values
    return ParsedCase(f"{owner}::{title}", title.partition(" with data set ")[0], status)


def _read_report(tests: list[Element]) -> RunnerResult:
    cases = []
    for test in tests:
        case = _case(test.get("class", ""), test.get("name", ""), junit.status_of(test))
        cases.append(case._replace(file=test.get("file", "").partition("::")[0]))
    return RunnerResult.of(cases)


PHPUNIT = OutputFormat(
    "phpunit",
    SummaryReader(
        rf"(?:OK \(|(?=Tests: \d+, Assertions: \d)|{_BEFORE_PESTS_COUNTS})((?:Tests: )?\d+[ ,].*)"
        r"|No tests executed!| +INFO +No tests found\.",
        failed=matching(r"\d+\) (?P<scope>[\w\\]+)::(?P<title>.+)", _case),
        recap=r"There (?:was|were) \d+ (?:skipped|incomplete|risky) tests?:",
    ),
    wrote_report=lambda root: root.find(".//testcase[@class][@assertions]") is not None,
    read_report=_read_report,
)


def _checks(folder: Folder) -> Iterator[tuple[CheckKind, str]]:
    manifest = folder.json(MANIFEST)
    required = table(manifest, "require") | table(manifest, "require-dev")
    has_settings = folder.has(*_PHPUNIT_SETTINGS)
    tests = folder.tests(("Test.php",), "", [MANIFEST], marker="Test.php")
    if "pestphp/pest" in required:
        yield "test", f"pest --log-junit {REPORT}"
    elif "test" in table(manifest, "scripts") and not (has_settings and "phpunit/phpunit" in required):
        yield "test", "composer test"
    elif has_settings:
        yield "test", f"phpunit --log-junit {REPORT}"
    elif any(name.startswith("tests/") for name in tests):
        yield "test", f"phpunit --log-junit {REPORT} tests"
    for package, settings, kind, command in _STATIC_CHECKS:
        if package in required and folder.has(*settings):
            yield kind, command


def _install(folder: Folder) -> Setup:
    locks = folder.has("composer.lock")
    # `install` would keep to the lock file that it wrote in an earlier round.
    label = "composer install" if locks else "composer update"
    manifest = folder.json(MANIFEST)
    mapped = [name for key in ("autoload", "autoload-dev") for name in strings(table(manifest, key).get("classmap"))]
    folders = tuple(folder.join(f"{posixpath.normpath(name)}/") for name in mapped)
    classes = sorted(path for path in folder.commit.paths_containing(".php") if path.startswith(folders))
    inputs = (*folder.has(MANIFEST), *locks, *classes)
    # If it fails, the user's own PHPUnit may still run the tests, given the autoloader.
    command = f"{label} --no-interaction --no-progress || {{ composer dump-autoload --dev --no-interaction; false; }}"
    return Setup(command=command, label=label, cwd=folder.path, inputs=inputs)


class Php(Toolchain):
    names = ("composer",)
    manifests = (MANIFEST,)
    languages = (PHP,)
    commands = Commands(
        runners=(
            Runner("test", r"phpunit|pest|paratest|simple-phpunit|artisan test|phpspec run|behat", _TEST_OPTIONS),
            Runner("type", r"phpstan( analy[sz]e)?|psalm", "--(level|no-progress|memory-limit)"),
            Runner(
                "lint", r"phpcs|parallel-lint|pint --test|composer validate|php-cs-fixer (check|fix(?=.* --dry-run))"
            ),
            *(Runner(kind, rf"composer( run| run-script)? ({names})") for kind, names in TASK_NAMES.items()),
        ),
        usual_runners=("phpunit",),
        usual_installers=("composer require",),
        interpreters=(r"php[\d.]*",),
        launchers=("composer exec( --)?", r"php[\d.]*( -d ?\S+)*"),
        safe_launchers=("php",),
        safe_program_prefixes=(r"(\./)?vendor/bin/",),
        not_found=(r"^Could not open input file: (\S+)", r'^ *Command "([^"\n]+)" is not defined'),
        task_runner=PackageScripts(("composer",), manifests),
    )
    output_formats = (PHPUNIT,)
    failure_signs = FailureSigns(
        missing=(
            r"Call to undefined (method|function) |(Class|Interface|Trait) ['\"]\S+['\"] not found|Undefined constant ",
            r"Unknown named parameter|Too few arguments to function|\bParse ?[Ee]rror: ",
        ),
        assertion=(r"^\s*Failed asserting that (?!exception of type .* matches)|^Expectation failed for method",),
        crash=(r"^(\w+\\)*\w*(Error|Exception): |^(PHP )?Fatal error: ",),
    )
    files = Files(
        tests="*Test.php *.phpt",
        runner_settings="phpunit*.xml* Pest.php phpstan*.neon* psalm*.xml* phpcs.xml* .phpcs.xml*",
        mixed=(MixedFile(MANIFEST, "runner", put_back_runner_settings),),
        loaded_suffixes=(".php",),
        disposable=(".phpunit.result.cache", ".phpunit.cache", ".php-cs-fixer.cache", posixpath.basename(REPORT)),
    )
    sandbox = SandboxNeeds(
        installations=(".phpenv", ".phpbrew", ".config/composer/vendor", ".composer/vendor", ".config/herd-lite"),
        caches={"composer": (f"{USER_CACHE}/composer",)},
        optional_caches=(".composer/cache",),
        moved_by={"COMPOSER_CACHE_DIR": f"{USER_CACHE}/composer"},
        settings_files=(".config/composer/config.json", ".composer/config.json"),
        credential_files=(".config/composer/auth.json", ".composer/auth.json"),
        registry_variables=("COMPOSER_AUTH",),
    )

    def detect(self, folder: Folder) -> Detected | None:
        checks = folder.checks(_checks(folder)) if folder.has(MANIFEST) else ()
        if not checks:
            return None  # such as a stylesheet or a script that is also published for PHP projects
        package = Package(
            toolchain="composer",
            cwd=folder.path,
            setup=(_install(folder),),
            checks=checks,
            installers=("composer require", "composer install", "composer update"),
            caches=("~/.cache/composer", "~/Library/Caches/composer"),
            keeps=(folder.join("vendor"),),
        )
        return Detected(package)

    def program_folders(self, where: WorkingFolder) -> Sequence[Path]:
        packages = {Path(package.cwd) for package in where.packages if package.toolchain == "composer"}
        return [where.checkout / folder / "vendor/bin" for folder in where.cwd_and_parents if folder in packages]

    def reporting_environment(self, env: Mapping[str, str], scratch: Path) -> EnvChanges:
        return {"COMPOSER_PROCESS_TIMEOUT": "0"}  # it would end a script after five minutes

    def find_reports(self, cwd: Path, since_ns: int, output: str) -> Iterator[tuple[str, Path]]:
        folder, name = posixpath.split(REPORT)
        for path in junit.xml_files(cwd / folder, re.compile(re.escape(name)), since_ns):
            yield PHPUNIT.name, path

    def selecting_command(self, command: Sequence[str], wanted: WantedTests) -> Sequence[str] | None:
        if not wanted.may_be_in(".php") or any(word.startswith("--filter") for word in command):
            return None
        if after_program(command, "pest"):
            return [*command, *map(str, wanted.files)] if wanted.files else None
        if not (start := after_program(command, "phpunit")):
            return None
        # PHPUnit requires a class to be named after its file.
        classes = rf"\b({any_of([file.stem for file in wanted.files])})" if wanted.files else ""
        methods = rf"({any_of(wanted.names)})\b" if wanted.cases else ""
        return [*command[:start], "--filter", f"/{classes}::{methods}/", *command[start:]]
