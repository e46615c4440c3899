"""The built-in toolchains: one module or package for each ecosystem."""
