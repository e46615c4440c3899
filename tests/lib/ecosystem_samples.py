"""A small project for each test runner, with a test that passes, one for each way to fail, and one that is skipped."""

import json

C_SOURCES = {
    "calc.c": "int add(int a, int b) { return a + b; }\n",
    "tests/check.c": """#include <assert.h>
#include <string.h>
int add(int, int);
int main(int argc, char **argv) {
    if (!strcmp(argv[1], "crashes")) return *(volatile int *)0;
    if (!strcmp(argv[1], "skips")) return 77;
    assert(add(2, 3) == (strcmp(argv[1], "wrong") ? 5 : 6));
    return 0;
}
""",
}
CMAKE = C_SOURCES | {
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.16)
project(calc C)
option(CALC_BUILD_TESTS "Build the tests" OFF)
add_library(calc calc.c)
if(CALC_BUILD_TESTS)
  enable_testing()
  add_executable(check tests/check.c)
  target_link_libraries(check calc)
  foreach(name adds wrong crashes skips)
    add_test(NAME ${name} COMMAND check ${name})
  endforeach()
  add_test(NAME lacks COMMAND no_such_program)
  set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
endif()
"""
}
MESON = C_SOURCES | {
    "meson.build": """project('calc', 'c')
check = executable('check', 'tests/check.c', 'calc.c')
foreach name : ['adds', 'wrong', 'crashes', 'skips']
  test(name, check, args: name, suite: 'unit')
endforeach
"""
}

RUBY_SOURCE = {"lib/calc.rb": "module Calc\n  def self.add(a, b)\n    a + b\n  end\nend\n"}
RAKEFILE = 'require "rake/testtask"\nRake::TestTask.new { |t| t.pattern = "test/**/*_test.rb" }\n'
RUBY_TESTS = """require "%s"
require "calc"
class CalcTest < %s
  def test_adds = assert_equal(5, Calc.add(2, 3))
  def test_wrong = assert_equal(6, Calc.add(2, 3))
  def test_crashes = Calc.add(nil, 3)
  def test_lacks = Calc.sub(2, 3)
  def test_skips = %s("later")
end
"""
MINITEST = RUBY_SOURCE | {
    "Gemfile": 'gem "rake"\ngem "minitest"\n',
    "Rakefile": RAKEFILE,
    "test/calc_test.rb": RUBY_TESTS % ("minitest/autorun", "Minitest::Test", "skip"),
}
MINITEST_ALONE = RUBY_SOURCE | {"test/calc_test.rb": MINITEST["test/calc_test.rb"]}
MINITEST_BY_SCRIPT = MINITEST_ALONE | {"Rakefile": 'task(:test) { ruby "-Ilib test/calc_test.rb" }\n'}
TEST_UNIT = RUBY_SOURCE | {
    "Rakefile": RAKEFILE,
    "test/calc_test.rb": RUBY_TESTS % ("test/unit", "Test::Unit::TestCase", "omit"),
}
RSPEC = RUBY_SOURCE | {
    "Gemfile": 'gem "rspec"\n',
    "spec/calc_spec.rb": """require "calc"
RSpec.describe Calc do
  it("adds") { expect(Calc.add(2, 3)).to eq 5 }
  it("wrong") { expect(Calc.add(2, 3)).to eq 6 }
  it("crashes") { Calc.add(nil, 3) }
  it("lacks") { Calc.sub(2, 3) }
  xit("skips") {}
end
""",
}


def _node(runner, script, tests):
    manifest = {"type": "module", "scripts": {"test": script}, "devDependencies": {runner: "*"}}
    source = "export function add(a, b) {\n  return a.valueOf() + b\n}\n"
    return {"package.json": json.dumps(manifest), "calc.js": source, "test/calc.js": tests}


AVA = _node(
    "ava",
    "ava",
    """import test from 'ava'
import * as calc from '../calc.js'
test('adds', t => { t.is(calc.add(2, 3), 5) })
test('wrong', t => { t.is(calc.add(2, 3), 6) })
test('crashes', t => { calc.add(null, 3) })
test('lacks', t => { calc.sub(2, 3) })
test.skip('skips', t => {})
""",
)
UVU = _node(
    "uvu",
    "uvu test",
    """import { test } from 'uvu'
import * as assert from 'uvu/assert'
import * as calc from '../calc.js'
test('adds', () => { assert.is(calc.add(2, 3), 5) })
test('wrong', () => { assert.is(calc.add(2, 3), 6) })
test('crashes', () => { calc.add(null, 3) })
test('lacks', () => { calc.sub(2, 3) })
test.skip('skips', () => {})
test.run()
""",
)
NODE_TAP = _node(
    "tap",
    "tap --disable-coverage --allow-empty-coverage",
    """import t from 'tap'
import * as calc from '../calc.js'
t.test('adds', async t => { t.equal(calc.add(2, 3), 5) })
t.test('wrong', async t => { t.equal(calc.add(2, 3), 6) })
t.test('crashes', async t => { calc.add(null, 3) })
t.test('lacks', async t => { calc.sub(2, 3) })
t.skip('skips', async t => {})
""",
)

BATS = {
    "calc.sh": "add() {\n  echo $(($1 + $2))\n}\n",
    "test/calc.bats": """setup() { . "$BATS_TEST_DIRNAME/../calc.sh"; }
@test "adds" {
  [ "$(add 2 3)" = 5 ]
}
@test "wrong" {
  [ "$(add 2 3)" = 6 ]
}
@test "lacks" {
  sub 2 3
}
@test "skips" {
  skip
}
""",
}
PROVE = {
    "lib/Calc.pm": "package Calc;\nsub add { $_[0] + $_[1] }\nsub div { $_[0] / $_[1] }\n1;\n",
    "t/adds.t": "use Test::More;\nuse Calc;\nis Calc::add(2, 3), 5;\ndone_testing;\n",
    "t/wrong.t": "use Test::More;\nuse Calc;\nis Calc::add(2, 3), 6;\ndone_testing;\n",
    "t/skips.t": "use Test::More skip_all => 'later';\n",
    "t/crashes.t": "use Test::More;\nuse Calc;\nis Calc::div(2, 0), 5, 'crashes';\ndone_testing;\n",
    "t/lacks.t": "use Test::More;\nuse Calc;\nis Calc::sub(2, 0), 2, 'lacks';\ndone_testing;\n",
}

PHPUNIT = {
    "composer.json": json.dumps({"autoload": {"psr-4": {"App\\": "src/"}}}),
    "phpunit.xml.dist": """<phpunit bootstrap="vendor/autoload.php" colors="true">
  <testsuites><testsuite name="unit"><directory>tests</directory></testsuite></testsuites>
</phpunit>
""",
    "src/Calc.php": """<?php
namespace App;
class Calc {
    public static function add(int $a, int $b): int {
        return $a + $b;
    }
}
""",
    "tests/CalcTest.php": """<?php
namespace App\\Tests;
use App\\Calc;
class CalcTest extends \\PHPUnit\\Framework\\TestCase {
    public function testAdds() { $this->assertSame(5, Calc::add(2, 3)); }
    public function testWrong() { $this->assertSame(6, Calc::add(2, 3)); }
    public function testCrashes() { Calc::add(null, 3); }
    public function testLacks() { Calc::sub(2, 3); }
    public function testSkips() { $this->markTestSkipped('later'); }
}
""",
}
DENO = {
    "deno.json": "{}",
    "calc.ts": "export function add(a: number, b: number): number {\n  return a.valueOf() + b;\n}\n",
    "calc_test.ts": """import * as calc from "./calc.ts";
class AssertionError extends Error {
  override name = "AssertionError";
}
function same(a: number, b: number) {
  if (a !== b) throw new AssertionError("Values are not equal.");
}
Deno.test("adds", () => same(calc.add(2, 3), 5));
Deno.test("wrong", () => same(calc.add(2, 3), 6));
Deno.test("crashes", () => same(calc.add(JSON.parse("null"), 3), 3));
Deno.test("lacks", () => Object(calc).sub(2, 3));
Deno.test.ignore("skips", () => {});
""",
}

# It needs no package from a registry: the test project is its own adapter for the test platform in the SDK.
DOTNET = {
    "nuget.config": "<configuration><packageSources><clear /></packageSources></configuration>",
    "Calc.slnx": '<Solution><Project Path="src/Calc.csproj" /><Project Path="tests/Tests.csproj" /></Solution>',
    "src/Calc.csproj": """<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup><TargetFramework>net10.0</TargetFramework></PropertyGroup>
</Project>
""",
    "src/Calc.cs": "public class Calc {\n  public static int Add(int a, int b) {\n    return checked(a + b);\n  }\n}\n",
    "tests/Tests.csproj": """<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <TargetFramework>net10.0</TargetFramework><IsTestProject>true</IsTestProject>
    <AssemblyName>Calc.TestAdapter</AssemblyName><ImplicitUsings>true</ImplicitUsings>
    <GenerateDependencyFile>false</GenerateDependencyFile>
    <GenerateRuntimeConfigurationFiles>true</GenerateRuntimeConfigurationFiles>
  </PropertyGroup>
  <ItemGroup>
    <ProjectReference Include="../src/Calc.csproj" />
    <Reference Include="$(MSBuildToolsPath)/Microsoft.VisualStudio.TestPlatform.ObjectModel.dll" />
    <Reference Include="$(MSBuildToolsPath)/testhost.dll" />
  </ItemGroup>
</Project>
""",
    "tests/CalcTests.cs": """public class CalcTests {
  static void Same(int a, int b) { if (a != b) throw new InvalidDataException("Assert.Equal() Failure"); }
  public static void Adds() => Same(5, Calc.Add(2, 3));
  public static void Wrong() => Same(6, Calc.Add(2, 3));
  public static void Crashes() => Calc.Add(int.MaxValue, 3);
  public static void Lacks() => throw new MissingMethodException("Calc", "Sub");
  public static void Skips() {}
}
""",
    "tests/Adapter.cs": """using Microsoft.VisualStudio.TestPlatform.ObjectModel;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Adapter;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Logging;
[FileExtension(".dll"), DefaultExecutorUri("executor://calc"), ExtensionUri("executor://calc")]
public class Adapter : ITestDiscoverer, ITestExecutor {
  public void DiscoverTests(IEnumerable<string> s, IDiscoveryContext c, IMessageLogger l, ITestCaseDiscoverySink d) {}
  public void Cancel() {}
  public void RunTests(IEnumerable<TestCase> tests, IRunContext context, IFrameworkHandle handle) {}
  public void RunTests(IEnumerable<string> sources, IRunContext context, IFrameworkHandle handle) {
    var filter = context.GetTestCaseFilter(["FullyQualifiedName"], _ => TestCaseProperties.FullyQualifiedName);
    foreach (var method in typeof(CalcTests).GetMethods().Where(method => method.IsStatic)) {
      var test = new TestCase($"CalcTests.{method.Name}", new Uri("executor://calc"), sources.First());
      if (filter != null && !filter.MatchTestCase(test, _ => test.FullyQualifiedName)) continue;
      var result = new TestResult(test) { Duration = TimeSpan.FromMilliseconds(2) };
      try {
        method.Invoke(null, null);
        result.Outcome = method.Name == "Skips" ? TestOutcome.Skipped : TestOutcome.Passed;
      } catch (Exception thrown) {
        var error = thrown.InnerException;
        result.Outcome = TestOutcome.Failed;
        result.ErrorMessage = error is InvalidDataException ? error.Message : $"{error.GetType()} : {error.Message}";
      }
      handle.RecordResult(result);
    }
  }
}
""",
}
