"""The wait at `words`, from the end of a phrase to its first sound at an app."""

import argparse
import time
from pathlib import Path

import numpy as np

from benchmarks.live.delay import timed
from benchmarks.material.corpus import RATE_HZ, load_clips
from benchmarks.testbed.sound_server import Desktop, wait_until
from voiceveil.words.choices import WordsChoices
from voiceveil.words.phrases import LIVE, PhraseCutter


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="a part of LibriSpeech")
    parser.add_argument("--recognizer", default=WordsChoices.recognizer)
    parser.add_argument("--redact", action="store_true")
    args = parser.parse_args()
    clips = load_clips(args.speech, 1)[::2]
    phrases = [next(PhraseCutter(LIVE).add(np.pad(clip.audio, (0, RATE_HZ)))).audio for clip in clips]
    with Desktop("pulse") as desktop:
        desktop.configure(recognizer=args.recognizer, redact=args.redact)
        desktop.start_filter("--level", "words")
        direct, app, waits_s = desktop.record("room.monitor"), desktop.record(), []
        for phrase in phrases:
            direct.forget()
            app.forget()
            desktop.play(phrase)
            wait_until(lambda: np.abs(app.samples()).max(initial=0) > 0.01)
            (said, said_at), (heard, heard_at) = timed(direct), timed(app)
            end = np.flatnonzero(np.abs(said) > 0.05 * np.abs(said).max())[-1]
            waits_s.append(heard_at - said_at + (np.argmax(np.abs(heard) > 0.01) - end) / RATE_HZ)
            desktop.ask("toggle")
            time.sleep(0.3)
            desktop.ask("toggle")
        print(
            f"{len(phrases)} phrases of {np.median([len(each) for each in phrases]) / RATE_HZ:.1f} s: median wait "
            f"{np.median(waits_s):.2f} s, longest {max(waits_s):.2f} s, {desktop.status()['dropouts']} dropouts"
        )


if __name__ == "__main__":
    main()
