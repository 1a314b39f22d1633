"""Places a voice as a point, with any ONNX speaker model in the WeSpeaker convention."""

import functools
import hashlib
import re
from pathlib import Path

import numpy as np

from voiceveil.dsp.filterbank import BANDS, FRAMES_PER_S, log_mel
from voiceveil.dsp.graph import Samples
from voiceveil.errors import UserError
from voiceveil.models import hub
from voiceveil.models.runtime import ASSETS, new_session

SHIPPED = ASSETS / "speaker.onnx"
# The likeness over which two recordings count as one voice. docs/voiceprints.md has the errors at it.
SAME_VOICE = 0.35
_PIECE_FRAMES, _FEWEST_FRAMES = 20 * FRAMES_PER_S, FRAMES_PER_S // 2


def model_file(name: str) -> hub.ModelFile | None:
    """`name` is an ONNX file, owner/model/file.onnx on the hub, or empty for the shipped model.

    For a bare owner/model whose file is not known yet, None.
    """
    path, parts = Path(name).expanduser() if name else SHIPPED, name.split("/")
    if path.is_file():
        return hub.ModelFile(str(path.absolute().parent), path.name)
    if len(parts) == 2 and not name.endswith(".onnx") and not path.exists():
        return hub.downloaded_onnx(name)
    if len(parts) > 2 and re.fullmatch(r"\w[\w./-]*\.onnx", name) and not Path(parts[0]).exists():
        return hub.ModelFile("/".join(parts[:2]), "/".join(parts[2:]))
    raise UserError(f"There is no speaker model {name!r}. Give an ONNX file, or a name like owner/model.")


def load_speaker_model(name: str) -> "SpeakerModel":
    return SpeakerModel((model_file(name) or hub.ModelFile(name, "model.onnx")).path())


def unit(points: Samples) -> Samples:
    return np.asarray(points / (np.linalg.norm(points, axis=-1, keepdims=True) + 1e-12), np.float32)


class SpeakerModel:
    """The model takes (batch, frames, 80) of Kaldi's filter bank, less its mean, and gives (batch, dimensions)."""

    def __init__(self, path: Path = SHIPPED) -> None:
        self.path, self.is_shipped = path, path == SHIPPED.absolute()
        try:
            self._session = new_session(path)
            self._input = self._session.get_inputs()[0].name
            _, self.dimensions = self._run(np.eye(2 * FRAMES_PER_S, BANDS, dtype=np.float32)).shape
        except Exception as error:  # onnxruntime's errors share no narrower class
            raise UserError(
                f"{path} is no speaker model in the WeSpeaker convention. Give an ONNX file that takes "
                f"(batch, frames, {BANDS}) and gives (batch, dimensions)."
            ) from error

    @functools.cached_property
    def digest(self) -> str:
        """Points of two models can't be compared, so whatever stores points also stores this."""
        return hashlib.sha256(self.path.read_bytes()).hexdigest()[:16]

    def _run(self, bands: Samples) -> Samples:
        return np.asarray(self._session.run(None, {self._input: (bands - bands.mean(0))[None]})[0], np.float32)

    def embed_bands(self, bands: Samples) -> Samples:
        if len(bands) < _FEWEST_FRAMES:
            bands = np.resize(bands, (_FEWEST_FRAMES, BANDS))
        pieces = np.array_split(bands, -(-len(bands) // _PIECE_FRAMES))
        return unit(np.sum([unit(self._run(piece)[0]) for piece in pieces], 0))

    def embed(self, audio: Samples) -> Samples:
        """A point of unit length for 16 kHz audio."""
        return self.embed_bands(log_mel(audio))
