"""The speaker encoder's errors, what hashing costs and hides, the encrypted match, and what fools a voiceprint."""

import argparse
import os
import time
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pyworld
import soxr
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GroupKFold, cross_val_score

import voiceveil
from benchmarks.material.corpus import RATE_HZ, Clip, load_clips
from benchmarks.material.readers import load_reader, read_aloud
from benchmarks.material.rooms import load_aachen, through
from benchmarks.measures.attacks import equal_error_rate
from benchmarks.testbed.sound_server import Desktop
from training.material.augment import coloured
from voiceveil.app.voiceprints import device
from voiceveil.models.speaker import SAME_VOICE, SpeakerModel, unit
from voiceveil.privacy import encrypted_match
from voiceveil.privacy.modular_hash import BITS, ModularHash, differing_share, expected_share

_RANDOM = np.random.default_rng(0)


class Trials:
    """Each speaker enrols with their first 20 s, and the rest is tried against each speaker of their sex."""

    def __init__(self, clips: list[Clip], model: SpeakerModel) -> None:
        self.sexes, enrolments, self.tried = {clip.speaker: clip.sex for clip in clips}, [], []
        for name in self.sexes:
            own = [clip for clip in clips if clip.speaker == name]
            used = np.searchsorted(np.cumsum([len(clip.audio) for clip in own]), 20 * RATE_HZ) + 1
            enrolments.append(np.concatenate([clip.audio for clip in own[:used]])[: 20 * RATE_HZ])
            self.tried += own[used:]
        self.enrolled = np.array([model.embed(each) for each in enrolments])
        self.probes = np.array([model.embed(clip.audio) for clip in self.tried])
        self.same = np.equal.outer(list(self.sexes), [clip.speaker for clip in self.tried])
        self.rivals = np.equal.outer(list(self.sexes.values()), [clip.sex for clip in self.tried]) & ~self.same

    def errors(self, scores: np.ndarray, threshold: float) -> str:
        own, others = scores[self.same], scores[self.rivals]
        return (
            f"EER {equal_error_rate(own, others):.2f} ({len(own)} and {len(others)} trials); as shipped, "
            f"{np.mean(own <= threshold):.1%} of owners refused, {np.mean(others > threshold):.1%} of others let in"
        )


def _new_hash(trials: Trials) -> ModularHash:
    return ModularHash(_RANDOM.bytes(32), trials.probes.shape[1])


def _linkability(mated: np.ndarray, unmated: np.ndarray) -> float:
    """Gomez-Barrero's D_sys, on 20 bins of equal weight."""
    edges = np.unique(np.quantile(np.append(mated, unmated), np.linspace(0, 1, 21)))
    first, second = (np.histogram(each, edges)[0] / len(each) for each in (mated, unmated))
    return float(first @ np.maximum(0, (first - second) / (first + second)))


def _bits(hashes: list[bytes]) -> np.ndarray:
    return np.array([np.unpackbits(np.frombuffer(each, np.uint8)) for each in hashes], np.float32) * 2 - 1


def hashing(trials: Trials, plot: Path | None) -> None:
    started, keys = time.perf_counter(), [_new_hash(trials) for _ in trials.enrolled]
    derived_ms = 1000 * (time.perf_counter() - started) / len(keys)
    stored = _bits([key(point) for key, point in zip(keys, trials.enrolled, strict=True)])
    probes = np.array([_bits([key(point) for point in trials.probes]) for key in keys], np.int8)
    shares = np.array([(1 - each @ own / BITS) / 2 for own, each in zip(stored, probes, strict=True)])
    print("hashed, with the owner's key:", trials.errors(-shares, -expected_share(SAME_VOICE)))
    started, template = time.perf_counter(), keys[0](trials.enrolled[0])
    for point in trials.probes:
        differing_share(template, keys[0](point))
    spent_ms = 1000 * (time.perf_counter() - started) / len(trials.probes)
    print(f"hash and compare {spent_ms:.2f} ms; expanding a key, once for each command, {derived_ms:.0f} ms")
    across = np.array([[(1 - probes[other] @ own / BITS) / 2 for own in stored] for other in range(len(keys))])
    two_keys = ~np.eye(len(keys), dtype=bool)[..., None]
    mated, unmated = across[two_keys & trials.same], across[two_keys & trials.rivals]
    print(f"under two keys: D_sys {_linkability(mated, unmated):.3f}")
    renewed = np.array(
        [_bits([key(point) for point in trials.enrolled]) @ stored.T for key in (_new_hash(trials) for _ in range(10))]
    )
    own = np.eye(len(keys), dtype=bool)
    chance = equal_error_rate(renewed[:, own].ravel(), renewed[:, ~own].ravel())
    print(f"a revoked hash against the new one: EER {chance:.1f}")
    fresh = _bits([_new_hash(trials)(point) for point in trials.probes])
    speakers, sexes = np.array([(clip.speaker, clip.sex) for clip in trials.tried]).T
    options = {"groups": speakers, "cv": GroupKFold(5), "scoring": "balanced_accuracy"}
    sex = cross_val_score(RidgeClassifier(class_weight="balanced"), fresh, sexes, **options).mean()
    named = np.mean(RidgeClassifier().fit(fresh[::2], speakers[::2]).predict(fresh[1::2]) == speakers[1::2])
    print(f"from hashes without their keys: sex {sex:.0%}, speaker {named:.1%} of {len(keys)}")
    found = [_inverted(key, bits) @ point for key, bits, point in zip(keys, stored, trials.enrolled, strict=True)]
    print(f"from a hash and its key: a point of likeness {np.median(found):.3f} to the voice's")
    if plot:
        _plot_distances(trials, keys[0], plot)


def _inverted(key: ModularHash, bits: np.ndarray) -> np.ndarray:
    point = np.zeros(len(key.projection), np.float32)
    for _ in range(60):
        point = unit(point - key.projection @ (bits * np.cos(np.pi * (point @ key.projection + key.offsets))) / BITS)
    return point


def _plot_distances(trials: Trials, key: ModularHash, path: Path) -> None:
    first, second = trials.probes[_RANDOM.integers(len(trials.probes), size=(2, 700))]
    second = unit(first * _RANDOM.uniform(-3, 3, (700, 1)) ** 3 + second)
    distances = np.linalg.norm(first - second, axis=1)
    signs = np.mean((first @ key.projection > 0) != (second @ key.projection > 0), 1)
    modular = [differing_share(key(one), key(other)) for one, other in zip(first, second, strict=True)]
    figure, panel = plt.subplots(figsize=(6.5, 3.8), layout="constrained")
    panel.plot(distances, signs, ".", color="#999", markersize=3, label="Keyed random projection (signs)")
    panel.plot(distances, modular, ".", color="#1f6fb8", markersize=3, label="Secure modular hash")
    panel.axvline(
        np.sqrt(2 - 2 * SAME_VOICE), color="k", linewidth=0.8, linestyle="--", label="A match lies left of this"
    )
    panel.set(xlabel="True distance of two points", ylabel="Share of bits that differ")
    panel.legend(frameon=False, markerscale=3)
    figure.savefig(path, dpi=110)


def encrypted(trials: Trials, model: SpeakerModel) -> None:
    cipher, key = encrypted_match.Device(encrypted_match.new_key()), _new_hash(trials)
    scores, pairs, agreed = trials.enrolled @ trials.probes.T, np.argwhere(trials.same | trials.rivals), 0
    nearest = pairs[np.argsort(np.abs(scores - SAME_VOICE)[tuple(pairs.T)])[:200]]
    for row, column in nearest:
        hashes = key(trials.enrolled[row]), key(trials.probes[column])
        challenge = encrypted_match.Challenge(*map(cipher.encrypt, hashes))
        agreed += challenge.differing_share(*map(cipher.add_up, challenge.masked)) == differing_share(*hashes)
    print(f"encrypted: {agreed} of the {len(nearest)} closest calls get exactly the plain hashes' score")
    with Desktop(None) as user, Desktop(None) as bank:
        address = bank.start_receiver("--output", "none")
        user.voiceveil("link", "pair", address, "--code", bank.pairing_code(), "--name", "bank", check=True)
        os.environ.update(user.env)
        device.enroll("bank", model, lambda: trials.enrolled[0], encrypted=True)
        started = time.perf_counter()
        assert all(device.verify("bank", model, lambda: trials.enrolled[0]) for _ in range(10))
        print(f"one encrypted match over the link, on loopback: {(time.perf_counter() - started) / 10:.2f} s")


def spoofing(trials: Trials, model: SpeakerModel, aachen: Path) -> None:
    rooms, reader = [each.samples for each in load_aachen(aachen) if each.room in ("booth", "office")], load_reader()

    def vocoded(clip: Clip) -> np.ndarray:
        return pyworld.synthesize(*pyworld.wav2world(clip.audio.astype(float), RATE_HZ), RATE_HZ)

    attacks = {
        "replayed through a room": lambda clip: through(
            coloured(clip.audio, 4, _RANDOM), rooms[_RANDOM.integers(len(rooms))]
        ),
        "synthesized from the owner's speech, by WORLD": vocoded,
        "synthesized in a stock voice, by Piper": lambda clip: soxr.resample(
            read_aloud(reader, clip.text, 1), 24_000, RATE_HZ
        ),
        "anonymized at veil": lambda clip: voiceveil.anonymize(clip.audio, RATE_HZ),
    }
    owners = [trials.tried[row.argmax()] for row in trials.same]
    for title, attack in attacks.items():
        points = np.array([model.embed(attack(clip).astype(np.float32)) for clip in owners])
        print(f"{title}: {np.mean((points * trials.enrolled).sum(1) > SAME_VOICE):.0%} of {len(owners)} pass")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("aachen", type=Path, help="the folder AIR_1_4")
    parser.add_argument("--plot", type=Path, help="where to draw hash distance against true distance")
    args = parser.parse_args()
    model = SpeakerModel()
    trials = Trials(clips := load_clips(args.speech, 16), model)
    print("plain:", trials.errors(trials.enrolled @ trials.probes.T, SAME_VOICE))
    mixed = Trials([clips[index] for index in _RANDOM.permutation(len(clips))], model)
    print("enrolled on utterances drawn at random:", mixed.errors(mixed.enrolled @ mixed.probes.T, SAME_VOICE))
    hashing(trials, args.plot)
    encrypted(trials, model)
    spoofing(trials, model, args.aachen)


if __name__ == "__main__":
    main()
