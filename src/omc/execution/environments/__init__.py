"""What setup installs: built once, stored as layers, and copied into each checkout that needs it."""
