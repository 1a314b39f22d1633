"""Made-up conversations of real speakers: what "only my voice" removes, and how `--speakers` parts two channels."""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.material.corpus import RATE_HZ
from benchmarks.material.rooms import Voices, load_aachen, through
from voiceveil.app.files.speakers import analyse, find_turns
from voiceveil.models.own_voice_gate import OwnVoiceGate
from voiceveil.models.speaker import SpeakerModel

_RANDOM = np.random.default_rng(0)


def conversation(talkers: list[np.ndarray], seconds: float) -> tuple[np.ndarray, np.ndarray]:
    """(samples, people), and (10 ms frames, people) of who is heard. Turns last 2 to 8 s, with gaps of 0.1 to 0.8 s."""
    tracks, position, person = np.zeros((round(seconds * RATE_HZ), len(talkers)), np.float32), 0, 0
    while position < len(tracks):
        end = position + round(_RANDOM.uniform(2, 8) * RATE_HZ)
        tracks[position:end, person] = talkers[person][position : min(end, len(tracks))]
        position = end + round(_RANDOM.uniform(0.1, 0.8) * RATE_HZ)
        person = (person + _RANDOM.integers(1, len(talkers))) % len(talkers)
    return tracks, tracks.reshape(-1, 160, len(talkers)).std(1) > 0.01


def _hiss(shape: tuple[int, ...]) -> np.ndarray:
    return _RANDOM.normal(0, 5e-4, shape).astype(np.float32)


def only_my_voice(voices: Voices, model: SpeakerModel, rooms: list[np.ndarray]) -> None:
    for title, distant in (("as near as the user", False), ("across the room, 10 dB weaker", True)):
        shares = []
        for _ in range(20):
            user, other = voices.draw(2, 60, _RANDOM)
            tracks, heard = conversation([user[20 * RATE_HZ :], other], 40)
            beside = 0.3 * through(tracks[:, 1], rooms[_RANDOM.integers(len(rooms))]) if distant else tracks[:, 1]
            gate = OwnVoiceGate(RATE_HZ, model, model.embed(user[: 20 * RATE_HZ]))
            output = gate.process(np.pad(tracks[:, 0] + beside + _hiss(beside.shape), (0, gate.delay_samples)))
            passed = output[gate.delay_samples :].reshape(-1, 160).all(1)
            shares.append([1 - passed[each].mean() for each in heard.T])
        lost, removed = np.mean(shares, 0)
        print(f"a bystander {title}: {removed:.1%} of their speech removed, and {lost:.1%} of the user's", flush=True)


def two_channels(voices: Voices, model: SpeakerModel, rooms: list[np.ndarray]) -> None:
    shares = []
    for _ in range(8):
        tracks, heard = conversation(voices.draw(2, 40, _RANDOM), 40)
        bleed = np.stack([through(each, rooms[_RANDOM.integers(len(rooms))]) for each in tracks.T[::-1]], 1)
        audio = (tracks + bleed * 10 ** (-_RANDOM.uniform(6, 15) / 20) + _hiss(tracks.shape)) * [
            1,
            _RANDOM.uniform(0.3, 1),
        ]
        opened = find_turns(analyse([audio.astype(np.float32)], RATE_HZ, 2), model, 2).open
        heard = heard[: len(opened)]
        shares.append((opened[:, ::-1][heard].mean(), 1 - opened[heard].mean()))
    print(
        "a channel each, with bleed 6 to 15 dB down: {:.1%} also in the wrong voice, {:.1%} lost".format(
            *np.mean(shares, 0)
        )
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("aachen", type=Path, help="the folder AIR_1_4")
    args = parser.parse_args()
    voices, model = Voices(args.speech, 16), SpeakerModel()
    rooms = [each.samples for each in load_aachen(args.aachen) if each.room in ("office", "meeting")]
    only_my_voice(voices, model, rooms)
    two_channels(voices, model, rooms)


if __name__ == "__main__":
    main()
