"""Does the steps that workflows ask for: the only part of the engine that touches files and processes."""
