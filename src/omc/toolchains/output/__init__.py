"""Reads what a check printed and wrote: which tests ran, which problems it names, and what is worth showing."""

from omc.toolchains.output.diagnostics import diagnostics
from omc.toolchains.output.excerpt import excerpt
from omc.toolchains.output.reports import Reports

__all__ = ["Reports", "diagnostics", "excerpt"]
