"""What a service can learn from the encrypted match, and the renewal of what 0.2.0 enrolled."""

import json

import numpy as np
import pytest
import tenseal

from tests.speech import long_reading, other_reader, reading
from voiceveil.app.store import vault
from voiceveil.app.store.formats import Format
from voiceveil.app.store.records import ENROLLMENTS, HELD
from voiceveil.app.voiceprints import device, service
from voiceveil.errors import UserError
from voiceveil.link.wire import LinkError, Message, encoded
from voiceveil.models.speaker import SpeakerModel
from voiceveil.privacy import encrypted_match
from voiceveil.privacy.modular_hash import ModularHash, differing_share

HOLDER = "local trial"


@pytest.fixture(scope="module")
def model():
    return SpeakerModel()


@pytest.fixture(scope="module")
def points(model):
    voices = {"enrolled": long_reading()[:240_000], "owner": reading("0920"), "other": other_reader()}
    return {name: model.embed(audio) for name, audio in voices.items()}


def all_that_can_be_read():
    """The held voiceprint under the device's own key, which is the most that a dishonest service can work out."""
    context, held = tenseal.context_from(device.enrolled()["trial"].cipher_key), HELD.read().voiceprints[HOLDER]
    end = 4 + int.from_bytes(held.ciphertext[:4])
    halves = held.ciphertext[4:end], held.ciphertext[end:]
    signs = np.concatenate([tenseal.bfv_vector_from(context, half).decrypt() for half in halves])
    assert set(signs) == {-1, 1} and not held.legacy_ciphertext
    return np.packbits(signs > 0).tobytes()


def test_all_that_a_service_can_read_is_a_hash_that_links_to_no_other(as_user, model, points):
    read = []
    for _ in range(2):
        device.enroll("trial", model, lambda: points["enrolled"], encrypted=True)
        read.append(all_that_can_be_read())
        assert read[-1] == ModularHash(device.enrolled()["trial"].hash_key, model.dimensions)(points["enrolled"])
        device.revoke("trial")
    assert differing_share(*read) == pytest.approx(0.5, abs=0.025)


def enroll_as_version_1(model, point):
    """Stores what 0.2.0 stored: the point itself, times 32,768, under BFV."""
    key = encrypted_match.new_key()
    ciphertext = tenseal.bfv_vector(tenseal.context_from(key), np.rint(point * 2**15).astype(int).tolist()).serialize()
    entry = {"key": encoded(key), "encrypted": True, "model": model.digest, "peer": None, "since": 1}
    stored = {
        ENROLLMENTS: {"keys": {"trial": entry}},
        HELD: {"voiceprints": {HOLDER: {"ciphertext": encoded(ciphertext)}}},
    }
    for document, content in stored.items():
        with vault.Document(document.name, "", Format(dict)).editing() as fields:
            fields.update(content)
    return key


def check_renewed(model, points, old_key):
    assert device.verify("trial", model, lambda: points["owner"], must_be_encrypted=True)
    assert not device.verify("trial", model, lambda: points["other"])
    enrollment = device.enrolled()["trial"]
    assert enrollment.legacy_key is None and enrollment.cipher_key != old_key and enrollment.since == 1
    original = ModularHash(enrollment.hash_key, model.dimensions)(points["enrolled"])
    assert differing_share(all_that_can_be_read(), original) < 0.001


def test_a_voiceprint_of_version_1_is_renewed_at_its_next_use(as_user, model, points):
    check_renewed(model, points, enroll_as_version_1(model, points["enrolled"]))


@pytest.mark.parametrize("arrived", [False, True])
def test_an_interrupted_renewal_is_finished_later(as_user, model, points, monkeypatch, arrived):
    old_key, send = enroll_as_version_1(model, points["enrolled"]), device._send_template

    def interrupted(*arguments):
        if arrived:
            send(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(device, "_send_template", interrupted)
        device.verify("trial", model, lambda: points["owner"])
    check_renewed(model, points, old_key)


def test_a_service_that_returns_no_voice_gets_no_second_try(as_user, model, points):
    enroll_as_version_1(model, 3 * points["enrolled"])
    with pytest.raises(UserError, match="Enroll again"):
        device.verify("trial", model, lambda: points["owner"])
    assert device.enrolled() == {}


@pytest.mark.parametrize("request_name", ["enroll", "verify"])
def test_a_device_that_still_encrypts_its_point_is_told_to_upgrade(as_user, request_name):
    with pytest.raises(LinkError, match="Upgrade voiceveil"):
        service.REQUESTS[request_name](None, HOLDER, Message(json.dumps({"ciphertext": "AAAA"}).encode()))
