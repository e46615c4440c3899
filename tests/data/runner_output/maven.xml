<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd" name="demo.MathTest" time="0.39" tests="3" errors="0" skipped="1" failures="1">
  <properties>
  </properties>
  <testcase name="breaks" classname="demo.MathTest" time="0.046">
    <failure message="expected:&lt;1&gt; but was:&lt;2&gt;" type="java.lang.AssertionError"><![CDATA[java.lang.AssertionError: expected:<1> but was:<2>
	at demo.MathTest.breaks(MathTest.java:3)
]]></failure>
  </testcase>
  <testcase name="adds" classname="demo.MathTest" time="0"/>
  <testcase name="later" classname="demo.MathTest" time="0">
    <skipped/>
  </testcase>
</testsuite>