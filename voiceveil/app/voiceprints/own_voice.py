"""The template of "only my voice". It never leaves the vault."""

import time

import numpy as np

from voiceveil.app.store import vault
from voiceveil.dsp.graph import Samples
from voiceveil.errors import UserError
from voiceveil.models.speaker import SpeakerModel


def is_stored() -> bool:
    return "point" in vault.read("own-voice")


def store_template(point: Samples, model: SpeakerModel) -> None:
    with vault.editing("own-voice") as template:
        template.update(point=point.round(5).tolist(), model=model.digest, since=round(time.time()))


def load_template(model: SpeakerModel) -> Samples:
    template = vault.read("own-voice")
    if template.get("model") != model.digest:
        raise UserError(
            '"Only my voice" is on, but does not know your voice. Run `voiceveil only-me learn`, or `only-me off`.'
        )
    return np.array(template["point"], np.float32)
