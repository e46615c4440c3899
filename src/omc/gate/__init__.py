"""The gate decides whether work is done. `judge.py` runs it, and `pipeline/` lists its steps."""
