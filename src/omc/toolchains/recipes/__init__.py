"""What a project has written down about its setup and checks: CI, task runners, and setup files for agents.

`ci/`, `tasks/` and `agent_setup.py` read those files into jobs of shell steps. `jobs.py` sorts the steps into setup,
checks and what is left out. `sources.py` lists the resulting recipes, and `choice.py` combines them with the guess.
"""
