"""What masking sound does to verifiers and to STOI. Verifiers enrol on clean speech, and hear the masked."""

import argparse
from collections.abc import Callable
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import soxr
from pyrnnoise import rnnoise
from pystoi import stoi

from benchmarks.material.corpus import RATE_HZ, Clip, load_clips
from benchmarks.material.rooms import load_aachen, through
from benchmarks.measures.attacks import equal_error_rate, ignorant
from benchmarks.measures.gmm_ubm import GmmUbm
from benchmarks.measures.pretrained import voice_embedding
from benchmarks.room.masking_search import masking_noise
from voiceveil.dsp.masker import SNR_DB, BandNoise
from voiceveil.dsp.masking_sound import SHAPED, Recipe

PUBLISHED = {"0-8": (17.26, 0.914), "1-6": (22.62, 0.926)}
SOUNDS = {"plain-10": (Recipe(), 10), "shaped-10": (SHAPED, 10), "shaped-6": (SHAPED, 6)}
Attack = Callable[[list[np.ndarray]], float]


def _gmm_attack(clips: list[Clip], verifier: GmmUbm) -> Attack:
    """Each speaker enrols with every third utterance, and is tried on the others."""
    sexes = {clip.speaker: clip.sex for clip in clips}
    models = np.array([verifier.enrol([each.audio for each in clips[::3] if each.speaker == name]) for name in sexes])
    tried = [index for index in range(len(clips)) if index % 3]
    same = np.equal.outer([clips[index].speaker for index in tried], list(sexes))
    alike = np.equal.outer([clips[index].sex for index in tried], list(sexes.values()))

    def attack(heard: list[np.ndarray]) -> float:
        scores = np.array([verifier.scores(heard[index], models) for index in tried])
        return equal_error_rate(scores[same], scores[alike & ~same])

    return attack


def _modern_attack(clips: list[Clip]) -> Attack:
    real = np.array([voice_embedding(clip.audio) for clip in clips])
    labels = np.array([clip.speaker for clip in clips]), np.array([clip.sex for clip in clips])
    return lambda heard: ignorant(real, np.array([voice_embedding(each) for each in heard]), *labels)


def _clarity(before: list[np.ndarray], after: list[np.ndarray]) -> float:
    return float(np.mean([stoi(*pair, RATE_HZ) for pair in zip(before[::3], after[::3], strict=True)]))


def _steady(speech: np.ndarray, low_hz: float, high_hz: float) -> np.ndarray:
    amplitude = speech.std() * 10 ** (-SNR_DB / 20)
    return speech + BandNoise(RATE_HZ, (low_hz, high_hz), 0.016).make(np.full((len(speech), 1), amplitude, np.float32))


def repeat_published(clips: list[Clip], attack: Attack, plot: Path) -> None:
    speech, results = [clip.audio for clip in clips], {}
    results["none"] = attack(speech), 1.0
    for low, high in [*((low, low + 1) for low in range(8)), (0, 8), (1, 6)]:
        masked = [_steady(each, 1000 * low, 1000 * high) for each in speech]
        results[f"{low}-{high}"] = attack(masked), _clarity(speech, masked)
    print({name: (round(eer, 1), round(clarity, 3)) for name, (eer, clarity) in results.items()}, flush=True)
    figure, panels = plt.subplots(2, sharex=True, figsize=(7.5, 4.6), layout="constrained")
    for column, (panel, title) in enumerate(zip(panels, ("EER of GMM-UBM (%)", "STOI"), strict=True)):
        bars = panel.bar(
            list(results), [each[column] for each in results.values()], color="#9dbbd8", label="LibriSpeech"
        )
        panel.bar_label(bars, fmt=("%.1f", "%.3f")[column], fontsize=8)
        panel.plot(list(PUBLISHED), [each[column] for each in PUBLISHED.values()], "kD", label="Published, on TIMIT")
        panel.set_ylabel(title)
        panel.margins(y=0.15)
    panels[0].legend(loc="upper left", frameon=False)
    panels[1].set(ylim=(0.8, 1.03), xlabel="Band of steady noise at 10 dB SNR (kHz)")
    figure.savefig(plot, dpi=110)


def _denoised(audio: np.ndarray) -> np.ndarray:
    """By RNNoise, which lags by two frames."""
    size, state = rnnoise.FRAME_SIZE, rnnoise.create()
    wide = soxr.resample(audio * 0.5 / np.abs(audio).max(), RATE_HZ, 48_000)
    frames = (np.pad(wide, (0, 2 * size + -len(wide) % size)) * 32_767).astype(np.int16).reshape(-1, size)
    output = np.concatenate([rnnoise.process_mono_frame(state, frame)[0] for frame in frames])[2 * size :]
    rnnoise.destroy(state)
    return soxr.resample(output.astype(np.float32) / 32_767, 48_000, RATE_HZ)[: len(audio)]


def judge(clips: list[Clip], attacks: dict[str, Attack], aachen: Path, sounds: list[str]) -> None:
    speech = [clip.audio for clip in clips]
    # The user and the loudspeaker are at two places in an office or a meeting room.
    rooms = [each.samples for each in load_aachen(aachen) if each.room in ("office", "meeting")]
    distant = [through(each, rooms[index % len(rooms)]) for index, each in enumerate(speech)]
    print("no masking:", {verifier: round(attack(speech), 1) for verifier, attack in attacks.items()}, flush=True)
    for name, (recipe, snr_db) in ((name, SOUNDS[name]) for name in sounds):
        noises = [masking_noise(each, recipe, snr_db) for each in speech]
        near = [each + noise for each, noise in zip(speech, noises, strict=True)]
        far = [each + through(noises[index], rooms[(index - 1) % len(rooms)]) for index, each in enumerate(distant)]
        cases = {"close": (speech, near), "room": (distant, far), "denoised": (speech, list(map(_denoised, near)))}
        for case, (clean, heard) in cases.items():
            errors = ", ".join(f"{verifier} {attack(heard):.1f}" for verifier, attack in attacks.items())
            print(f"{name}, {case}: STOI {_clarity(clean, heard):.3f}, EER of {errors}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("--background", type=Path, nargs="+", required=True, help="other speakers, for the UBM")
    parser.add_argument("--plot", type=Path, help="repeat the published experiment, and draw it here")
    parser.add_argument("--aachen", type=Path, help="the folder AIR_1_4: compare the plain and the shaped sound")
    parser.add_argument("--sounds", nargs="+", choices=SOUNDS, default=list(SOUNDS), help="those to compare")
    args = parser.parse_args()
    verifier = GmmUbm(args.background)
    if args.plot:
        clips = load_clips(args.speech, 9)
        repeat_published(clips, _gmm_attack(clips, verifier), args.plot)
    if args.aachen:
        clips = load_clips(args.speech, 6)
        judge(
            clips, {"GMM-UBM": _gmm_attack(clips, verifier), "CAM++": _modern_attack(clips)}, args.aachen, args.sounds
        )


if __name__ == "__main__":
    main()
