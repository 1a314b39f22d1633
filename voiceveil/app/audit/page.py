"""The audit as one HTML page that needs nothing beside it."""

import time
from html import escape

import numpy as np

from voiceveil.app.audit.attacks import Trials
from voiceveil.app.audit.findings import CAVEAT, LINKS, Findings
from voiceveil.app.files.transcript import clock

_BINS, _WIDTH, _HEIGHT = 40, 320, 110
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 46rem; margin: 2rem auto; padding: 0 1rem; color: #1d2430 }
h2 { font-size: 1.15rem; margin: 1.8rem 0 .4rem }
table { border-collapse: collapse; width: 100% }
td, th { text-align: left; font-weight: normal; padding: .3rem .6rem .3rem 0; border-bottom: 1px solid #dde1e6 }
td:nth-child(2) { font-weight: 600; white-space: nowrap }
td:nth-child(3), small { color: #566070 }
li, p { overflow-wrap: anywhere }
.verdict { padding: .8rem 1rem; border-left: 6px solid #8892a0; background: #f3f5f7; font-size: 1.1rem }
.linkable { border-color: #c62f3b } .weakened { border-color: #d98a0b } .near_chance { border-color: #1d8a55 }
.plots { display: grid; grid-template-columns: repeat(auto-fit, minmax(17rem, 1fr)); gap: 1rem 2rem }
figure { margin: 0; break-inside: avoid } text { font-size: 11px; fill: #566070 }
.same { fill: #d1600a55; stroke: #b85000; color: #b85000 }
.other { fill: #1f6fb855; stroke: #1f6fb8; color: #1f6fb8; stroke-dasharray: 4 2 }
"""


def _plot(title: str, trials: Trials) -> str:
    low, high = float(trials.scores.min()), float(trials.scores.max()) + 1e-3
    kinds = {"other": trials.scores[~trials.same], "same": trials.scores[trials.same]}
    shares = {kind: np.histogram(each, _BINS, (low, high))[0] / len(each) for kind, each in kinds.items() if len(each)}
    tallest, edges = max(each.max() for each in shares.values()), np.repeat(np.linspace(0, _WIDTH, _BINS + 1), 2)
    shapes = ""
    for kind, each in shares.items():
        heights = _HEIGHT - np.pad(np.repeat(each, 2), 1) / tallest * (_HEIGHT - 2)
        points = " ".join(f"{x:.0f},{y:.1f}" for x, y in zip(edges, heights, strict=True))
        shapes += f'<polygon class="{kind}" points="{points}"/>'
    for x, anchor, text in (
        (0, "start", f"{low:.2f}"),
        (_WIDTH / 2, "middle", "likeness"),
        (_WIDTH, "end", f"{high:.2f}"),
    ):
        shapes += f'<text x="{x}" y="{_HEIGHT + 14}" text-anchor="{anchor}">{text}</text>'
    picture = f'<svg role="img" aria-label="Scores: {title}" viewBox="0 0 {_WIDTH} {_HEIGHT + 18}">{shapes}</svg>'
    return f"<figure><figcaption>{title}</figcaption>{picture}</figure>"


def _listed(title: str, names: list[str]) -> str:
    return f"<h2>{title}</h2><ul>{''.join(f'<li>{escape(name)}</li>' for name in names)}</ul>" if names else ""


def render_page(findings: Findings) -> str:
    found = findings.figures
    rows = "".join(
        f'<tr><th scope="row">{title}</th><td>{figure}</td><td>{escape(note)}</td></tr>'
        for title, figure, note in findings.rows()
    )
    plots = "".join(_plot(LINKS[key], trials) for key, trials in findings.trials.items() if len(trials.scores))
    left = [
        f"{each['recording']} at {clock(each['time_s'])[:-2]}: {each['kind']}"
        + ", cut elsewhere or a term" * each["is_known"]
        for each in found["redaction_left"] or ()
    ]
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Audit of voice anonymization</title>
<style>{_STYLE}</style>
<h1>Audit of voice anonymization</h1>
<p><small>{escape(found["original"])} against {escape(found["processed"])}, on {time.strftime("%Y-%m-%d")}.
Recordings: {found["recordings"]}. Speakers: {found["speakers"]}, known from {escape(found["speakers_from"])}.
Verifier: {escape(found["verifier"])}.</small></p>
<p class="verdict {found["verdict"] or ""}">{escape(found["explanation"])}</p>
<p>{CAVEAT}</p>
<h2>Figures</h2>
<table>{rows}</table>
<p>A verifier hears two excerpts, and says whether one person speaks in both. EER is how often it is wrong:
0% is always right, and 50% is guessing, so <strong>a higher EER is more private</strong>. The adapted attacker has
first learnt, from other speakers' output, what still tells people apart.</p>
<h2>Scores</h2>
<p>Pairs of <strong class="same">one person</strong> (solid line) and of <strong class="other">two people</strong>
(dashed). The more the two overlap, the less the verifier can tell.</p>
<div class="plots">{plots}</div>
{_listed("What redaction left", left)}
{_listed("Originals without a result", found["unpaired"])}
{_listed("Left out as silent or too short", found["silent"])}
</html>
"""
