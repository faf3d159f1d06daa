"""Plots as inline SVG. They hold numbers and our own labels only."""

import io
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from markupsafe import Markup

from lsi_audit.records.report import Failure


def failed(failure: Failure) -> Markup:
    """The quantity that failed, right and given; or their difference, where the two would look alike."""
    if failure.plot is None:
        return Markup()
    right, given = (np.array(values, dtype=float) for values in (failure.plot.right, failure.plot.given))
    unit = np.abs(np.nan_to_num(np.append(right, given))).max() or 1.0
    right = right / unit
    given = given / unit
    apart = np.nan_to_num(np.abs(given - np.nan_to_num(right)), nan=1).max()
    entries = np.arange(len(right)) + failure.plot.start
    if 0 < apart < 0.02:
        axes = _axes("difference, relative", "entry")
        axes.plot(entries, given - right, "x", color="#c53030", markersize=8, label="given − right")
        axes.axhline(0, color="#2b6cb0", linewidth=1)
        return _svg(axes)
    shown = unit if 1e-3 < unit < 1e6 else 1.0
    axes = _axes("value" if shown == unit else f"value / {unit:.3g}", "entry")
    axes.plot(entries, right * shown, "o", color="#2b6cb0", markerfacecolor="none", label="right")
    axes.plot(entries, given * shown, "x", color="#c53030", markersize=8, label="given")
    return _svg(axes)


def errors(series: dict[str, Sequence[float]]) -> Markup:
    """Relative errors by component, on a logarithmic scale that stops at rounding level."""
    from matplotlib.ticker import LogFormatter

    axes = _axes("relative error", width=7)
    for (label, values), marker in zip(series.items(), "ox", strict=False):
        axes.semilogy(np.arange(len(values)) + 1, np.maximum(values, 1e-17), marker, markersize=4, label=label)
    # Plain text, as typesetting the powers takes longer than all the rest of the page
    axes.yaxis.set_major_formatter(LogFormatter())
    axes.yaxis.set_minor_formatter(LogFormatter())
    return _svg(axes)


def overlap(counts: Sequence[int]) -> Markup:
    """How many queries get how many of their right hits."""
    axes = _axes("queries", f"right hits, of {len(counts) - 1}", width=7)
    axes.stairs(counts, np.arange(len(counts) + 1) - 0.5, fill=True, color="#2b6cb0", label="queries")
    axes.locator_params(axis="x", nbins=11)
    return _svg(axes)


def _axes(label: str, along: str = "component", width: float = 3.8) -> Any:
    from matplotlib.figure import Figure

    axes = Figure(figsize=(width, 2.5), layout="constrained").subplots()
    axes.set(xlabel=along, ylabel=label)
    axes.locator_params(axis="x", integer=True, nbins=6, min_n_ticks=1)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _svg(axes: Any) -> Markup:
    from matplotlib import rc_context

    axes.legend()
    text = io.StringIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "lsi-audit"}):
        axes.figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    svg = text.getvalue()
    # Group ids would repeat from plot to plot, and nothing refers to them.
    return Markup(re.sub(r"\s+", " ", re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])))
