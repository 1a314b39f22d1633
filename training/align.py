"""Labels every 10 ms of speech with its phone state, by pocketsphinx's forced alignment."""

import argparse
import random
import re
from pathlib import Path

import numpy as np
import soundfile
import soxr
from piper.phonemize_espeak import EspeakPhonemizer
from pocketsphinx import Decoder

from training.corpus import Utterance, read_training_corpus
from training.phones import state_index

_IPA = (
    "aɪ:AY aʊ:AW ɔɪ:OY eɪ:EY oʊ:OW tʃ:CH dʒ:JH ɑ:AA æ:AE a:AE ʌ:AH ə:AH ɐ:AH ɔ:AO o:AO ɛ:EH e:EH ɜ:ER ɚ:ER "
    "ɪ:IH ᵻ:IH i:IY ʊ:UH u:UW b:B d:D ð:DH f:F ɡ:G h:HH k:K x:K l:L ɬ:L m:M n:N ŋ:NG p:P ɹ:R r:R s:S ʃ:SH "
    "t:T ɾ:T ʔ:T θ:TH v:V w:W j:Y z:Z ʒ:ZH"
)
ARPABET = dict(pair.split(":") for pair in _IPA.split())


class Aligner:
    def __init__(self) -> None:
        self._decoder = Decoder(lm=None, bestpath=False, loglevel="FATAL", beam=1e-70, wbeam=1e-50, pbeam=1e-70)
        self._espeak = EspeakPhonemizer()

    def __call__(self, utterance: Utterance) -> np.ndarray:
        pcm = soundfile.read(utterance.path, dtype="int16")[0]
        # The aligner knows adults, so it hears a child slowed down.
        slowing = 1.2 if utterance.age and utterance.age <= 12 else 1
        sources = (np.arange(len(pcm) // 160 - 1) * slowing).round().astype(int)
        pcm = soxr.resample(pcm, 16_000, 16_000 * slowing)
        for word in set(utterance.text.split()):
            if self._decoder.lookup_word(word) is None:
                self._decoder.add_word(word, self._pronounce(word), False)
        self._decoder.set_align_text(utterance.text)
        self._decode(pcm)
        self._decoder.set_alignment()
        self._decode(pcm)
        labels = np.zeros(len(pcm) // 160, np.uint8)
        for word in self._decoder.get_alignment():
            for phone in word:
                for position, state in enumerate(phone):
                    # A sphinx frame is 25.6 ms long, so its centre lies in the next 10 ms slot.
                    labels[state.start + 1 : state.start + 1 + state.duration] = state_index(phone.name, position)
        return labels.take(sources, mode="clip")

    def _pronounce(self, word: str) -> str:
        ipa = "".join(self._espeak.phonemize("en-us", word)[0])
        return " ".join(ARPABET[symbol] for symbol in re.findall("|".join(ARPABET), ipa))

    def _decode(self, pcm: np.ndarray) -> None:
        self._decoder.start_utt()
        self._decoder.process_raw(pcm.tobytes(), full_utt=True)
        self._decoder.end_utt()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("speech", type=Path, nargs="+")
    parser.add_argument("--count", type=int, help="label only so many utterances")
    args = parser.parse_args()
    folder = args.work / "labels"
    folder.mkdir(parents=True, exist_ok=True)
    utterances = read_training_corpus(args.speech)
    random.Random(0).shuffle(utterances)
    align = Aligner()
    for utterance in utterances[: args.count]:
        target = folder / f"{utterance.name}.npy"
        if not target.exists():
            try:
                np.save(target, align(utterance))
            except RuntimeError as error:
                print(f"skipped {utterance.name}: {error}", flush=True)
                align = Aligner()


if __name__ == "__main__":
    main()
