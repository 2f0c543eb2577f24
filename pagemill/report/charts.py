"""The report's charts, as SVG that sits inline in its page."""

import io
import re
import warnings
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

Report = dict[str, Any]

_BLUE, _PALE, _ORANGE, _GREY = "#2f6fde", "#b4cbf2", "#d9730d", "#667085"
_WIDTH, _HEIGHT = 5.2, 2.9  # inches, so that the text can still be read on a phone
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "pagemill",
    "text.parse_math": False,  # A field may be named $price$.
    "text.usetex": False,
    "font.size": 12,
    **dict.fromkeys(("xtick.major.pad", "ytick.major.pad"), 7),
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#d0d5dd",
    "axes.formatter.useoffset": False,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), "#475467"),
    **dict.fromkeys(("xtick.major.size", "ytick.major.size"), 0),
}


def draw_charts(report: Report) -> dict[str, str]:
    """The SVG of each chart for which the report has data."""
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Glyph .* missing|Matplotlib currently does not support"
        )  # The browser has them.
        drawn = {name: draw(report) for name, draw in _CHARTS.items()}
        return {name: _svg(axes, name) for name, axes in drawn.items() if axes}


def _axes() -> Axes:
    axes = Figure(figsize=(_WIDTH, _HEIGHT)).add_axes((0.14, 0.22, 0.81, 0.65))
    axes.locator_params(nbins=5)
    return axes


def _svg(axes: Axes, name: str) -> str:
    drawing = io.StringIO()
    figure = axes.get_figure(root=True)
    assert figure
    figure.savefig(
        drawing, format="svg", transparent=True, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    head = re.search(r'<svg [^>]*(viewBox="[^"]*")[^>]*>', drawing.getvalue())
    assert head
    body = drawing.getvalue()[head.end() :].replace('<g id="', f'<g id="{name}-')
    return f'<svg role="img" aria-label="Chart: {name}" {head[1]}>{body}'


def _legend(axes: Axes) -> None:
    axes.legend(loc="lower left", bbox_to_anchor=(-0.1, 1), ncols=3, borderaxespad=0, handlelength=1, columnspacing=1)


def _rate(report: Report) -> Axes | None:
    if not (steps := report["timeline"]):
        return None
    total = report["active_s"]
    unit, seconds = ("hours", 3600) if total > 7200 else ("minutes", 60) if total > 300 else ("seconds", 1)
    edges = [edge / seconds for edge in (*(step["from_s"] for step in steps), total)]
    axes = _axes()
    axes.stairs([step["valid_per_s"] for step in steps], edges, fill=True, color=_PALE, label="valid a second")
    if any(capacity := [step["capacity_per_s"] for step in steps]):
        levels = [level or float("nan") for level in capacity]
        axes.stairs(levels, edges, baseline=None, color=_ORANGE, linewidth=2, label="with every slot full")
    axes.set(xlabel=f"{unit} at work", xlim=(0, edges[-1]), ylim=(0, 1.05 * axes.get_ylim()[1]))
    _legend(axes)
    return axes


def _latency(report: Report) -> Axes | None:
    if not (bars := report.get("latency_histogram")):
        return None
    axes = _axes()
    starts, heights = [bar["from_s"] for bar in bars], [bar["items"] for bar in bars]
    axes.bar(starts, heights, 0.92 * bars[0]["width_s"], align="edge", color=_PALE, label="items")
    for rank, colour in (("p50", _BLUE), ("p95", _ORANGE)):
        axes.axvline(report["latency_s"][rank], color=colour, label=f"{rank} {report['latency_s'][rank]:,.2f} s")
    axes.set(xlabel="seconds in a slot", xlim=(0, None))
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    _legend(axes)
    return axes


def _review(report: Report) -> Axes | None:
    if not (review := report.get("quality", {}).get("review")):
        return None
    axes = _axes()
    curve = [(0, 0), *((point["reviewed_share"], point["caught_share"]) for point in review["curve"])]
    axes.plot(*zip(*curve, strict=True), color=_BLUE, linewidth=2, label="caught")
    axes.plot((0, 1), (0, 1), ":", color=_GREY, label="by chance")
    axes.plot(review["reviewed_share"], review["caught_share"], "o", color=_ORANGE, clip_on=False, label="review table")
    axes.set(xlabel="share reviewed, the most doubtful first", xlim=(0, 1), ylim=(0, 1.02))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, 0))
    _legend(axes)
    return axes


_CHARTS = {"rate": _rate, "latency": _latency, "review": _review}
