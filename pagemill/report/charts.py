"""The report's charts, as SVG that sits inline in its page."""

import io
import re
import warnings
from collections.abc import Callable
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

Report = dict[str, Any]

_BLUE, _PALE, _GREEN, _ORANGE, _GREY = "#2f6fde", "#b4cbf2", "#15906a", "#d9730d", "#667085"
_WIDTH = 7.2  # inches, as are the margins below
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
_MOST_BARS = 40


def draw_charts(report: Report) -> dict[str, str]:
    """The SVG of each chart for which the report has data."""
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Glyph .* missing|Matplotlib currently does not support"
        )  # The browser has them.
        drawn = {name: draw(report) for name, draw in _CHARTS.items()}
        return {name: _svg(axes, name) for name, axes in drawn.items() if axes}


def _axes(height: float, left: float = 0.8, top: float = 0.4, bottom: float = 0.65) -> Axes:
    box = (left / _WIDTH, bottom / height, 1 - (left + 0.3) / _WIDTH, 1 - (top + bottom) / height)
    axes = Figure(figsize=(_WIDTH, height)).add_axes(box)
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
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0, borderpad=0.2)


def _bars(values: dict[str, float], label: Callable[[float], str], marked: str | None = None) -> Axes | None:
    if not any(values.values()):
        return None
    axes = _axes(0.1 + 0.45 * len(values), left=1.6, top=0.05, bottom=0.05)
    colours = [_BLUE if marked in (None, name) else _PALE for name in values]
    bars = axes.barh(range(len(values)), list(values.values()), 0.7, color=colours, tick_label=list(values))
    axes.bar_label(bars, [label(value) for value in values.values()], padding=5)
    axes.set(xticks=[], xlim=(0, 1.2 * max(values.values())))
    axes.invert_yaxis()
    axes.spines["bottom"].set_visible(False)
    return axes


def _funnel(report: Report) -> Axes | None:
    return _bars({step["step"]: step["count"] for step in report["funnel"]}, "{:,.0f}".format)


def _stages(report: Report) -> Axes | None:
    return _bars(report["stage_seconds"], "{:,.1f} s".format, report["limiting_stage"])


def _replicas(report: Report) -> Axes | None:
    tokens = {f"replica {name}": replica["prompt_tokens"] for name, replica in report.get("replicas", {}).items()}
    return _bars(tokens, "{:,.0f}".format) if len(tokens) > 1 else None


def _rate(report: Report) -> Axes | None:
    if not (steps := report["timeline"]):
        return None
    total = report["active_s"]
    unit, seconds = ("hours", 3600) if total > 7200 else ("minutes", 60) if total > 300 else ("seconds", 1)
    edges = [edge / seconds for edge in (*(step["from_s"] for step in steps), total)]
    axes = _axes(2.9)
    axes.stairs([step["valid_per_s"] for step in steps], edges, fill=True, color=_PALE, label="valid items a second")
    if any(capacity := [step["capacity_per_s"] for step in steps]):
        levels = [level or float("nan") for level in capacity]
        axes.stairs(levels, edges, baseline=None, color=_ORANGE, linewidth=2, label="capacity, every slot full")
    axes.set(xlabel=f"{unit} at work", xlim=(0, edges[-1]), ylim=(0, 1.05 * axes.get_ylim()[1]))
    _legend(axes)
    return axes


def _latency(report: Report) -> Axes | None:
    if not (bars := report.get("latency_histogram")):
        return None
    axes = _axes(2.9)
    starts, heights = [bar["from_s"] for bar in bars], [bar["items"] for bar in bars]
    axes.bar(starts, heights, 0.92 * bars[0]["width_s"], align="edge", color=_PALE, label="items")
    for rank, colour in (("p50", _BLUE), ("p95", _ORANGE)):
        axes.axvline(report["latency_s"][rank], color=colour, label=f"{rank} {report['latency_s'][rank]:,.2f} s")
    axes.set(xlabel="seconds in a slot", xlim=(0, None))
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    _legend(axes)
    return axes


def _fields(report: Report) -> Axes | None:
    quality, filled = report.get("quality", {}), report.get("fill_rate", {})
    right = quality.get("fields", {})
    if not (names := list(filled | right)[:_MOST_BARS]):
        return None
    axes = _axes(0.8 + 0.42 * len(names), left=1.8, bottom=0.35)
    shift = 0.19 if right else 0
    places = range(len(names))
    axes.barh([at - shift for at in places], [filled.get(name, 0) for name in names], 0.38, color=_PALE, label="filled")
    if scored := [(at, right[name], *quality["intervals"][name]) for at, name in enumerate(names) if name in right]:
        at, shares, lows, highs = zip(*scored, strict=True)
        axes.barh([place + shift for place in at], shares, 0.38, color=_GREEN, label="right, with its 95% interval")
        axes.hlines([place + shift for place in at], lows, highs, color="#101828", linewidth=1)
    axes.set_yticks(places, [name if len(name) <= 18 else f"{name[:17]}…" for name in names])
    axes.set(xlim=(0, 1), ylim=(len(names) - 0.5, -0.5))
    axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    _legend(axes)
    return axes


def _review(report: Report) -> Axes | None:
    if not (review := report.get("quality", {}).get("review")):
        return None
    axes = _axes(2.9)
    curve = [(0, 0), *((point["reviewed_share"], point["caught_share"]) for point in review["curve"])]
    axes.plot(*zip(*curve, strict=True), color=_BLUE, linewidth=2, label="errors caught")
    axes.plot((0, 1), (0, 1), ":", color=_GREY, label="by chance")
    axes.plot(review["reviewed_share"], review["caught_share"], "o", color=_ORANGE, clip_on=False, label="review table")
    axes.set(xlabel="share reviewed, the most doubtful first", xlim=(0, 1), ylim=(0, 1.02))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, 0))
    _legend(axes)
    return axes


_CHARTS = {
    "funnel": _funnel,
    "stages": _stages,
    "rate": _rate,
    "latency": _latency,
    "replicas": _replicas,
    "fields": _fields,
    "review": _review,
}
