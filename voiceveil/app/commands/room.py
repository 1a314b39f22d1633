"""How private this place is, and masking sound for it."""

import dataclasses
import json
import re
import signal
import threading
from pathlib import Path

import click

from voiceveil.app.commands.options import FILE, as_json
from voiceveil.app.control import client
from voiceveil.app.room.estimate import SILENT_LISTENERS, Estimate
from voiceveil.app.room.masking_caveat import MASKING_CAVEAT
from voiceveil.app.room.report import live_report
from voiceveil.app.store.settings import MICROPHONES_M
from voiceveil.errors import UserError

_NARROWEST_HZ, _HIGHEST_HZ = 500, 8_000


@click.command()
@click.argument("recording", metavar="[FILE]", type=FILE, required=False)
@as_json
@click.option(
    "--microphone",
    type=click.Choice(list(MICROPHONES_M)),
    help="How far it is from the mouth: a headset, a laptop, or across the room.  [default: the stored one]",
)
@click.option("--secret", type=click.Choice(["yes", "no"]), help="Your answer: could you tell a secret here?")
@click.option("--loudness", type=click.IntRange(1, 5), help="Your answer: how loudly, from 1 (whisper) to 5 (shout)?")
def room(
    recording: Path | None, as_json: bool, microphone: str | None, secret: str | None, loudness: int | None
) -> None:
    """Say how private this place is, from the microphone or from a recording."""
    from voiceveil.app.room.advice import remember_answer

    if (secret is None) != (loudness is None):
        raise UserError("Answer both questions, as in: --secret no --loudness 2")
    estimate = (None if recording or microphone else _from_service()) or _survey(recording, microphone)
    if secret and loudness:
        remember_answer(estimate, secret == "yes", loudness)
        client.reload_if_running()
        click.echo("Your answers are stored with this place's acoustics, and count from the next estimate.", err=True)
    values = dataclasses.asdict(estimate)
    del values["features"]
    if as_json:
        click.echo(json.dumps(values | {"advice": f"{estimate.sentence()} {SILENT_LISTENERS}"}))
    else:
        click.echo(f"{estimate.sentence()}\n{SILENT_LISTENERS}\n")
        for name, value in values.items():
            click.echo(f"{name:<18} {'not known' if value is None else json.dumps(value)}")


def _from_service() -> Estimate | None:
    """None unless the filter runs and has heard the user lately."""
    report = live_report()
    return report.now if report and report.now.features else None


def _survey(recording: Path | None, microphone: str | None) -> Estimate:
    from voiceveil.app.audio.listening import read_blocks, record
    from voiceveil.app.room.advice import AdviceModel
    from voiceveil.app.room.survey import WINDOW_S, survey_recording
    from voiceveil.app.store.settings import load_settings

    microphone, advice_model = microphone or load_settings().microphone_distance, AdviceModel.from_answers()
    if not recording:
        click.echo(f"Speak as you usually do, for {WINDOW_S} seconds. No sound is stored.", err=True)
    return survey_recording(read_blocks(recording) if recording else [record(WINDOW_S)], microphone, advice_model)


def _band_hz(text: str) -> tuple[float, float]:
    found = re.fullmatch(r"(\d{1,5})\s*[-:]\s*(\d{1,5})", text.strip())
    low_hz, high_hz = map(float, found.groups()) if found else (0, 0)
    if not low_hz + _NARROWEST_HZ <= high_hz <= _HIGHEST_HZ:
        raise UserError(
            f"The band is {text!r}. Give it in Hz, as in 1000-6000: at least {_NARROWEST_HZ} wide, "
            f"and up to {_HIGHEST_HZ}."
        )
    return low_hz, high_hz


@click.command(epilog=MASKING_CAVEAT)
@click.option("--plain", is_flag=True, help="Play even noise from 1 to 6 kHz, not the shaped sound.")
@click.option("--band", metavar="LOW-HIGH", help="Play even noise in this band, in Hz, as in 1000-6000.")
@click.option("--snr", type=click.IntRange(0, 30), help="dB under your speech.  [default: 6, or 10 for even noise]")
@click.option("--input", "microphone", metavar="NAME", help="A microphone.  [default: the stored one]")
@click.option("--output", metavar="NAME", help="A loudspeaker.  [default: the system's]")
def masker(plain: bool, band: str | None, snr: int | None, microphone: str | None, output: str | None) -> None:
    """Play noise through a loudspeaker while you speak, to spoil other people's recordings."""
    from voiceveil.app.room.masking import play_masking
    from voiceveil.dsp.masking_sound import SHAPED, MaskingSound, Recipe

    recipe = Recipe(_band_hz(band)) if band is not None else Recipe() if plain else SHAPED
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())

    def started(loudspeaker: str) -> None:
        click.echo(f"Masking through {loudspeaker} while you speak. Ctrl+C stops it.\n{MASKING_CAVEAT}", err=True)

    play_masking(MaskingSound(recipe, snr), stop, microphone, output, started)
