"""Plots privacy against word errors, from what `benchmarks.anonymizer.privacy --record` gathered."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt

from voiceveil.levels import Level

_PANELS = {"eer_adapted": "one utterance", "eer_adapted_long": "four utterances"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("record", type=Path)
    parser.add_argument("plot", type=Path)
    args = parser.parse_args()
    systems = json.loads(args.record.read_text())
    figure, panels = plt.subplots(1, 2, figsize=(9, 3.8), sharey=True, layout="constrained")
    for panel, (key, amount) in zip(panels, _PANELS.items(), strict=True):
        for name, figures in systems.items():
            marker = "o" if name in list(Level) else "^" if name.startswith("keep-") else "s"
            panel.plot(figures["wer"], figures[key], marker, markersize=8, label=name)
        panel.axhline(50, color="grey", linestyle=":", label="guessing")
        panel.set(title=f"With {amount} of you", xlabel="Words wrong (%)", xlim=0)
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("The adapted attacker's EER (%)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(args.plot, dpi=100)


if __name__ == "__main__":
    main()
