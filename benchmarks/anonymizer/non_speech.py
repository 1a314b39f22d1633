"""How much of a folder of sounds without speech comes out as anything but silence."""

import argparse
from pathlib import Path

import numpy as np
import soundfile

import voiceveil


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    for folder in parser.parse_args().folders:
        audible = []
        for path in sorted(path for path in folder.rglob("*") if path.suffix in (".wav", ".ogg", ".flac")):
            with soundfile.SoundFile(path) as file:
                audio = file.read(10 * file.samplerate, always_2d=True).mean(1)
                audible.append(np.mean(voiceveil.anonymize(audio, file.samplerate) != 0))
        print(
            f"{folder.name}: {np.mean(audible):.1%} of the time, in {np.count_nonzero(audible)} of {len(audible)} files"
        )


if __name__ == "__main__":
    main()
