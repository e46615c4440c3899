"""Runs: the journal, the workflows, the gate and the executor."""
