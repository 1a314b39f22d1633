"""The template of "only my voice". It never leaves the vault."""

import time

import numpy as np

from voiceveil.app.store.records import OWN_VOICE
from voiceveil.dsp.graph import Samples
from voiceveil.errors import UserError
from voiceveil.models.speaker import SpeakerModel


def is_stored() -> bool:
    return bool(OWN_VOICE.read().point)


def store_template(point: Samples, model: SpeakerModel) -> None:
    with OWN_VOICE.editing() as template:
        template.point, template.model, template.since = point.round(5).tolist(), model.digest, round(time.time())


def load_template(model: SpeakerModel) -> Samples:
    template = OWN_VOICE.read()
    if template.model != model.digest:
        raise UserError(
            '"Only my voice" is on, but does not know your voice. Run `voiceveil only-me learn`, or `only-me off`.'
        )
    return np.array(template.point, np.float32)
