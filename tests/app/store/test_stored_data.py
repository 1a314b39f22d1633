"""What a release stored must open in every later one. `stored_1` is such a data folder, with a throwaway key."""

import json
import shutil
from pathlib import Path

from tests.speech import other_reader, reading, saved
from voiceveil.app.room.advice import stored_answers
from voiceveil.app.store import vault
from voiceveil.app.store.aliases import resolve_voice
from voiceveil.app.store.peers import load_peers
from voiceveil.app.voiceprints.own_voice import load_template
from voiceveil.models.speaker import SpeakerModel


def test_a_data_folder_of_version_1_opens_whole(as_user):
    shutil.copytree(Path(__file__).with_name("stored_1"), vault.data_folder())
    found, model = json.loads(as_user.voiceveil("data", "export", check=True).stdout), SpeakerModel()
    assert found["privacy_spent"] == {"home": 2} and len(found["sent"]) == 2 and found["pooled_room_model"]
    assert load_peers()["home"].statistics and stored_answers()[2].tolist() == [1, 1, 1]
    assert resolve_voice("alias:owl") == "drawn:386029555"
    owner, other = (load_template(model) @ model.embed(audio) for audio in (reading("0920"), other_reader()))
    assert owner > other + 0.2
    as_user.voiceveil("voiceprint", "verify", "trial", saved(as_user.folder / "me.wav", reading("0920")), check=True)
