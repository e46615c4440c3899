"""Segments from what the host sends."""

import os

from omc.hosts.hud.view import View, by_threshold, paint


def model(view: View) -> str:
    return paint(view.get("model", "display_name") or view.get("model", "id"), "cyan")


def directory(view: View) -> str:
    return paint(os.path.basename(view.cwd), "cyan", 24)


def context(view: View) -> str:
    percent, size = view.get("context_window", "used_percentage"), view.get("context_window", "context_window_size")
    if percent is None:
        return ""
    usage = view.get("context_window", "current_usage") or {}
    used = sum(number for name, number in usage.items() if name.endswith("input_tokens"))
    return by_threshold(f"ctx {percent:.0f}%" + (f" {_short(used)}/{_short(size)}" if used and size else ""), percent)


def cost(view: View) -> str:
    dollars = view.get("cost", "total_cost_usd")
    return paint(f"${dollars:.2f}", "dim") if dollars else ""


def rate_limits(view: View) -> str:
    used = {
        label: view.get("rate_limits", key, "used_percentage")
        for label, key in (("5h", "five_hour"), ("7d", "seven_day"))
    }
    return " ".join(
        by_threshold(f"{label} {percent:.0f}%", percent) for label, percent in used.items() if percent is not None
    )


def output_style(view: View) -> str:
    return paint(str(view.get("output_style", "name") or "").removeprefix("omc:"), "dim")


def _short(tokens: int) -> str:
    return f"{tokens / 1e6:.3g}M" if tokens >= 999_500 else f"{tokens / 1000:.0f}k"
