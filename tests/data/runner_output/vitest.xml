<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="9" failures="2" errors="0" time="0.036774264">
    <testsuite name="a.test.js" timestamp="2026-12-31T07:23:46.264Z" tests="7" failures="1" errors="0" skipped="2" time="0.022722636">
        <testcase classname="a.test.js" name="math &gt; adds" time="0.002455964">
        </testcase>
        <testcase classname="a.test.js" name="math &gt; adds" time="0.000264968">
        </testcase>
        <testcase classname="a.test.js" name="math &gt; breaks" time="0.011601724">
            <failure message="boom" type="Error">
Error: boom
 ❯ a.test.js:3:28
            </failure>
        </testcase>
        <testcase classname="a.test.js" name="math &gt; later" time="0">
            <skipped/>
        </testcase>
        <testcase classname="a.test.js" name="math &gt; deep &gt; nests" time="0.000545011">
        </testcase>
        <testcase classname="a.test.js" name="top" time="0.0002549">
        </testcase>
        <testcase classname="a.test.js" name="someday" time="0">
            <skipped/>
        </testcase>
    </testsuite>
    <testsuite name="b.test.js" timestamp="2026-12-31T07:23:46.336Z" tests="1" failures="0" errors="0" skipped="0" time="0.014051628">
        <testcase classname="b.test.js" name="other" time="0.012429837">
        </testcase>
    </testsuite>
    <testsuite name="broken.test.js" timestamp="2026-12-31T07:23:46.340Z" tests="1" failures="1" errors="0" skipped="0" time="0">
        <testcase classname="broken.test.js" name="broken.test.js" time="0">
            <failure message="Cannot find module &apos;./missing&apos;
Require stack:
- /project/broken.test.js" type="Error">
Error: Cannot find module &apos;./missing&apos;
Require stack:
- /project/broken.test.js
 ❯ broken.test.js:1:1

⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯
Serialized Error: { code: &apos;MODULE_NOT_FOUND&apos;, requireStack: [ &apos;/project/broken.test.js&apos; ] }
            </failure>
        </testcase>
    </testsuite>
</testsuites>
