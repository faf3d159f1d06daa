"""Plots as inline SVG. They hold numbers and our own labels only."""

import io
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from markupsafe import Markup

from lsi_audit.records.report import Failure


def spectrum(failure: Failure) -> Markup:
    """The true singular values against those given."""
    true, given = (np.array(values, dtype=float) for values in (failure.true_values, failure.given_values))
    unit = np.abs(np.nan_to_num(np.append(true, given))).max()
    if 1e-3 < unit < 1e6 or not unit:
        unit = 1.0
    axes = _axes("singular value" if unit == 1 else f"singular value / {unit:.3g}")
    axes.plot(np.arange(len(true)) + 1, true / unit, "o-", color="#2b6cb0", markerfacecolor="none", label="true")
    if len(given):
        axes.plot(np.arange(len(given)) + 1, given / unit, "x", color="#c53030", markersize=8, label="given")
    low, high = axes.get_ylim()
    axes.set_ylim(min(low, high - abs(high) / 20), high + abs(high) / 200)  # so that rounding does not look large
    return _svg(axes)


def errors(series: dict[str, Sequence[float]]) -> Markup:
    """Relative errors by component, on a logarithmic scale that stops at rounding level."""
    axes = _axes("relative error", width=7)
    for (label, values), marker in zip(series.items(), "ox", strict=False):
        axes.semilogy(np.arange(len(values)) + 1, np.maximum(values, 1e-17), marker, markersize=4, label=label)
    return _svg(axes)


def _axes(label: str, width: float = 3.8) -> Any:
    from matplotlib.figure import Figure

    axes = Figure(figsize=(width, 2.5), layout="constrained").subplots()
    axes.set(xlabel="component", ylabel=label)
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
