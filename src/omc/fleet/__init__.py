"""Runs a team's tasks on other machines.

The coordinator (the process that drives the run) sends a `TaskRequest` through Temporal. A fleet worker takes it, runs
the agent in one of its slots (reusable worktrees), and sends back a `Report`. One such round trip is an attempt, and a
task may need several. The code itself travels through a git remote.
"""
