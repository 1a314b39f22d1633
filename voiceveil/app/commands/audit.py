"""Attacking one's own recordings."""

import dataclasses
import itertools
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from voiceveil.app.commands.models import agreed, chosen, obtain, speaker_model, verifier_option
from voiceveil.app.commands.options import EXISTING, FILE, PATH, as_json
from voiceveil.errors import UserError
from voiceveil.models.hub import EXTRA_ADVICE
from voiceveil.words.catalog import for_recordings, needed_files
from voiceveil.words.choices import WordsChoices

if TYPE_CHECKING:
    from voiceveil.app.audit.material import Pair


def _word_figures(recordings: "list[Pair]", choices: WordsChoices, yes: bool) -> dict[str, Any]:
    """The audit of the voices stands without these, so a missing model is only noted."""
    from tqdm import tqdm

    from voiceveil.app.audit.excerpts import spread

    try:
        from voiceveil.app.audit.changed_words import MOST_RECORDINGS, count_changes
        from voiceveil.app.audit.leftovers import find_leftovers
        from voiceveil.words.scribe import Scribe

        obtain(needed_files(choices), yes)
        scribe, some = Scribe(choices, threads=2), spread(recordings, MOST_RECORDINGS)
        changed, compared = count_changes(tqdm(some, "Words", disable=None, leave=False), len(some), scribe)
    except (ImportError, OSError, UserError, click.Abort) as error:
        note = EXTRA_ADVICE if isinstance(error, ImportError) else str(error) or "no recognizer"
        return {"words_note": note, "redaction_note": "it needs the recognizer"}
    figures: dict[str, Any] = {
        "words_changed": round(100 * changed / compared, 1) if compared else None,
        "words_note": f"of {compared} words, as {Path(choices.recognizer).name} hears both",
    }
    if choices.redact:
        left = find_leftovers(tqdm(recordings, "Names", disable=None, leave=False), scribe, choices.language)
        figures |= {"redaction_left": list(map(dataclasses.asdict, left)), "redaction_note": ""}
    return figures


@click.command()
@click.argument("original", type=EXISTING)
@click.argument("processed", type=EXISTING)
@click.option("--speakers", "table", type=FILE, help="A CSV table with the columns file, speaker and perhaps sex.")
@click.option("--key", type=FILE, help="The key that `file --rename` wrote.")
@click.option("--sheet", type=FILE, help="The sheet of interviews, which says who speaks when and what was cut.")
@click.option("--leave-out", multiple=True, metavar="SPEAKER", help="One of the sheet who keeps their own voice.")
@click.option("--redacted", is_flag=True, help="List the names that are still heard.  [default: if the sheet has cuts]")
@click.option("--terms", type=FILE, help="Also list where these terms are still heard.")
@verifier_option
@click.option("--report", type=PATH, help="The HTML page to write.  [default: audit.html, or the next free name]")
@click.option("--overwrite", is_flag=True, help="Replace that page if it exists.")
@click.option("--language", metavar="CODE", help="Of the words, as in en or de.  [default: the stored one]")
@click.option("--no-words", is_flag=True, help="Don't listen to the words.")
@as_json
@agreed
def audit(
    original: Path,
    processed: Path,
    table: Path | None,
    key: Path | None,
    sheet: Path | None,
    leave_out: tuple[str, ...],
    redacted: bool,
    terms: Path | None,
    verifier: str | None,
    report: Path | None,
    overwrite: bool,
    language: str | None,
    no_words: bool,
    as_json: bool,
    yes: bool,
) -> None:
    """Attack anonymized recordings, and see what is left of the voices.

    ORIGINAL and PROCESSED are two folders or two files, from any tool.
    """
    from tqdm import tqdm

    from voiceveil.app.audit.excerpts import Collector, choose
    from voiceveil.app.audit.findings import CAVEAT, examine
    from voiceveil.app.audit.material import gather
    from voiceveil.app.audit.page import render_page
    from voiceveil.app.files.rows import Action
    from voiceveil.app.store.atomic import atomically, refuse_existing

    names = (Path(f"audit{f'-{number}' * (number > 1)}.html") for number in itertools.count(1))
    report = report or next(name for name in names if not name.exists())
    if report.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"The report {report} is a web page. End its name in .html.")
    if not overwrite:
        refuse_existing(report)
    material, model = gather(original, processed, table, key, sheet, leave_out), speaker_model(verifier, yes)
    before, after = Collector(model), Collector(model)
    for pair, most in tqdm(choose(material.pairs), "Voices", disable=None, leave=False):
        before.hear(pair.original, pair, most)
        after.hear(pair.processed, pair, most)
    if not (real := before.excerpts()) or not (heard := after.excerpts()):
        raise UserError(f"{processed if real else original} holds only silence, or under half a second of sound.")
    findings = examine(real, heard)
    findings.figures |= {"words_changed": None, "words_note": "left out"}
    findings.figures |= {"redaction_left": None, "redaction_note": "left out" if no_words else "add --redacted"}
    if not no_words:
        redacted |= bool(terms) or any(row.action is Action.CUT for pair in material.pairs for row in pair.rows)
        choices = for_recordings(chosen(language=language, redact=redacted, terms=terms and str(terms)))
        findings.figures |= _word_figures(material.recordings, choices, yes)
    findings.figures |= {
        "original": original.resolve().name,
        "processed": processed.resolve().name,
        "recordings": len(material.recordings),
        "speakers_from": material.speakers_from,
        "verifier": "voiceveil's own" if model.is_shipped else model.path.name,
        "unpaired": material.unpaired,
        "silent": sorted({*before.silent, *after.silent}),
        "report": str(report),
    }
    with atomically(report, overwrite=overwrite) as partial:
        partial.write_text(render_page(findings), "utf-8", "replace")
    if as_json:
        click.echo(json.dumps(findings.figures))
        return
    click.echo(
        "Recordings: {recordings}. Speakers: {speakers}, known from {speakers_from}.\n".format(**findings.figures)
    )
    for title, figure, note in findings.rows():
        click.echo(f"{title:<46} {figure:>12}   {note}".rstrip())
    if left_out := len(material.unpaired) + len(findings.figures["silent"]):
        click.echo(f"\nLeft out, as silent or without a result: {left_out}. The page lists them.")
    click.echo(f"\n{findings.figures['explanation']}\n{CAVEAT}\n\nThe page is {report}.")
