"""Reads what a check printed and wrote: which tests ran, which problems it names, and what is worth showing."""

from omc.engine.gate.output.diagnostics import diagnostics
from omc.engine.gate.output.excerpt import excerpt
from omc.engine.gate.output.reports import Reports

__all__ = ["Reports", "diagnostics", "excerpt"]
