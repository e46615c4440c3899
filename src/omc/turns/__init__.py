"""An agent's turn as a part of a workflow: its brief, and what follows when it fails."""
