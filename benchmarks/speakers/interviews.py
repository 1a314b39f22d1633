"""How `--speakers` shares out the turns of made-up interviews, and what passes with an interviewer's own voice."""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.optimize

from benchmarks.material.interviews import RATE_HZ, SHORT_S, interview
from benchmarks.material.rooms import Voices
from voiceveil.app.files.masks import covered
from voiceveil.app.files.own_voice import own_frames
from voiceveil.app.files.rows import Row
from voiceveil.app.files.speakers import Frames, analyse, find_turns
from voiceveil.dsp.filterbank import log_mel
from voiceveil.models.speaker import SpeakerModel

_INTERVIEWS, _SECONDS = 8, 60


def speech_in(rows: list[Row], frames: Frames) -> np.ndarray:
    return covered(rows, len(frames.speaking), 1)[:, 0] & frames.speaking


def turn_errors(rows: list[Row], frames: Frames, found: np.ndarray) -> dict[str, np.ndarray]:
    people = [speech_in([row for row in rows if row.speaker == name], frames) for name in {r.speaker for r in rows}]
    counts = np.array([np.bincount(found[each], minlength=8) for each in people])
    wrong = np.zeros(len(found), bool)
    for person, label in zip(*scipy.optimize.linear_sum_assignment(-counts), strict=True):
        wrong |= people[person] & (found != label)
    short = [row for row in rows if row.end_s - row.start_s < SHORT_S]
    return {
        "speech misplaced": wrong[speech_in(rows, frames)],
        "short replies misplaced": wrong[speech_in(short, frames)],
        "counted right": np.array([found.max() + 1 == len(people)]),
    }


def own_voice(rows: list[Row], audio: np.ndarray, frames: Frames, model: SpeakerModel) -> dict[str, np.ndarray]:
    """The sheet gives every fourth turn of the others to the interviewer, and misses one second of overlap."""
    own = [row for row in rows if row.speaker == "0"]
    others = [row for row in rows if row not in own]
    longest, other = (max(each, key=lambda row: row.end_s - row.start_s) for each in (own, others))
    overlap = Row(longest.start_s + 1, longest.start_s + 2)
    audio, into, taken = audio.copy(), round(overlap.start_s * RATE_HZ), round((other.start_s + 0.5) * RATE_HZ)
    audio[into : into + RATE_HZ] += audio[taken : taken + RATE_HZ]
    mistaken = others[1::4]
    sheet = [replace(row, speaker="0") if row in mistaken else row for row in rows]
    heard = replace(frames, bands=log_mel(audio)[: len(frames.bands)])
    passing = np.resize(own_frames(sheet, frozenset("0"), heard, model)[:, 0], len(frames.speaking))
    parts = {"the interviewer": own, "turns with the wrong label": mistaken, "an overlap that no row shows": [overlap]}
    return {f"real voice passed of {title}": passing[speech_in(each, frames)] for title, each in parts.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="LibriSpeech/dev-clean")
    voices, model = Voices(parser.parse_args().speech, 40, one_chapter=True), SpeakerModel()
    rng, results = np.random.default_rng(0), defaultdict(list)
    for people in (1, 2, 3):
        for _ in range(_INTERVIEWS):
            audio, turns = interview(voices.draw(people, _SECONDS, rng), _SECONDS, rng)
            rows = [Row(start_s, end_s, str(person)) for start_s, end_s, person in turns]
            frames = analyse([audio[:, None]], RATE_HZ, 1)
            for count in (people, None):
                for title, each in turn_errors(rows, frames, find_turns(frames, model, count).speakers[:, 0]).items():
                    results[f"{people} people, --speakers {count or 'auto'}: {title}"].extend(each)
            for title, each in own_voice(rows, audio, frames, model).items() if people > 1 else ():
                results[title].extend(each)
    for title, each in results.items():
        print(f"{title}: {np.mean(each):.1%}")


if __name__ == "__main__":
    main()
