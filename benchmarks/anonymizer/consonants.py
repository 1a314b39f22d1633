"""The Modified Rhyme Test, in which six words differ by one consonant, scored by ABC-MRT16 with no recognizer."""

import argparse
from pathlib import Path

import abcmrt
import soundfile
import soxr

from benchmarks.anonymizer.systems import SYSTEMS
from benchmarks.material.corpus import RATE_HZ


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, help="NIST's recordings, with names such as F1_b10_w1_orig.wav")
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=["untouched", "veil"])
    parser.add_argument("--words", type=int, default=200, help="of 1,200")
    args = parser.parse_args()
    paths = {abcmrt.file2number(path.name): path for path in args.clips.glob("*.wav")}
    numbers = abcmrt.file_order()[: args.words]
    words = [soxr.resample(*soundfile.read(paths[number], dtype="float32"), RATE_HZ) for number in numbers]
    for system in args.systems:
        heard = [soxr.resample(SYSTEMS[system](word), RATE_HZ, abcmrt.fs) for word in words]
        print(f"{system}: {abcmrt.process(heard, numbers)[0]:.1%} of the words, corrected for guessing", flush=True)


if __name__ == "__main__":
    main()
