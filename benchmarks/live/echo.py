"""How much of the other side of a loudspeaker call comes back to them, in a simulated room."""

import argparse
from pathlib import Path

import jiwer
import numpy as np
import pyroomacoustics
import scipy.signal

import voiceveil
from benchmarks.material.corpus import RATE_HZ, load_clips
from benchmarks.measures.pretrained import transcribe
from voiceveil.app.service.echo import EchoCanceller
from voiceveil.dsp.masking_sound import MaskingSound

_RT60_S, _DEVICE_DELAY_S, _SIZE_M = 0.4, 0.04, [5, 4, 2.6]


def _through_the_room(played: np.ndarray) -> np.ndarray:
    """From a loudspeaker 40 cm from the microphone, as loud there as the user's own voice."""
    absorption, order = pyroomacoustics.inverse_sabine(_RT60_S, _SIZE_M)
    room = pyroomacoustics.ShoeBox(_SIZE_M, RATE_HZ, materials=pyroomacoustics.Material(absorption), max_order=order)
    room.add_source([2.0, 1.5, 0.9]).add_microphone([2.4, 1.5, 0.9]).compute_rir()
    response = np.pad(room.rir[0][0], (round(_DEVICE_DELAY_S * RATE_HZ), 0))
    return scipy.signal.oaconvolve(played, response / np.linalg.norm(response))[: len(played)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="a part of LibriSpeech")
    clips = load_clips(parser.parse_args().speech, 1)
    far, near, both = (np.concatenate([c.audio for c in part]) for part in (clips[:10], clips[10:20], clips[20:30]))
    played = np.concatenate([far, np.zeros_like(near), np.resize(far, len(both))])
    hiss = np.random.default_rng(0).normal(0, 3e-4, len(played))
    heard = (_through_the_room(played) + np.concatenate([np.zeros_like(far), near, both]) + hiss).astype(np.float32)
    canceller, starts = EchoCanceller(RATE_HZ), range(0, len(heard), 160)
    cancelled = np.concatenate([canceller.process(heard[at : at + 160], played[at : at + 160]) for at in starts])
    ends = np.cumsum([len(clip.audio) for clip in clips])[9:29]
    for name, audio in (("without the canceller", heard), ("with it", cancelled)):
        returned, *turns = np.split(voiceveil.anonymize(audio, RATE_HZ), ends)
        words = [transcribe(turn, "facebook/wav2vec2-base-960h") for turn in turns]
        texts = [clip.text for clip in clips[10:30]]
        print(
            f"{name}: sound comes back for {np.mean(np.abs(returned) > 1e-3):.1%} of the other side's turn. "
            f"The user's WER is {jiwer.wer(texts[:10], words[:10]):.0%} in turns, "
            f"and {jiwer.wer(texts[10:], words[10:]):.0%} when both talk at once."
        )
    played, canceller = MaskingSound().process(near), EchoCanceller(RATE_HZ)
    heard = (near + _through_the_room(played) + hiss[: len(near)]).astype(np.float32)
    cancelled = np.concatenate(
        [canceller.process(heard[at:][:160], played[at:][:160]) for at in range(0, len(near), 160)]
    )
    for name, audio in (("without the canceller", heard), ("with it", cancelled)):
        turns = np.split(voiceveil.anonymize(audio, RATE_HZ), ends[1:10] - ends[0])
        words = [transcribe(turn, "facebook/wav2vec2-base-960h") for turn in turns]
        print(f"beside masking sound, {name}: the user's WER is {jiwer.wer(texts[:10], words):.0%}.")


if __name__ == "__main__":
    main()
