"""Anonymizing recordings."""

import os
import sys
from dataclasses import replace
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
from voiceveil.levels import DEFAULT_LEVEL, Level
from voiceveil.treatment import Treatment
from voiceveil.voices import CAST, DEFAULT_VOICE, RANDOM, check_voice, settled
from voiceveil.words.catalog import for_recordings
from voiceveil.words.choices import REPLACEMENTS, WordsChoices

if TYPE_CHECKING:
    from voiceveil.app.files.job import Job
    from voiceveil.app.files.options import Options


def _words_choices(level: Level, given: dict[str, Any]) -> WordsChoices:
    redact = given["redact"] or bool(given["terms"] or given["redact_with"])
    if level is not Level.WORDS and given["redact_with"] == "stand-in":
        raise UserError("A stand-in needs --level words. Where the timing is kept, a tone fills each cut.")
    # The stored choice to redact belongs to the level words.
    redaction = {"redact": redact or (None if level is Level.WORDS else False)}
    return for_recordings(chosen(**given | redaction | {"terms": given["terms"] and str(given["terms"])}))


def _wishes(given: tuple[str, ...], is_reviewed: bool) -> dict[str, str]:
    from voiceveil.app.files.casting import OWN
    from voiceveil.app.files.rows import speaker_key

    wishes = {}
    for speaker, _, voice in (each.partition("=") for each in given):
        if not speaker.strip() or not voice.strip() or speaker_key(speaker) in wishes:
            raise UserError("Give each --speaker-voice one speaker and their voice, as in 2=female.")
        wishes[speaker_key(speaker)] = OWN if voice.strip().casefold() == OWN else check_voice(voice)
    if OWN in wishes.values() and not is_reviewed:
        raise UserError(
            "A turn that is given to the wrong speaker would keep the real voice. Write a sheet with --sheet, check "
            "its speakers, and then ask for own with --from-sheet."
        )
    return wishes


def _check(options: "Options", has_transcripts: bool) -> None:
    level, has_speakers = options.treatment.level, options.speakers is not None or options.reviews
    if level is Level.MUTE and (options.words.redact or has_transcripts or has_speakers):
        raise UserError("The level mute leaves no words or speakers to work on. Choose veil or words.")
    if options.treatment.keeps and level is not Level.VEIL:
        raise UserError("--keep is for the level veil. Leave out one of --keep and --level.")
    if options.treatment.keeps and (options.wishes or (options.speakers is not None and not options.reviews)):
        raise UserError("--keep gives everyone the same voice. Leave out --keep, or --speakers and --speaker-voice.")
    if options.wishes and not has_speakers:
        raise UserError("--speaker-voice needs to know who speaks. Add --speakers, --sheet or --from-sheet.")
    if options.wishes and level is Level.MASK:
        raise UserError("At mask everyone keeps their own voice. For --speaker-voice, choose veil or words.")


def _with_drawn_voices(options: "Options") -> "Options":
    from voiceveil.app.store.aliases import draw_seed, resolve_voice

    wishes = {key: settled(name) if name == RANDOM else resolve_voice(name) for key, name in options.wishes.items()}
    treatment = replace(options.treatment, voice=resolve_voice(options.treatment.voice))
    seeds = filter(None, map(draw_seed, (options.treatment.voice, *options.wishes.values())))
    return replace(options, treatment=treatment, wishes=wishes, seed=next(seeds, None))


def _with_rows(jobs: "list[Job]", sheet: Path, options: "Options", redacts: bool, is_folder: bool) -> "list[Job]":
    from voiceveil.app.files.rows import Action, completed, speaker_key
    from voiceveil.app.files.sheet import rows_by_recording

    by_name = rows_by_recording(sheet, [job.name for job in jobs], is_folder)
    rows = [row for each in by_name.values() for row in completed(each)]
    if strangers := set(options.wishes) - {speaker_key(row.speaker) for row in rows}:
        raise UserError(
            f"{sheet} has no speaker {min(strangers)!r}. Give --speaker-voice a name from its column speaker."
        )
    if redacts and not any(row.action is Action.CUT or row.label for row in rows):
        raise UserError(
            f"{sheet} has no cut, and --from-sheet finds none. Make the sheet with --redact, or leave it out."
        )
    if redacts:
        click.echo("The sheet alone decides what is cut. Nothing is looked for again.", err=True)
    return [replace(job, rows=by_name.get(job.name, [])) for job in jobs]


def _announce(options: "Options") -> None:
    if options.treatment.level is Level.MASK:
        click.echo("The level mask keeps the speaker's own voice. It is not anonymous.", err=True)
    for name in options.treatment.keeps:
        click.echo(f"Keeping {name}: {KEEPS[name].cost}", err=True)


@click.command()
@click.argument("source", metavar="IN", type=EXISTING)
@click.argument("target", metavar="OUT", type=PATH)
@click.option("--level", type=LEVEL, default=DEFAULT_LEVEL, show_default=True, help=LEVEL_HELP)
@click.option("--voice", type=VOICE, metavar=VOICE_FORMS, help=VOICE_HELP)
@click.option("--keep", multiple=True, metavar=KEEP_FORMS, help=KEEP_HELP)
@click.option("--jobs", type=click.IntRange(1, 256), default=1, show_default=True, help="Recordings to do at once.")
@click.option("--overwrite", is_flag=True, help="Replace results that exist already.")
@click.option("--rename", is_flag=True, help="Give a folder's results neutral names.")
@click.option("--key", type=PATH, help="Where --rename keeps the old names.  [default: OUT-key.csv, beside OUT]")
@click.option(
    "--track", type=click.IntRange(1), help="Which sound track to use.  [default: the one that a player would]"
)
@click.option("--picture", is_flag=True, help="Carry a video's picture over. Faces in it are not hidden.")
@click.option("--redact", is_flag=True, help="Replace names, places, organisations, long numbers and addresses.")
@click.option("--redact-with", type=click.Choice(REPLACEMENTS), help="At words.  [default: the stored choice, or tone]")
@click.option("--terms", type=FILE, help="A text file of your own terms to redact, one on each line.")
@click.option(
    "--transcript",
    multiple=True,
    metavar="txt|srt|vtt|FILE",
    help="Also write the text: beside each result, or to this file.",
)
@click.option(
    "--speakers",
    type=click.Choice([*map(str, range(1, len(CAST) + 1)), "auto"]),
    help="Tell so many people apart, and give each a voice of their own.",
)
@click.option(
    "--speaker-voice",
    multiple=True,
    metavar="SPEAKER=VOICE",
    help="One speaker's voice, as in 2=female. With --from-sheet, own keeps their real voice.",
)
@click.option("--sheet", type=PATH, help="Also write the turns and cuts to this CSV file, for you to correct.")
@click.option("--from-sheet", type=FILE, help="Take the turns and cuts from a corrected sheet.")
@model_options
@agreed
def file(
    source: Path,
    target: Path,
    level: Level,
    voice: str | None,
    keep: tuple[str, ...],
    jobs: int,
    overwrite: bool,
    rename: bool,
    key: Path | None,
    track: int | None,
    picture: bool,
    transcript: tuple[str, ...],
    speakers: str | None,
    speaker_voice: tuple[str, ...],
    sheet: Path | None,
    from_sheet: Path | None,
    yes: bool,
    **words: Any,
) -> None:
    """Anonymize a recording, or a folder of them."""
    import signal

    from voiceveil.app.files import plan, renaming
    from voiceveil.app.files.batch import run_batch
    from voiceveil.app.files.options import AUTO, Options, load_models
    from voiceveil.app.files.progress import Progress

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that half-written files are removed
    is_folder, keeps, choices = source.is_dir(), check_keeps(",".join(keep)), _words_choices(level, words)
    if (rename and not is_folder) or (key and not rename):
        raise UserError("--rename is for a folder, and --key goes with --rename. For one file, name OUT as you like.")
    if sheet and (from_sheet or sheet.suffix.lower() != ".csv"):
        raise UserError("--sheet writes a new sheet, whose name ends in .csv. Give either that or --from-sheet.")
    count = int(speakers) if speakers and speakers != "auto" else AUTO
    options = Options(
        Treatment(level, voice or DEFAULT_VOICE, keeps, choices.redact),
        choices,
        recognizes=not from_sheet and bool(level is Level.WORDS or choices.redact or transcript or sheet),
        reviews=bool(sheet or from_sheet),
        speakers=count if (speakers or sheet) and not from_sheet else None,
        one_voice=bool(voice or keeps),
        wishes=_wishes(speaker_voice, bool(from_sheet)),
        track=track,
        picture=picture,
    )
    _check(options, bool(transcript))

    work, skipped = (
        plan.plan_folder(source, target, picture) if is_folder else ([plan.plan_file(source, target, picture)], [])
    )
    for path in skipped:
        click.echo(f"Skipped {path}: {'a link to a folder' if path.is_dir() else 'not a recording'}.", err=True)
    if rename:
        key = key or target.resolve().with_name(f"{target.resolve().name}-key.csv")
    private = [path for path in (key, sheet) if path]
    for path in (path for path in private if plan.lies_within(path, target)):
        raise UserError(f"{path} holds names, and would lie among the results. Name a place outside {target}.")
    if from_sheet:
        work = _with_rows(work, from_sheet, options, words["redact"] or bool(words["terms"]), is_folder)
    work = plan.with_transcripts(renaming.renamed(work, target, key) if key else work, transcript, is_folder)
    inputs = [Path(path).expanduser() for path in (from_sheet, choices.terms) if path]
    plan.refuse_clashes(work, inputs, private)
    progress = Progress(work, options, overwrite, sheet, is_folder)

    if done := len(work) - len(progress.jobs):
        click.echo(f"An earlier run finished {done} of {len(work)} recordings.", err=True)
    if progress.jobs:
        obtain(options.model_files(), yes)
        speaker = speaker_model(None, yes) if options.speakers is not None or options.wishes else None
        options = _with_drawn_voices(options)
        models = load_models(options, speaker, min(4, os.cpu_count() or 1) if jobs == 1 else 1)
        if key:
            renaming.write_key(work, key)
            click.echo(f"The key to the new names is {key}. Keep it private.", err=True)
        _announce(options)
        run_batch(progress.jobs, options, models, jobs, progress.finished)
    for term, times in progress.term_counts.items():
        click.echo(f"Term {term!r}: {times} found" + ("." if times else ". If it was said, it was missed."), err=True)
    if sheet and sheet.exists():
        click.echo(f"The sheet is {sheet}. It holds the names, so keep it private.", err=True)
    if is_folder:
        click.echo(f"Wrote {len(work) - progress.failures} of {len(work)} recordings to {target}.", err=True)
    sys.exit(1 if progress.failures else 0)
