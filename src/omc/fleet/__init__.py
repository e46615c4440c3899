"""A team's tasks on other machines. Temporal carries orders and reports, and a git remote carries the code."""
