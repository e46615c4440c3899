"""Where omc was started, and which project that belongs to."""
