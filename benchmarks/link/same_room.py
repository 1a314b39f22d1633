"""How often the same-room check accepts devices in one room, and in two."""

import argparse
from pathlib import Path

import numpy as np
import scipy.signal
import soxr

from benchmarks.material.corpus import RATE_HZ
from benchmarks.material.rooms import Voices, load_aachen, simulated_room, through
from training.material.augment import Sounds, coloured
from voiceveil.dsp import fingerprint

_RANDOM = np.random.default_rng(0)
_SAMPLES = 10 * RATE_HZ


def _recorded(sound: np.ndarray, most_late_s: float) -> bytes:
    """By a device with its own start, clock, colour, low cut and hiss."""
    sound = soxr.resample(coloured(sound, 5, _RANDOM), RATE_HZ * (1 + _RANDOM.uniform(-2e-4, 2e-4)), RATE_HZ)
    sound = scipy.signal.lfilter(*scipy.signal.butter(2, _RANDOM.uniform(50, 500), "high", fs=RATE_HZ), sound)
    sound = sound + _RANDOM.normal(size=len(sound)) * (1e-5 + sound.std() * 10 ** _RANDOM.uniform(-3, -1.3))
    return fingerprint.fingerprint(sound[round(_RANDOM.uniform(0, most_late_s) * RATE_HZ) :].astype(np.float32))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("aachen", type=Path, help="the folder AIR_1_4")
    parser.add_argument("--scenes", type=Path, nargs="+", required=True, help="folders of background sounds")
    args = parser.parse_args()
    voices, scenes, measured = Voices(args.speech, 3), Sounds(args.scenes), load_aachen(args.aachen)
    rooms = [[each.samples for each in measured if each.room == name] for name in sorted({e.room for e in measured})]
    rooms += [[each / np.linalg.norm(each) for each in simulated_room([0.3, 1, 2, 4], _RANDOM)] for _ in range(8)]

    def background(kind: str) -> np.ndarray:
        if kind == "silent":
            return np.zeros(_SAMPLES)
        sound = voices.draw(1, 10, _RANDOM)[0] if kind == "speech" else scenes.draw(_SAMPLES, _RANDOM)
        return sound / (sound.std() + 1e-9) * 0.07 * 10 ** (-_RANDOM.uniform(-10, 20) / 20)

    def heard(room: list[np.ndarray], *sounds: np.ndarray) -> bytes:
        return _recorded(sum(through(each, room[_RANDOM.integers(len(room))]) for each in sounds), 0.5)

    def chime(seed: bytes) -> np.ndarray:
        return np.pad(fingerprint.chime(seed), (RATE_HZ * 6 // 10, _SAMPLES))[:_SAMPLES]

    kinds, together, apart = ("speech", "scene", "speech", "scene", "silent"), [], {}
    for trial in range(500):
        seed, room, kind = _RANDOM.bytes(64), rooms[trial % len(rooms)], kinds[_RANDOM.integers(len(kinds))]
        sound = background(kind)
        together.append(min(fingerprint.agreement(heard(room, sound, chime(seed)), seed) for _ in range(2)))
        # The other device, in another room that has the very same background, or also another pairing's chime.
        elsewhere = rooms[(trial + _RANDOM.integers(1, len(rooms))) % len(rooms)]
        title = "two silent rooms" if kind == "silent" else "one broadcast"
        others = {title: heard(elsewhere, sound), "other sounds": heard(elsewhere, background("scene"), chime(b""))}
        for title, own in others.items():
            apart.setdefault(title, []).extend(fingerprint.agreement(own, _RANDOM.bytes(64)) for _ in range(9))
            apart[title].append(fingerprint.agreement(own, seed))
    for title, shares in {"one room": together, **apart}.items():
        accepted = np.sum(np.array(shares) >= fingerprint.MATCHING_SHARE)
        print(f"{title}: {accepted} of {len(shares)} accepted; bits alike {np.quantile(shares, (0, 0.5, 1)).round(2)}")


if __name__ == "__main__":
    main()
