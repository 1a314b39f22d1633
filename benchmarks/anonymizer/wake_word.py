"""Whether openWakeWord still fires on the output. The phrases are read by Piper's synthetic voices."""

import numpy as np
import soxr
from pyopen_wakeword import Model, OpenWakeWord, OpenWakeWordFeatures

import voiceveil
from benchmarks.material.corpus import RATE_HZ
from benchmarks.material.readers import VOICE, load_reader, read_aloud
from voiceveil.dsp import frames

_PHRASES = {Model.ALEXA: "Alexa.", Model.HEY_JARVIS: "Hey Jarvis.", Model.OKAY_NABU: "Okay nah boo."}
_READERS = (VOICE, "en/en_US/john/medium/en_US-john-medium.onnx", "en/en_GB/cori/high/en_GB-cori-high.onnx")


def _fires(model: Model, audio: np.ndarray) -> bool:
    detector, features = OpenWakeWord.from_builtin(model), OpenWakeWordFeatures.from_builtin()
    pcm = (np.pad(audio, 2 * RATE_HZ) * 32_767).clip(-32_767, 32_767).astype("<i2")
    chunks = (pcm[at : at + 160].tobytes() for at in range(0, len(pcm) - 160, 160))
    embeddings = (embedding for chunk in chunks for embedding in features.process_streaming(chunk))
    return any(score > 0.5 for embedding in embeddings for score in detector.process_streaming(embedding))


def main() -> None:
    readers = [load_reader(name) for name in _READERS]
    for model, text in _PHRASES.items():
        spoken = (read_aloud(reader, text, pace) for reader in readers for pace in np.linspace(0.9, 1.3, 6))
        before = [soxr.resample(audio, frames.RATE_HZ, RATE_HZ) for audio in spoken]
        after = [voiceveil.anonymize(audio, RATE_HZ) for audio in before]
        hits = [sum(_fires(model, audio) for audio in takes) for takes in (before, after)]
        print(f"{model.value}: fires on {hits[0]} of {len(before)} untouched, and on {hits[1]} at veil")


if __name__ == "__main__":
    main()
