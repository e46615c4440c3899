"""The names of the git refs that omc keeps for a run."""


def run_ref(run_id: str, name: str) -> str:
    return f"refs/omc/{run_id}/{name}"
