"""Anonymizing recordings."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from voiceveil.app.commands.models import agreed, chosen, model_options, obtain, speaker_model
from voiceveil.app.commands.options import (
    EXISTING,
    FILE,
    KEEP_FORMS,
    KEEP_HELP,
    LEVEL,
    LEVEL_HELP,
    PATH,
    VOICE,
    VOICE_FORMS,
    VOICE_HELP,
)
from voiceveil.errors import UserError
from voiceveil.keeps import KEEPS, check_keeps
from voiceveil.levels import DEFAULT_LEVEL
from voiceveil.models.hub import EXTRA_ADVICE
from voiceveil.voices import CAST, DEFAULT_VOICE
from voiceveil.words.catalog import needed_files
from voiceveil.words.choices import REPLACEMENTS

if TYPE_CHECKING:
    from voiceveil.app.files.wording import Wording


def _wording(level: str, voice: str, transcribed: bool, yes: bool, given: dict[str, Any]) -> "Wording | None":
    redact = given["redact"] or bool(given["terms"] or given["redact_with"])
    if level != "words" and given["redact_with"] == "stand-in":
        raise UserError("A stand-in needs --level words. Where the timing is kept, a tone fills each cut.")
    if level == "mute" and (redact or transcribed):
        raise UserError("The level mute leaves no words to redact or to write down. Choose veil or words.")
    if not (level == "words" or redact or transcribed):
        return None
    # The stored choice to redact belongs to the level words.
    choices = chosen(
        **given
        | {"redact": redact or (None if level == "words" else False), "terms": given["terms"] and str(given["terms"])}
    )
    obtain(needed_files(choices, *[voice] * (level == "words")), yes)
    try:
        from voiceveil.app.files.wording import Wording

        return Wording(choices, voice if level == "words" else None)
    except ImportError as error:
        raise UserError(EXTRA_ADVICE) from error


@click.command()
@click.argument("source", metavar="IN", type=EXISTING)
@click.argument("target", metavar="OUT", type=PATH)
@click.option("--level", type=LEVEL, default=DEFAULT_LEVEL.value, show_default=True, help=LEVEL_HELP)
@click.option("--voice", type=VOICE, metavar=VOICE_FORMS, default=DEFAULT_VOICE, help=VOICE_HELP)
@click.option("--keep", multiple=True, metavar=KEEP_FORMS, help=KEEP_HELP)
@click.option("--jobs", type=click.IntRange(1, 256), default=1, show_default=True, help="Recordings to do at once.")
@click.option("--overwrite", is_flag=True, help="Replace results that exist already.")
@click.option("--rename", is_flag=True, help="Give a folder's results neutral names.")
@click.option("--key", type=PATH, help="Where --rename keeps the old names.  [default: OUT-key.csv, beside OUT]")
@click.option("--redact", is_flag=True, help="Replace names, places, organisations, long numbers and addresses.")
@click.option("--redact-with", type=click.Choice(REPLACEMENTS), help="At words.  [default: the stored choice, or tone]")
@click.option("--terms", type=FILE, help="A text file of your own terms to redact, one on each line.")
@click.option("--transcript", metavar="txt|srt|FILE", help="Also write the text: beside each result, or to this file.")
@click.option(
    "--speakers",
    type=click.Choice([*map(str, range(1, len(CAST) + 1)), "auto"]),
    help="At veil, give each of so many people a voice of their own.",
)
@model_options
@agreed
def file(
    source: Path,
    target: Path,
    level: str,
    voice: str,
    keep: tuple[str, ...],
    jobs: int,
    overwrite: bool,
    rename: bool,
    key: Path | None,
    transcript: str | None,
    speakers: str | None,
    yes: bool,
    **words: Any,
) -> None:
    """Anonymize a recording, or a folder of them."""
    import signal

    from voiceveil.app.files import plan
    from voiceveil.app.files.batch import run_batch
    from voiceveil.app.files.job import Treatment
    from voiceveil.app.files.speakers import Casting
    from voiceveil.app.store.aliases import draw_seed, resolve_voice

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that half-written files are removed
    if (rename and not source.is_dir()) or (key and not rename):
        raise UserError("--rename is for a folder, and --key goes with --rename. For one file, name OUT as you like.")
    work, skipped = plan.plan_folder(source, target) if source.is_dir() else ([plan.plan_file(source, target)], [])
    for path in skipped:
        click.echo(f"Skipped {path}: {'a link to a folder' if path.is_dir() else 'not a recording'}.", err=True)
    if transcript:
        plan.with_transcripts(work, transcript, source.is_dir())
    if (keeps := check_keeps(",".join(keep))) and level != "veil":
        raise UserError("--keep is for the level veil. Leave out one of --keep and --level.")
    if speakers and (level != "veil" or voice != DEFAULT_VOICE or keeps):
        raise UserError(
            "--speakers is for the level veil, and chooses the voices itself. Leave out --level, --voice and --keep."
        )
    casting = Casting(speaker_model(None, yes), None if speakers == "auto" else int(speakers)) if speakers else None
    wording = _wording(level, voice, bool(transcript), yes, words)
    if rename:
        key = key or target.resolve().with_name(f"{target.resolve().name}-key.csv")
        work = plan.rename(work, source, target, key)
        click.echo(f"The key to the new names is {key}. Keep it private.", err=True)
    if transcript:
        work = plan.with_transcripts(work, transcript, source.is_dir())
    if level == "mask":
        click.echo("The level mask keeps the speaker's own voice. It is not anonymous.", err=True)
    for name in keeps:
        click.echo(f"Keeping {name}: {KEEPS[name].cost}", err=True)
    failures = run_batch(
        work, Treatment(level, resolve_voice(voice), overwrite, wording, casting, keeps, draw_seed(voice)), jobs
    )
    if source.is_dir():
        click.echo(f"Wrote {len(work) - failures} of {len(work)} recordings to {target}.", err=True)
    sys.exit(1 if failures else 0)
