"""Packs speech and other sounds into Opus shards of about ten minutes, as a call would carry them."""

import argparse
import csv
import json
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

from training.material.audio import read_audio
from training.material.augment import RATE_HZ
from training.material.corpus import check_trainable, read_corpus, sexes_in_librispeech
from voiceveil.dsp.filterbank import HOP_SAMPLES as HOP

_SUFFIXES = (".wav", ".ogg", ".flac", ".mp3", ".g722")
_SHARD_FRAMES, _MOST_FRAMES, _MOST_SOUND_FRAMES, _MARGIN_FRAMES = 60_000, 240_000, 6_000, 25
_MEASURED_LANGUAGES = ("en", "de", "es", "fr")


@dataclass(frozen=True)
class Source:
    """Recordings that are joined end to end. `sex` is F, M or empty."""

    paths: list[Path]
    sex: str = ""
    is_one_person: bool = True


def _recordings(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("[!.]*") if path.suffix in _SUFFIXES)


def _by_speaker(rows: Iterable[tuple[str, str, Path]]) -> list[Source]:
    paths = defaultdict(list)
    for speaker, sex, path in rows:
        paths[speaker, sex].append(path)
    return [Source(each, sex) for (_, sex), each in paths.items()]


def speech_in(folder: Path) -> list[Source]:
    """By speaker for Common Voice, speechocean762 and LibriSpeech. Any other folder is one source."""
    if (folder / "validated.tsv").exists():
        if folder.name in _MEASURED_LANGUAGES:
            raise SystemExit(f"Common Voice's {folder.name} is held out from training. Leave it out.")
        with (folder / "validated.tsv").open(newline="") as table:
            rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
        sexes = {"male": "M", "female": "F"}
        return _by_speaker((r["client_id"], sexes.get(r["gender"], ""), folder / "clips" / r["path"]) for r in rows)
    if (folder / "wav.scp").exists():
        return _by_speaker((each.speaker, each.sex, each.path) for each in read_corpus([folder]))
    if sexes := sexes_in_librispeech(folder):
        speakers = {path: path.name.split("-")[0] for path in _recordings(folder)}
        return _by_speaker((speaker, sexes[speaker], path) for path, speaker in speakers.items())
    paths = _recordings(folder)
    random.Random(0).shuffle(paths)
    return [Source(paths, is_one_person=False)]


def _trimmed(audio: np.ndarray) -> np.ndarray:
    """As (frames, HOP) at one level, with a quarter of a second of the quiet at each end."""
    frames = audio[: len(audio) // HOP * HOP].reshape(-1, HOP)
    levels = frames.std(1)
    if len(frames) < _MARGIN_FRAMES or not (loud := np.quantile(levels, 0.95)):
        return frames[:0]
    first, last = np.flatnonzero(np.convolve(levels > 0.1 * loud, np.ones(5), "same") > 0)[[0, -1]]
    return frames[max(0, first - _MARGIN_FRAMES) : last + _MARGIN_FRAMES] * (0.1 / loud)


def _joined(source: Source, most_frames: int) -> np.ndarray:
    pieces = [np.zeros((0, HOP), np.float32)]
    for path in filter(Path.exists, source.paths):
        try:
            pieces.append(_trimmed(read_audio(check_trainable(path))))
        except av.FFmpegError as error:
            print(f"Left out {path}: {error}")
        if sum(map(len, pieces)) >= most_frames:
            break
    return np.concatenate(pieces)[:most_frames]


def _shards(sources: list[Source], most_frames: int) -> Iterator[list[tuple[Source, np.ndarray]]]:
    shard: list[tuple[Source, np.ndarray]] = []
    for source in sources:
        if len(frames := _joined(source, most_frames)):
            shard.append((source, frames))
        if sum(len(frames) for _, frames in shard) >= _SHARD_FRAMES:
            yield shard
            shard = []
    if shard:
        yield shard


def _write_opus(audio: np.ndarray, path: Path) -> None:
    with av.open(path, "w", "ogg") as file:
        stream = file.add_stream("libopus", RATE_HZ, {"compression_level": "2"}, layout="mono", bit_rate=21_000)
        frame = av.AudioFrame.from_ndarray(audio.clip(-1, 1).astype(np.float32).reshape(1, -1), "flt", "mono")
        frame.sample_rate = RATE_HZ
        file.mux([*stream.encode(frame), *stream.encode(None)])


def pack(folder: Path, is_speech: bool, corpus: Path) -> None:
    """Writes NAME-NUMBER.opus, and last NAME.json, which marks the folder as done."""
    name = "-".join(folder.resolve().parts[-2:])
    if (corpus / f"{name}.json").exists():
        return
    sources = speech_in(check_trainable(folder)) if is_speech else [Source([path]) for path in _recordings(folder)]
    shards = {}
    for number, shard in enumerate(_shards(sources, _MOST_FRAMES if is_speech else _MOST_SOUND_FRAMES)):
        _write_opus(np.concatenate([frames for _, frames in shard]), corpus / f"{name}-{number}.opus")
        shards[f"{name}-{number}.opus"] = [
            {"frames": len(frames), "sex": source.sex, "is_one_person": source.is_one_person}
            for source, frames in shard
        ]
    (corpus / f"{name}.json").write_text(json.dumps({"is_speech": is_speech, "shards": shards}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder to write")
    parser.add_argument("--speech", type=Path, nargs="*", default=[], help="folders, each of one language")
    parser.add_argument("--sounds", type=Path, nargs="*", default=[], help="folders of sounds without speech")
    args = parser.parse_args()
    args.corpus.mkdir(parents=True, exist_ok=True)
    for folder in (*args.sounds, *args.speech):
        pack(folder, folder in args.speech, args.corpus)


if __name__ == "__main__":
    main()
