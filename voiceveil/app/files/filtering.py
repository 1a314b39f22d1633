"""Renders rows at the levels that keep the sound's timing."""

import math
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta

import numpy as np

from voiceveil.app.files.casting import Casting
from voiceveil.app.files.masks import Mask, covered, frame_count, frames_of, gated, runs
from voiceveil.app.files.options import Options
from voiceveil.app.files.rows import Action, Row
from voiceveil.app.files.silenced import Meter, SilenceWatch
from voiceveil.app.files.source import Source
from voiceveil.dsp.filterbank import FRAMES_PER_S
from voiceveil.dsp.graph import Samples
from voiceveil.dsp.tone import tone
from voiceveil.filter import filter_aligned
from voiceveil.levels import Level
from voiceveil.voices import Voice

_MOST_GAIN = 10 ** (30 / 20)


def _voice_at(rows: list[Row], casting: Casting, channel: int) -> Callable[[int], Voice]:
    """A row's voice holds until the next row. Of two rows that overlap, the shorter one decides."""
    speakers, numbers = list(casting.voices), np.full(frame_count(rows), -1, np.int16)
    for row in sorted(rows, key=lambda row: row.start_s - row.end_s):
        if row.action is Action.KEEP and row.channel in (None, channel):
            numbers[frames_of(row.start_s, row.end_s)] = speakers.index(row.speaker)
    for start, end in runs(numbers):
        if numbers[start] < 0:  # the voice changes halfway through a pause
            before, after = numbers[start - 1] if start else -1, numbers[end] if end < len(numbers) else -1
            numbers[start : (start + end) // 2] = before if before >= 0 else after
            numbers[(start + end) // 2 : end] = after if after >= 0 else before
    return lambda frame: casting.voices[speakers[numbers[min(frame, len(numbers) - 1)]]]


def _with_tones(blocks: Iterable[Samples], cuts: Mask, rate_hz: int) -> Iterator[Samples]:
    spans = [[round(frame * rate_hz / FRAMES_PER_S) for frame in run] for run in runs(cuts) if cuts[run[0]]]
    position, sound = 0, None
    for block in blocks:
        while spans and spans[0][0] < position + len(block):
            start, end = spans[0]
            sound = tone(end - start, rate_hz) if sound is None else sound
            piece = sound[max(0, position - start) : position + len(block) - start]
            block[max(0, start - position) :][: len(piece)] = piece[:, None]
            if end > position + len(block):
                break
            spans, sound = spans[1:], None
        position += len(block)
        yield block


def _evened(source: Source, rows: list[Row], speakers: list[str]) -> Iterator[Samples]:
    """Turns quiet speakers up, since `veil` would take them for bystanders, and silence them."""
    meter, kept = Meter(source.rate_hz, source.channels, 1 / FRAMES_PER_S), [r for r in rows if r.action is Action.KEEP]
    for block in source.blocks():
        meter.note(block)
    levels = meter.levels().max(1)
    turns = [covered((row for row in kept if row.speaker == name), len(levels), 1)[:, 0] for name in speakers]
    peaks = np.array([np.quantile(levels[each], 0.9) if each.any() else 0 for each in turns])
    factors = np.ones(len(levels) + 1)
    for own, peak in sorted(zip(turns, peaks, strict=True), key=lambda each: each[1]):
        factors[:-1][own] = np.clip(peaks.max() / 2 / (peak + 1e-9), 1, _MOST_GAIN)
    position = 0
    for block in source.blocks():
        frames = (position + np.arange(len(block))) * FRAMES_PER_S / source.rate_hz
        near = np.arange(int(frames[0]), int(frames[-1]) + 2)
        position += len(block)
        yield np.asarray(block * np.interp(frames, near, factors.take(near, mode="clip"))[:, None], np.float32)


def filtered(
    source: Source, rows: list[Row], casting: Casting, options: Options, remarks: list[str]
) -> Iterator[Samples]:
    """`remarks` gets the long stretches that came out silent."""
    rate_hz, channels, treatment = source.rate_hz, source.channels, options.treatment
    count, watch = frame_count(rows), SilenceWatch(rate_hz, channels)
    is_shared, is_veil = all(row.channel is None for row in rows), treatment.level is Level.VEIL
    passing = covered((row for row in rows if row.action is Action.KEEP), count, channels)
    passing |= is_shared and not (options.reviews or options.words.redact)
    # A name also reaches the other people's microphones, so a cut takes all channels.
    cuts = covered((row for row in rows if row.action is Action.CUT), count, 1)
    passing &= ~cuts & ~covered((row for row in rows if row.action is Action.SILENCE), count, channels)
    is_uneven = is_veil and is_shared and len(casting.voices) > 1
    blocks = map(watch.before.note, _evened(source, rows, list(casting.voices)) if is_uneven else source.blocks())
    is_cast = is_veil and casting.voices and not treatment.keeps
    voices_at = [_voice_at(rows, casting, channel) for channel in range(channels)] if is_cast else []
    # What is cut never reaches the filter, whose memory could carry a trace of it past the cut. A channel that only
    # overhears another is closed after the filter, whose gain would undo that.
    heard = gated(blocks, np.asarray(passing.any(1, keepdims=True)), rate_hz)
    heard = filter_aligned(
        heard, rate_hz, channels, treatment.level, treatment.voice, treatment.keeps, voices_at, options.seed
    )
    yield from map(watch.after.note, _with_tones(gated(heard, passing, rate_hz), cuts[:, 0], rate_hz))
    remarks += [
        f"silenced {timedelta(seconds=math.floor(start_s))} to {timedelta(seconds=math.ceil(end_s))}"
        + (f" on channel {channel + 1}" if channels > 1 else "")
        + ", where there was sound but no speech was recognized, or only far quieter speech than before."
        for channel in range(channels if is_veil and is_shared else 0)
        for start_s, end_s in watch.stretches_s(channel)
    ]
