"""The audit's figures, and the verdict that follows from them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from voiceveil.app.audit import attacks
from voiceveil.app.audit.excerpts import EXCERPT_S, Excerpts

FEWEST_SPEAKERS, WEAKEST_EER = 10, 12
_NEAR_CHANCE, _LINKABLE = 40, 25
LINKS = {
    "eer_original": "Original to original",
    "eer_ignorant": "Output to original",
    "eer_lazy": "Output to output",
    "eer_adapted": "Output to output, by an adapted attacker",
    "eer_long": "The best attack on all their speech",
}
_SHORTEST_LONG_S = 1.5 * EXCERPT_S
CAVEAT = (
    "This holds for this verifier and for this much speech. A better verifier, more speech, or someone "
    "who knows the speakers will do better. What is said may identify people too."
)


@dataclass
class Findings:
    """`figures` are what --json prints. A figure that could not be measured is None."""

    figures: dict[str, Any] = field(default_factory=dict)
    trials: dict[str, attacks.Trials] = field(default_factory=dict)

    def rows(self) -> list[tuple[str, str, str]]:
        """What was measured, its figure, and how to read that."""
        found = self.figures

        def percent(key: str) -> str:
            return "not measured" if found[key] is None else f"{found[key]:.1f}%"

        def interval(key: str) -> str:
            length = f"{found['long_seconds']} s on each side; " if key == "eer_long" else ""
            if bounds := found[f"{key}_interval"]:
                return length + "95% interval {:.1f} to {:.1f}".format(*bounds)
            return "" if found[key] is None else length + "too few speakers or errors for an interval"

        rows = [(f"EER: {title.lower()}", percent(key), interval(key)) for key, title in LINKS.items()]
        guessing = f"guessing gives {100 / max(1, found['speakers']):.1f}%" * (found["identified"] is not None)
        rows.append(("Speaker named, among these speakers", percent("identified"), guessing))
        sex_note = "guessing gives 50%" if found["sex_accuracy"] is not None else "needs 4 speakers of each sex"
        rows.append(("Sex guessed", percent("sex_accuracy"), sex_note))
        rows.append(("Words changed", percent("words_changed"), found["words_note"]))
        if (left := found["redaction_left"]) is not None:
            known = sum(each["is_known"] for each in left)
            rows.append(
                ("Cut words and terms that are still heard", str(known), "the page has their times" * (known > 0))
            )
            rows.append(("Other words that may name someone", str(len(left) - known), "listen to each"))
        else:
            rows.append(("Left by redaction", "not measured", found["redaction_note"]))
        for key, title in (("similarity_original", "itself"), ("similarity_output", "its output")):
            if found["speakers"] == 1 and found[key] is not None:
                rows.append((f"Likeness of the original to {title}", f"{found[key]:.2f}", "cosine; 1 is the most"))
        return rows


def _verdict(figures: dict[str, Any], usable_speakers: int) -> tuple[str | None, str]:
    if usable_speakers < FEWEST_SPEAKERS or None in (figures[key] for key in LINKS if key != "eer_long"):
        return None, (
            f"No verdict: it takes {FEWEST_SPEAKERS} speakers with at least two recordings, or 20 seconds, on both "
            f"sides. There are {usable_speakers}, so chance would decide the figures."
        )
    if figures["eer_original"] > WEAKEST_EER:
        return None, (
            f"No verdict: the verifier errs {figures['eer_original']:.0f}% of the time even on the originals, so its "
            "errors on the output prove nothing. Check the speakers' labels, or give a stronger --verifier."
        )
    worst = min((key for key in list(LINKS)[1:] if figures[key] is not None), key=lambda key: figures[key])
    facts = (
        f"The best attack ({LINKS[worst].lower()}) errs {figures[worst]:.0f}% of the time, where guessing errs 50% "
        f"and the same verifier {figures['eer_original']:.0f}% on the originals."
    )
    if figures[worst] < _LINKABLE:
        return "linkable", f"The speakers can still be recognized by their voices. {facts}"
    if (figures[f"{worst}_interval"] or [0])[0] < _NEAR_CHANCE:
        return "weakened", f"Recognizing the speakers by their voices is much harder, but not ruled out. {facts}"
    return "near_chance", f"No attack that was tried does much better than guessing. {facts}"


def _usable_speakers(heard: Excerpts) -> set[str]:
    names, counts = np.unique(heard.speakers, return_counts=True)
    return set(names[counts > 1])


def examine(real: Excerpts, heard: Excerpts) -> Findings:
    sides = {"eer_original": (real, real), "eer_ignorant": (real, heard), "eer_lazy": (heard, heard)}
    findings = Findings(trials={key: attacks.stock(*pair) for key, pair in sides.items()})
    rates = {key: trials.error_rate() for key, trials in findings.trials.items()}
    figures, usable = findings.figures, len(_usable_speakers(real) & _usable_speakers(heard))
    short, long = attacks.adapted(heard) if usable >= attacks.FEWEST_TO_ADAPT else ([], [])
    halves = attacks.pooled(heard)
    long += [attacks.stock(attacks.pooled(real), halves), attacks.stock(halves, halves)]
    long_s = round(float(np.median(halves.durations_s)))
    for key, tried in (("eer_adapted", short), ("eer_long", long if long_s > _SHORTEST_LONG_S else [])):
        if ways := [(rate, trials) for trials in tried if (rate := trials.error_rate())]:
            rates[key], findings.trials[key] = min(ways, key=lambda way: way[0])
    figures |= {"speakers": len(set(heard.speakers)), "excerpts": len(heard.speakers), "long_seconds": long_s}
    for key in LINKS:
        rounded = [round(each, 1) for each in rates.get(key) or ()]
        # Drawing anew from a few speakers, or from trials without an error, gives the same figure each time.
        is_supported = rounded and usable >= FEWEST_SPEAKERS and rounded[1] < rounded[2]
        figures |= {key: rounded[0] if rounded else None, f"{key}_interval": rounded[1:] if is_supported else None}
    own = findings.trials["eer_original"]
    likeness = (real.embeddings @ heard.embeddings.T)[real.speakers[:, None] == heard.speakers]
    for key, value, digits in (
        ("identified", attacks.identification(heard) if usable > 1 else None, 1),
        ("sex_accuracy", attacks.sex_accuracy(heard), 1),
        ("similarity_original", own.scores[own.same].mean() if own.same.any() else None, 2),
        ("similarity_output", likeness.mean() if len(likeness) else None, 2),
    ):
        figures[key] = None if value is None else round(float(value), digits)
    figures["verdict"], figures["explanation"] = _verdict(figures, usable)
    return findings
