"""The two halves of the work on a recording: finding its rows, and rendering a result from them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from voiceveil.app.files.casting import Casting, cast
from voiceveil.app.files.filtering import filtered
from voiceveil.app.files.masks import Mask, frames_of, gains
from voiceveil.app.files.options import Models, Options
from voiceveil.app.files.own_voice import own_frames
from voiceveil.app.files.rows import Action, Row, completed, speaker_name, speakers_of
from voiceveil.app.files.source import Source
from voiceveil.app.files.speakers import analyse, find_turns, rows_of_turns
from voiceveil.app.files.transcript import Line, clock, lines_of, with_pseudonyms
from voiceveil.dsp.graph import Samples
from voiceveil.errors import UserError

_MOSTLY_OWN = 0.7


@dataclass
class Notes:
    """What the work leaves for the user besides the sound. `term_counts` has how often each term was heard."""

    lines: list[Line] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    term_counts: dict[str, int] = field(default_factory=dict)


def find_rows(source: Source, options: Options, models: Models, notes: Notes) -> list[Row]:
    turns, rows = None, []
    if options.speakers is not None:
        assert models.speaker
        frames = analyse(source.blocks(), source.rate_hz, source.channels)
        turns = find_turns(frames, models.speaker, options.speakers or None)
        notes.remarks.append(f"speakers found: {turns.speakers.max() + 1}. Listen for turns in the wrong voice.")
        rows = rows_of_turns(turns, source.duration_s)
    if models.transcriber:
        rows, notes.term_counts = models.transcriber.find_rows(source, turns)
        if not rows and options.reviews:  # so that the sheet knows the recording
            rows = [Row(0, max(0.01, round(source.duration_s, 2)), speaker_name(0), action=Action.SILENCE)]
    return rows


def cast_rows(rows: list[Row], options: Options) -> Casting:
    speakers = speakers_of(rows)
    is_alone = len(speakers) < 2 and (options.speakers is None or options.reviews)
    return cast(speakers, options.wishes, options.treatment.voice if options.one_voice or is_alone else None)


def _listed(rows: list[Row], options: Options) -> list[str]:
    """The list names no word, since it may end up in a log."""
    remarks = []
    for row in rows:
        is_lost = options.reads and row.action is Action.KEEP and not row.text
        if row.action is Action.CUT or row.action is Action.SILENCE or is_lost:
            cause = "silence, as the sheet says" if row.text or not row.heard else "no words were recognized"
            what = row.label if row.action is Action.CUT else cause
            remarks.append(f"cut {clock(row.start_s)[:-2]} to {clock(row.end_s)[:-2]}: {what}")
    return remarks


def render(
    source: Source, rows: list[Row], options: Options, models: Models, notes: Notes, casting: Casting | None = None
) -> Iterator[Samples]:
    """`notes` is whole once the blocks have ended."""
    if any((row.channel or 0) >= source.channels for row in rows):
        raise UserError(f"the sheet names a channel past its {source.channels}. Correct the column channel")
    rows = completed(rows)
    casting, own = casting or cast_rows(rows, options), np.zeros((1, 1), bool)
    notes.remarks += _listed(rows, options)
    if casting.own:
        assert models.speaker
        own = own_frames(rows, casting.own, analyse(source.blocks(), source.rate_hz, source.channels), models.speaker)
    lines = lines_of(rows, timing_kept=not options.reads)
    if options.reads:
        blocks = _spoken(source, lines, casting, own, options, models)
    else:
        blocks = filtered(source, rows, casting, options, notes.remarks)
    yield from _with_own_voice(blocks, source, own) if own.any() else blocks
    if late := [row for row in rows if row.start_s > source.duration_s + 1]:
        raise UserError(
            f"a row of the sheet starts at {late[0].start_s:g} s, and it lasts {source.duration_s:.1f} s. Check that "
            "time's decimal point, and that the sheet is this recording's"
        )
    notes.lines = with_pseudonyms(sorted(lines, key=lambda line: line.start_s), rows)
    notes.remarks += source.remarks
    if casting.own:
        notes.remarks.append(
            f"{', '.join(sorted(casting.own))} can be heard unprotected for {own.any(1).sum() / 100:.0f} s. Listen to "
            "those turns for a murmur by anyone else."
        )


def _spoken(
    source: Source, lines: list[Line], casting: Casting, own: Mask, options: Options, models: Models
) -> Iterator[Samples]:
    """Changes `lines` to the result's times, and closes `own` for the lines that are read after all."""
    from voiceveil.app.files.reading import laid_over, read_aloud

    assert models.readers
    to_read, real = [], []
    for line in lines:
        span = frames_of(line.start_s, line.end_s)
        if line.speaker in casting.own and own[span].any(1).sum() > _MOSTLY_OWN * (span.stop - span.start):
            real.append(line)
        else:
            to_read.append(line)
            own[span] = False
    lines[:] = real
    is_cast = options.wishes or len(set(casting.voices.values())) > 1
    voices = casting.voices if is_cast else {}
    return laid_over(
        source.blocks(), read_aloud(models.readers, to_read, voices, source.rate_hz, source.duration_s, lines)
    )


def _with_own_voice(blocks: Iterator[Samples], source: Source, own: Mask) -> Iterator[Samples]:
    originals, waiting, position = source.blocks(), np.zeros((0, source.channels), np.float32), 0
    for block in blocks:
        while len(waiting) < len(block):
            waiting = np.concatenate([waiting, next(originals, np.zeros_like(block))])
        original, waiting = np.split(waiting, [len(block)])
        shares = gains(own, position, len(block), source.rate_hz)
        position += len(block)
        yield shares * original + (1 - shares.max(1, keepdims=True)) * block
