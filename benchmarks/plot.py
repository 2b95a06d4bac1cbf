"""The README's picture."""

from pathlib import Path

import matplotlib.pyplot as plt
from harness import Cost

TITLES = {"postgres": "PostgreSQL manual", "python": "Python manual"}
BUILDS = {"docspider": "Markdown and an index", "crawl4ai": "Markdown", "bare Scrapy spider": "only fetches"}


def draw(costs: dict[str, dict[str, Cost]], file: Path) -> None:
    plt.rcParams.update({"svg.hashsalt": "docspider", "svg.fonttype": "none", "font.family": "sans-serif"})
    figure, panels = plt.subplots(1, len(costs), figsize=(8, 2.1), sharey=True, layout="constrained")
    for panel, (name, tools) in zip(panels, costs.items(), strict=True):
        labels = [f"{tool}\n({BUILDS[tool]})" for tool in tools]
        bars = panel.barh(labels, [cost.cpu for cost in tools.values()], color=["#1f6feb", "#8c959f", "#c8ced4"])
        panel.bar_label(bars, fmt="%.1f", padding=3)
        panel.set(title=f"{TITLES[name]}, CPU seconds", xticks=[], xmargin=0.15)
        panel.tick_params(length=0)
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.savefig(file, metadata={"Date": None, "Creator": None})
