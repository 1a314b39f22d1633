import re

import huggingface_hub.constants
import pytest

from voiceveil.models import hub
from voiceveil.voices import VOICES
from voiceveil.words.catalog import READERS, needed_files
from voiceveil.words.choices import WordsChoices


def test_every_usual_download_is_pinned_to_a_commit():
    choices = [WordsChoices(redact=True), *(WordsChoices(language=language) for language in READERS)]
    files = [file for each in choices for file in needed_files(each, *VOICES)]
    assert files and all(re.fullmatch("[0-9a-f]{40}", file.revision) for file in files)


def test_a_later_commit_in_the_cache_is_not_used_and_the_pinned_one_is_downloaded(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    file, repository, later = (
        hub.ModelFile("openai/whisper-tiny", "config.json"),
        "models--openai--whisper-tiny",
        "f" * 40,
    )
    for name, content in {"refs/main": later, f"snapshots/{later}/config.json": "{}"}.items():
        (path := tmp_path / repository / name).parent.mkdir(parents=True)
        path.write_text(content)
    with pytest.raises(hub.NotDownloadedError):
        file.path()
    hub.download(file)
    assert file.path() == tmp_path / repository / "snapshots" / file.revision / "config.json"
    assert "whisper" in file.path().read_text()


def test_a_speaker_model_named_by_its_repository_asks_before_a_download(bare):
    bare.configure(speaker_model="owner/model")
    refused = bare.voiceveil("voiceprint", "enroll", "trial")
    assert refused.returncode == 1 and "add --yes" in refused.stderr
