"""Parallel workers, each in a worktree of its own, and the merge queue through which their work lands."""
