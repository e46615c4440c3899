"""Changes many of the user's files at once: wholly or not at all, on raw bytes, and so that it can be undone."""
