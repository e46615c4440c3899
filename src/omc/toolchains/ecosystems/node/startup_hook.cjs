// Makes jest, vitest and mocha name every test. If there is a selection, it makes them, tape, ava, tap and
// `node --test` run only the selected tests, without coverage and linters. Every Node process of a check loads a copy,
// through NODE_OPTIONS. Any but a launcher takes it out of the environment, so programs that tests start are left alone.
"use strict";
const fs = require("fs");
const path = require("path");

const LAUNCHERS = new RegExp(
  "^(npm|npx|pnpm|pnpx|yarn|corepack|npm-run-all2?|concurrently|cross-env|dotenv-cli|env-cmd|nyc|c8|tsx|ts-mocha" +
    "|turbo|lerna|nx|wireit|react-scripts)$",
);
const LINTERS = /^(eslint|prettier|(semi|ts-)?standard|xo|jshint|tslint|stylelint|oxlint|@biomejs\/biome|tsd|eclint)$/;
const NAMELESS_REPORTERS = /^(dot|min|nyan|progress|landing|list|basic|default)$/;
const DEFINES_TESTS = /(^|[^.\w])(describe|context|suite|it|test|tape)(\.\w+)?\s*\(\s*["'`]/;

const selection = readSelection();

function readSelection() {
  const file = path.join(__dirname, "node-selection.json");
  // These would store a narrowed task's result, and give it again for the whole task.
  const isCached = process.env.TURBO_HASH || process.env.NX_TASK_HASH || process.env.npm_lifecycle_script === "wireit";
  return !isCached && fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, "utf8")) : null;
}

// Tells omc that this is not the whole check.
function markAsNarrowed() {
  fs.writeFileSync(selection.marker, "");
}

// Compares without folder and ending, since a test may be compiled before it runs.
function isSelected(file) {
  const stem = (name) => path.parse(name).name;
  return !selection.files.length || selection.files.some((wanted) => stem(wanted) === stem(file));
}

// A file without tests may set up the others, so it always loads.
function mustLoad(file) {
  return isSelected(file) || !DEFINES_TESTS.test(fs.readFileSync(file, "utf8"));
}

function hasOption(pattern) {
  return process.argv.slice(2).some((word) => pattern.test(word));
}

function removeOptions(pattern) {
  process.argv = process.argv.filter((word, position) => position < 2 || !pattern.test(word));
}

function addArguments(...words) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...words);
}

function selectByName() {
  if (selection.names && !hasOption(/^(-t|--testNamePattern|--test-name-pattern)(=|$)/)) {
    addArguments(`--testNamePattern=${selection.names}`);
  }
}

function jest() {
  if (!hasOption(/^--(no-)?verbose/)) addArguments("--verbose=true");
  if (!selection) return;
  removeOptions(/^--(coverage|collectCoverage|passWithNoTests|bail)(=|$)/);
  addArguments("--coverage=false", "--passWithNoTests=true");
  if (selection.files.length && !hasOption(/^--filter(=|$)/)) addArguments(`--filter=${__filename}`);
  selectByName();
}

// jest calls this with its test files. Up to version 29 it takes objects, and then paths.
module.exports = (files) => {
  const selected = files.filter((file) => selection.files.includes(file));
  const filtered = selected.length ? selected : files.filter(isSelected);
  return { filtered: [...filtered, ...filtered.map((test) => ({ test }))] };
};

function vitest() {
  if (hasOption(/^(bench|list|related|init|--merge-reports.*)$/)) return;
  if (!hasOption(/^(--reporter=)?(verbose|tap|tap-flat)$/)) addArguments("--reporter=verbose");
  if (!selection) return;
  removeOptions(/^--(coverage(\.enabled)?|passWithNoTests)(=|$)/);
  addArguments("--coverage.enabled=false", "--passWithNoTests=true", ...selection.files);
  selectByName();
}

function mocha(folder) {
  const main = ["lib/mocha.cjs", "lib/mocha.js"].map((name) => path.join(folder, name)).find(fs.existsSync);
  const prototype = require(main).prototype;
  // Calls `change` before a method, which may return other arguments for it.
  const before = (name, change) => {
    const method = prototype[name];
    if (!method) return;
    prototype[name] = function (...given) {
      return method.apply(this, change(this, ...given) || given);
    };
  };
  before("reporter", (_, name, options) => (NAMELESS_REPORTERS.test(name) ? ["spec", options] : null));
  // Not sooner, since mocha may start itself again with other options for Node.
  for (const name of ["loadFiles", "loadFilesAsync", "run"]) before(name, leaveTheEnvironment);
  if (!selection) return;
  let outermost;
  const isOutermost = (instance) => (outermost = outermost || instance) === instance;
  removeOptions(/^(-p|--parallel)$/);
  addArguments("--no-parallel");
  for (const name of ["loadFiles", "loadFilesAsync"]) {
    before(name, (instance) => {
      if (isOutermost(instance)) instance.files = instance.files.filter(mustLoad);
    });
  }
  before("run", (instance) => {
    if (!isOutermost(instance) || !selection.names) return;
    const pattern = new RegExp(selection.names);
    const prune = (suite) => {
      suite.tests = suite.tests.filter((test) => pattern.test(test.title));
      suite.suites.forEach(prune);
    };
    prune(instance.suite);
  });
}

function tape(folder) {
  if (!selection || hasOption(/^-/)) return;
  const glob = require(require.resolve("glob", { paths: [folder] }));
  const files = process.argv.slice(2).flatMap((pattern) => glob.sync(pattern, { nodir: true }));
  process.argv.splice(2, Infinity, ...files.filter(mustLoad));
}

// By name only, since the titles that ava prints depend on which files run. A leading "!" would negate a name.
function ava() {
  if (!selection || hasOption(/^(-m|--match)(=|$)/) || selection.plainNames.some((name) => name[0] === "!")) return;
  addArguments(...selection.plainNames.map((name) => `--match=${name}`));
}

function tap() {
  if (!hasOption(/^(-R|--reporter)/)) addArguments("--reporter=tap"); // which is not the default with colours on
  if (selection && selection.titles && !hasOption(/^(-g|--grep|-i$|--invert)/)) {
    addArguments(`--grep=/^(${selection.titles})$/`);
  }
}

// `node --test` starts one such process for each file.
function nodeTestFile(file) {
  if (!selection) return;
  if (!isSelected(file)) process.exit(0);
  if (!selection.titles || process.execArgv.some((word) => word.startsWith("--test-name-pattern"))) return;
  if (!process.allowedNodeEnvironmentFlags.has("--test-reporter")) return;
  const words = [...process.execArgv, `--test-name-pattern=${selection.titles}`, ...process.argv.slice(1)];
  const { status } = require("child_process").spawnSync(process.execPath, words, { stdio: "inherit" });
  process.exit(status === null ? 1 : status);
}

function withoutCoverage(name) {
  if (/^(check-coverage|report)$/.test(process.argv[2])) process.exit(0);
  removeOptions(/^--(check-coverage|100|all)(=|$)/);
  const options = name === "nyc" ? ["--instrument=false", "--all=false"] : ["--100=false"];
  process.argv.splice(2, 0, "--check-coverage=false", ...options);
}

function leaveTheEnvironment() {
  const others = (process.env.NODE_OPTIONS || "").replace(/--require "[^"]*omc-startup-hook\.cjs"/, "").trim();
  if (others) process.env.NODE_OPTIONS = others;
  else delete process.env.NODE_OPTIONS;
}

function runnerOf(script, packageName) {
  if (/^jest(-cli)?$/.test(packageName) || /react-scripts\/scripts\/test(\.js)?$/.test(script)) return jest;
  if (packageName) return new Map(Object.entries({ vitest, mocha, tape, ava, tap })).get(packageName);
  return process.env.NODE_TEST_CONTEXT ? nodeTestFile : undefined;
}

function main() {
  if (process.execArgv.includes("--test")) return;
  const script = fs.existsSync(process.argv[1] || "") ? fs.realpathSync(process.argv[1]) : process.argv[1] || "";
  const [, folder, packageName] = script.match(/^(.*\/node_modules\/((?:@[^/]+\/)?[^/]+))\//) || [];
  const name = packageName || path.basename(script).replace(/(-cli|-[\d.]+)?\.[cm]?js$/, "");
  const isLinter = LINTERS.test(packageName) || (name === "typescript" && hasOption(/^--noEmit$/));
  const isCoverageTool = /^(nyc|c8)$/.test(packageName);
  const runner = runnerOf(script, packageName);
  if (selection && (runner || isLinter || isCoverageTool)) markAsNarrowed();
  if (selection && isLinter) process.exit(0);
  if (selection && isCoverageTool) withoutCoverage(name);
  if (!runner && LAUNCHERS.test(name)) return;
  if (runner !== mocha) leaveTheEnvironment();
  if (runner) runner(runner === nodeTestFile ? script : folder);
}

try {
  if (require("worker_threads").isMainThread) main();
} catch (error) {
  leaveTheEnvironment(); // a runner that is not as expected runs all its tests, in its own way
}
