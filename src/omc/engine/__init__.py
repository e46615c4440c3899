"""The kernel: journal steps, the journal, its replay, and `advance`. It knows no workflow and no gate."""
