"""Reads source code by the rules in `toolchains/languages/`: what changed, and where a fault can be planted."""
