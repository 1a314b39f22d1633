"""The room estimator's errors, on 10 s of speakers, rooms and scenes that were kept out of its training."""

import argparse
import time
from pathlib import Path

import numpy as np
import scipy.signal

from benchmarks.material.corpus import RATE_HZ
from benchmarks.material.rooms import Response, Voices, load_aachen, simulated_room, through
from training.material.augment import Sounds
from training.room.scenes import active_share, octave_powers
from voiceveil.app.room.advice import AdviceModel
from voiceveil.app.room.estimate import PERIOD_S, Estimate
from voiceveil.app.room.survey import WINDOW_S, survey_recording
from voiceveil.app.service.room_watch import RoomWatch
from voiceveil.app.store.settings import MICROPHONES_M, Settings
from voiceveil.dsp import acoustics
from voiceveil.models.room import measure_room

_RANDOM = np.random.default_rng(0)
_SAMPLES = WINDOW_S * RATE_HZ


def _at_snr(dry: np.ndarray, heard: np.ndarray, background: np.ndarray, snr_db: float) -> np.ndarray:
    ratio = octave_powers(heard).sum() / active_share(dry) / octave_powers(background).sum()
    return (background * ratio**0.5 * 10 ** (-snr_db / 20)).astype(np.float32)


def _estimate(dry: np.ndarray, response: Response, background: np.ndarray, snr_db: float) -> Estimate:
    heard = through(dry, response.samples)
    return survey_recording([heard + _at_snr(dry, heard, background, snr_db)], "laptop", AdviceModel())


def reverberation(voices: Voices, responses: list[Response], noises: Sounds) -> None:
    truths, estimates = [each.rt60_s for each in responses], []
    for response in responses:
        dry, noise = voices.draw(1, WINDOW_S, _RANDOM)[0], noises.draw(_SAMPLES, _RANDOM)
        estimates.append(_estimate(dry, response, noise, _RANDOM.uniform(15, 40)).rt60_s)
    true, found = np.array([pair for pair in zip(truths, estimates, strict=True) if pair[1] is not None]).T
    print(
        f"rt60_s: correlation {np.corrcoef(true, found)[0, 1]:.2f}, median error {np.median(abs(true - found)):.3f} s, "
        f"null for {len(truths) - len(true)} of {len(truths)}"
    )


def snr(voices: Voices, responses: list[Response], noises: Sounds) -> None:
    errors = []
    for response in responses:
        dry, snr_db = voices.draw(1, WINDOW_S, _RANDOM)[0], _RANDOM.uniform(0, 30)
        if (found := _estimate(dry, response, noises.draw(_SAMPLES, _RANDOM), snr_db).snr_db) is not None:
            errors.append(abs(found - snr_db))
    print(f"snr_db: mean error {np.mean(errors):.1f} dB, null for {len(responses) - len(errors)} of {len(responses)}")


def others(voices: Voices, responses: list[Response], scenes: dict[str, Sounds], cafe: Sounds) -> None:
    right: dict[str, list[bool]] = {}
    for response in responses[::2]:
        elsewhere = _RANDOM.choice([each for each in responses if each.room == response.room]).samples
        user, *crowd = voices.draw(9, WINDOW_S, _RANDOM)
        cases = {name: (scene.draw(_SAMPLES, _RANDOM), (5, 30)) for name, scene in scenes.items()}
        cases["alone"] = _RANDOM.normal(size=_SAMPLES), (40, 60)
        cases["+ one talker"] = through(crowd[0], elsewhere), (6, 20)
        cases["+ babble"] = through(sum(crowd), elsewhere), (5, 25)
        cases["+ cafe"] = cafe.draw(_SAMPLES, _RANDOM), (5, 25)
        for name, (background, snrs_db) in cases.items():
            found = _estimate(user, response, background, _RANDOM.uniform(*snrs_db)).others_present
            right.setdefault(name, []).append(found == name.startswith("+"))
    sides = [np.mean([each for name, each in right.items() if name.startswith("+") == side]) for side in (True, False)]
    print(
        f"others_present: balanced accuracy {np.mean(sides):.1%};", {n: f"{np.mean(e):.0%}" for n, e in right.items()}
    )


def _true_index(response: np.ndarray, snrs: np.ndarray) -> float:
    """Schroeder's modulation transfer of each octave."""
    turns = np.exp(-2j * np.pi * np.outer(np.arange(len(response)) / RATE_HZ, acoustics.MODULATIONS_HZ))
    modulation = []
    for centre_hz, ratio in zip(acoustics.OCTAVES_HZ, snrs, strict=True):
        edges_hz = centre_hz / 2**0.5, min(centre_hz * 2**0.5, 7_900)
        energy = scipy.signal.sosfilt(scipy.signal.butter(3, edges_hz, "band", fs=RATE_HZ, output="sos"), response) ** 2
        modulation.append(np.abs(energy @ turns) / energy.sum() * ratio / (1 + ratio))
    return acoustics.transmission_index(np.array(modulation))


def _index_error(
    voices: Voices, noises: Sounds, near: np.ndarray, far: np.ndarray, microphone_m: float, listener_m: float
) -> float:
    dry = voices.draw(1, WINDOW_S, _RANDOM)[0]
    heard, there = through(dry, near), through(dry, far)
    noise = _at_snr(dry, there, noises.draw(_SAMPLES, _RANDOM), _RANDOM.uniform(-10, 20))
    found = measure_room(heard + noise)
    critical_m = acoustics.critical_distance_m(microphone_m, found.direct_db, found.rt60_s)
    index = acoustics.index_at(listener_m, microphone_m, critical_m, found.rt60_s, found.octave_snrs_db)
    return index - _true_index(far, octave_powers(there) / active_share(dry) / octave_powers(noise))


def transmission(voices: Voices, responses: list[Response], noises: Sounds) -> None:
    errors: dict[str, list[float]] = {"Aachen": [], "headset": [], "laptop": [], "room": []}
    for far in responses:
        line = [each for each in responses if far.series and each.series == far.series]
        if line and (near := min(line, key=lambda each: each.distance_m)) is not far:
            # The database stores each response at one level. Late reverberation is about the same all over a room.
            gain = np.linalg.norm(near.samples[800:4000]) / np.linalg.norm(far.samples[800:4000])
            pair = near.samples, gain * far.samples, near.distance_m, far.distance_m
            errors["Aachen"].append(_index_error(voices, noises, *pair))
    for _ in range(40):
        listener_m = _RANDOM.uniform(1, 10)
        far, *nears = simulated_room(
            [listener_m, *(_RANDOM.uniform(m[0], m[2]) for m in MICROPHONES_M.values())], _RANDOM
        )
        for (name, distances_m), near in zip(MICROPHONES_M.items(), nears, strict=True):
            errors[name].append(_index_error(voices, noises, near, far, distances_m[1], listener_m))
    for name, each in errors.items():
        print(
            f"index at a listener, {name}: mean error {np.mean(np.abs(each)):.3f}, bias {np.mean(each):+.3f}, "
            f"within 0.1 for {np.mean(np.abs(each) <= 0.1):.0%} of {len(each)}"
        )


def cost(voices: Voices) -> None:
    audio = scipy.signal.resample_poly(voices.draw(1, 120, _RANDOM)[0], 3, 1)
    watch, spent_s = RoomWatch(48_000, Settings(), lambda: None, lambda _: None), []
    for number, period in enumerate(audio.reshape(-1, 100 * PERIOD_S, 480)):
        started = time.process_time()
        for block in period:
            watch.hear(block)
        watch.look(number * PERIOD_S)
        spent_s.append(time.process_time() - started)
    print(f"cost in the service: {np.mean(spent_s[5:]) / PERIOD_S:.2%} of a core")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("aachen", type=Path, help="the folder AIR_1_4")
    parser.add_argument("--scenes", type=Path, nargs="+", required=True, help="folders of sounds without people")
    parser.add_argument("--cafe", type=Path, required=True, help="a folder of sounds with people")
    args = parser.parse_args()
    voices, responses = Voices(args.speech), [each for each in load_aachen(args.aachen) if each.rt60_s < 1.5]
    noises = Sounds([*args.scenes, args.cafe])
    reverberation(voices, responses, noises)
    snr(voices, responses, noises)
    others(voices, responses, {folder.name: Sounds([folder]) for folder in args.scenes}, Sounds([args.cafe]))
    transmission(voices, responses, noises)
    cost(voices)


if __name__ == "__main__":
    main()
