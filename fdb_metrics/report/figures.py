"""How a figure is named and rounded, in every format."""

from fdb_metrics.core.measures import Measure
from fdb_metrics.core.statistics import Estimate

ARROWS = {"lower": "↓", "higher": "↑", None: ""}


def heading(measure: Measure) -> str:
    name = measure.key.replace("_at_", "@").replace("_", " ")
    return name.replace("jsd", "JSD").replace("f1", "F1").replace(" judged", " (judged)")


def shown(found: Estimate | None) -> str:
    return "-" if found is None or found.value is None else f"{found.value:.3f}"


def shown_interval(found: Estimate | None) -> str:
    return f"[{found.ci[0]:.2f}, {found.ci[1]:.2f}]" if found and found.ci else ""


def shown_range(found: Estimate) -> str:
    return f"{found.ci[0]:.3f} to {found.ci[1]:.3f}" if found.ci else ""


def shown_p(value: float | None) -> str:
    return "-" if value is None else "<0.001" if value < 0.001 else f"{value:.3f}"
