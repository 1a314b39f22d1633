"""How well speakers can be told apart from the content codes themselves, as a receiver gets them."""

import argparse
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.material.corpus import RATE_HZ, load_clips
from benchmarks.measures import attacks
from voiceveil.dsp.frames import STEP_SAMPLES
from voiceveil.dsp.leveller import conditioner
from voiceveil.models.codes import SILENCE, STATE_COUNT
from voiceveil.models.encoder import Encoder
from voiceveil.models.runtime import ASSETS


def _shares(audio: np.ndarray, folder: Path) -> np.ndarray:
    audio, encoder = conditioner(RATE_HZ).process(audio), Encoder(folder)
    steps = np.pad(audio, (0, -len(audio) % STEP_SAMPLES)).reshape(-1, STEP_SAMPLES)
    return np.concatenate([encoder.step(step).shares() for step in steps])


def _timing(shares: np.ndarray) -> dict[str, np.ndarray]:
    """How long the phones and the pauses last, and nothing of which phones they are."""
    phones = (shares.argmax(1) + 2) // 3
    changes = np.flatnonzero(np.diff(phones)) + 1
    lengths, is_pause = np.log(np.diff(changes)), phones[changes[:-1]] == SILENCE
    sounds, pauses = lengths[~is_pause], np.append(lengths[is_pause], 0)
    pausing = [pauses.mean(), pauses.max(), len(pauses) / len(phones), np.mean(phones == SILENCE)]
    return {"embedding": np.array([sounds.mean(), sounds.std(), np.exp(sounds).mean(), *pausing])}


def _traits(shares: np.ndarray) -> dict[str, np.ndarray]:
    best = np.eye(STATE_COUNT)[shares.argmax(1)]
    frames, visits = best.sum(0), np.diff(best, axis=0, prepend=0).clip(0).sum(0)
    phones, best_phones = (each[:, 1:].reshape(len(each), -1, 3).sum(2) for each in (shares, best))
    return {
        "embedding": np.log((np.sqrt(shares).sum(0) + 2) / (frames + 2)),
        "rivals": (best_phones.T @ np.sqrt(phones) / (best_phones.sum(0)[:, None] + 10)).ravel(),
        "durations": np.log((frames + 3) / (visits + 1)),
        "pace": np.array([frames[1:].sum() / visits[1:].sum(), best[:, SILENCE].mean(), shares.max(1).mean()]),
    }


def _attack(rows: list[dict[str, np.ndarray]], speakers: np.ndarray, sexes: np.ndarray) -> str:
    traits = {key: np.array([row[key] for row in rows]) for key in rows[0]}
    model = make_pipeline(StandardScaler(), LogisticRegression(C=0.03, max_iter=1000))
    views = (*traits.values(), np.hstack(list(traits.values())))
    named = max(cross_val_score(model, values, speakers, cv=4).mean() for values in views)
    short, long = (attacks.adapted(traits, speakers, sexes, utterances) for utterances in (1, 4))
    sex = attacks.guessed(traits, speakers, sexes)
    return f"named {named:.1%} among {len(set(speakers))}, EER {short:.1f}, long {long:.1f}, sex {sex:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="a part of LibriSpeech")
    parser.add_argument("folders", type=Path, nargs="*", default=[ASSETS], help="each with a set of models")
    args = parser.parse_args()
    clips = load_clips(args.speech)
    speakers, sexes = np.array([clip.speaker for clip in clips]), np.array([clip.sex for clip in clips])
    for folder in args.folders:
        codes = [_shares(clip.audio, folder) for clip in clips]
        for name, summarize in (("all of the codes", _traits), ("their timing alone", _timing)):
            print(f"{folder}, {name}: {_attack(list(map(summarize, codes)), speakers, sexes)}", flush=True)


if __name__ == "__main__":
    main()
