"""Models that are too large to ship. Only `download` and `published_onnx` open a connection."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from voiceveil.errors import UserError

HOST = "huggingface.co"
EXTRA_ADVICE = 'This needs the extra `words`. Run `pip install ".[words]"` in the clone.'
# A later change to a repository must not change what users get.
REVISIONS = {
    "dslim/bert-base-NER": "d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc",
    "nvidia/parakeet-tdt-0.6b-v3": "541d1f99c6b0c3cd0b11a95167540bb8edefd82b",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "rhasspy/piper-voices": "787e2bde51f316fdd6727dbe37b765f37c766413",
}


class NotDownloadedError(UserError):
    pass


def _hub() -> ModuleType:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    try:
        import huggingface_hub.constants
    except ImportError as error:
        raise UserError(EXTRA_ADVICE) from error
    return huggingface_hub


@dataclass(frozen=True)
class ModelFile:
    """`source` is a folder on this machine, or else a repository such as openai/whisper-base."""

    source: str
    name: str

    @property
    def revision(self) -> str:
        """A repository of the user's own choice is taken as it is at its first download."""
        return REVISIONS.get(self.source, "main")

    def find(self) -> Path | None:
        """None if it has to be downloaded."""
        folder = Path(self.source).expanduser()
        if folder.is_dir():
            if not (folder / self.name).is_file():
                raise UserError(f"The model folder {folder} has no {self.name}. Copy that file there too.")
            return folder / self.name
        if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", self.source):
            raise UserError(f"There is no model {self.source!r}. Give a path that exists, or a name like owner/model.")
        found = _hub().try_to_load_from_cache(self.source, self.name, revision=self.revision)
        return Path(found) if isinstance(found, str) else None

    def path(self) -> Path:
        if found := self.find():
            return found
        raise NotDownloadedError(f"The model {self.source} is not on this machine. Run `voiceveil download`.")


def missing(files: Iterable[ModelFile]) -> list[ModelFile]:
    return [each for each in files if not each.find()]


def download(file: ModelFile, progress_bar: Any = None) -> None:
    """`progress_bar` is a class like tqdm's."""
    try:
        _hub().hf_hub_download(file.source, file.name, revision=file.revision, token=False, tqdm_class=progress_bar)
    except Exception as error:  # the hub's and its HTTP client's errors share no narrower class
        raise OSError(
            f"Could not download {file.name} of {file.source} ({type(error).__name__}). Check the name, the network "
            "and the free space, or name a folder that holds the model."
        ) from error


def downloaded_onnx(repository: str) -> ModelFile | None:
    folder = Path(_hub().constants.HF_HUB_CACHE, f"models--{repository.replace('/', '--')}", "snapshots")
    names = sorted("/".join(path.relative_to(folder).parts[1:]) for path in folder.rglob("*.onnx"))
    return ModelFile(repository, min(names, key=len)) if names else None


def published_onnx(repository: str) -> ModelFile:
    """Asks the hub. Of several, the one with the shortest name: the others are usually quantized copies."""
    try:
        names = sorted(name for name in _hub().list_repo_files(repository, token=False) if name.endswith(".onnx"))
        return ModelFile(repository, min(names, key=len))
    except Exception as error:
        raise OSError(
            f"Found no ONNX file in {repository} ({type(error).__name__}). Check the name and the network, or give "
            "owner/model/file.onnx."
        ) from error
