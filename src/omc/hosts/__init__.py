"""omc inside an agent product: installers, hooks, skills and the status line."""
