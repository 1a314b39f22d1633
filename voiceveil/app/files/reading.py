"""Renders rows at the level `words`: each line is read aloud, and starts when it did."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from voiceveil.app.files.transcript import Line
from voiceveil.dsp.graph import Samples, silence
from voiceveil.voices import DEFAULT_VOICE, VOICES, Voice
from voiceveil.words.catalog import reader_files
from voiceveil.words.choices import WordsChoices
from voiceveil.words.reader import Reader

_MOST_HASTE, _TRIES = 1.7, 3


class Readers:
    """The Piper voices of a batch. With `several`, each speaker can have the nearest one, at a pitch of their own."""

    def __init__(self, choices: WordsChoices, voice: str, several: bool) -> None:
        files = {name: reader_files(choices, name)[0] for name in (voice, *(("male", "female") if several else ()))}
        loaded = {file: Reader(choices, name) for file, name in {file: name for name, file in files.items()}.items()}
        self._readers = {name: loaded[file] for name, file in files.items()}
        self._usual = self._readers[voice]

    def _nearest(self, voice: Voice | None) -> tuple[Reader, float]:
        """The reader, and what to scale its frequencies by. More than a fifth either way would sound unreal."""
        if not voice:
            return self._usual, 1
        if self._readers["male"] is self._readers["female"]:
            return self._usual, (voice.pitch_hz / VOICES[DEFAULT_VOICE].pitch_hz) ** 0.3
        name = "male" if voice.pitch_hz < VOICES[DEFAULT_VOICE].pitch_hz else "female"
        return self._readers[name], (voice.pitch_hz / VOICES[name].pitch_hz) ** 0.4

    def say(self, text: str, voice: Voice | None, rate_hz: int, most_s: float) -> Samples:
        """It reads faster if that is what it takes to fit."""
        (reader, pitch), haste = self._nearest(voice), 1.0
        for _ in range(_TRIES):
            audio = reader.say(text, rate_hz, haste, pitch)
            if len(audio) <= most_s * rate_hz or haste >= _MOST_HASTE:
                break
            haste = min(_MOST_HASTE, haste * 1.1 * len(audio) / rate_hz / max(most_s, 0.01))
        return audio


def read_aloud(
    readers: Readers, lines: list[Line], voices: dict[str, Voice], rate_hz: int, end_s: float, spoken: list[Line]
) -> Iterator[tuple[int, Samples]]:
    """Each line's first sample and its sound. A line waits only if its speaker is still reading the one before.

    `spoken` gets the lines with the times that they have in the result.
    """
    busy_s: dict[str, float] = {}
    for line, next_s in zip(lines, [*(each.start_s for each in lines[1:]), end_s], strict=False):
        start_s = max(line.start_s, busy_s.get(line.speaker, 0))
        audio = readers.say(line.text, voices.get(line.speaker), rate_hz, max(next_s, line.end_s) - start_s)
        busy_s[line.speaker] = start_s + len(audio) / rate_hz
        spoken.append(replace(line, start_s=start_s, end_s=busy_s[line.speaker]))
        yield round(line.start_s * rate_hz), np.pad(audio, (round((start_s - line.start_s) * rate_hz), 0))


def laid_over(blocks: Iterable[Samples], sounds: Iterator[tuple[int, Samples]]) -> Iterator[Samples]:
    """Takes only their shapes from `blocks`. The result is longer only if the last of the `sounds` is."""
    position, channels, waiting, coming = 0, 1, silence(0), next(sounds, None)

    def add_until(end: float) -> None:
        nonlocal waiting, coming
        while coming and coming[0] < end:
            audio = np.pad(coming[1], (coming[0] - position, 0))
            length = max(len(waiting), len(audio))
            waiting = np.pad(waiting, (0, length - len(waiting))) + np.pad(audio, (0, length - len(audio)))
            coming = next(sounds, None)

    for count, channels in (block.shape for block in blocks):
        add_until(position + count)
        done, waiting = np.split(np.pad(waiting, (0, max(0, count - len(waiting)))), [count])
        position += count
        yield np.repeat(done.clip(-1, 1)[:, None], channels, 1)
    add_until(np.inf)
    yield np.repeat(waiting.clip(-1, 1)[:, None], channels, 1)
