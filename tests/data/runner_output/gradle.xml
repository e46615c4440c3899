<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="demo.MathTest" tests="3" skipped="1" failures="1" errors="0" timestamp="2026-12-31T07:23:53.211Z" time="0.031">
  <properties/>
  <testcase name="breaks" classname="demo.MathTest" time="0.023">
    <failure message="java.lang.AssertionError: expected:&lt;1&gt; but was:&lt;2&gt;" type="java.lang.AssertionError">java.lang.AssertionError: expected:&lt;1&gt; but was:&lt;2&gt;
</failure>
  </testcase>
  <testcase name="adds" classname="demo.MathTest" time="0.002"/>
  <testcase name="later" classname="demo.MathTest" time="0.0">
    <skipped/>
  </testcase>
  <system-out><![CDATA[]]></system-out>
  <system-err><![CDATA[]]></system-err>
</testsuite>
