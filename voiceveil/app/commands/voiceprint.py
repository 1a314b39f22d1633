"""Voiceprints, and "only my voice"."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from voiceveil.app.commands.models import agreed, speaker_model
from voiceveil.app.commands.options import FILE
from voiceveil.app.control import client
from voiceveil.errors import explain

if TYPE_CHECKING:
    from voiceveil.dsp.graph import Samples
    from voiceveil.models.speaker import SpeakerModel

_encrypted = click.option("--encrypted", is_flag=True, help="Encrypt the hash, and match it while encrypted.")
_files = click.argument("files", metavar="[FILE]...", type=FILE, nargs=-1)


def _hear(files: Sequence[Path], model: "SpeakerModel", enrolling: bool) -> "Samples":
    from voiceveil.app.voiceprints.sample import ENROLMENT_S, PROOF_S, recordings_of, voice_point

    seconds, least_s = ENROLMENT_S if enrolling else PROOF_S
    if not files:
        click.echo(f"Speak for {seconds} seconds. No sound is stored.", err=True)
    return voice_point(recordings_of(files, seconds), model, least_s)


@click.group()
def voiceprint() -> None:
    """Be verified by a service without handing over your voice.

    SERVICE is a paired device, or any other name to try it out on this one. A recording of you also passes, so let no
    voiceprint alone guard anything of value.
    """


@voiceprint.command()
@click.argument("service")
@_files
@_encrypted
@agreed
def enroll(service: str, files: tuple[Path, ...], encrypted: bool, yes: bool) -> None:
    """Give a service a voiceprint, from recordings or the microphone."""
    from voiceveil.app.voiceprints import device

    model = speaker_model(None, yes)
    click.echo(device.enroll(service, model, lambda: _hear(files, model, True), encrypted))


@voiceprint.command()
@click.argument("service")
@click.argument("file", type=FILE, required=False)
@_encrypted
@agreed
def verify(service: str, file: Path | None, encrypted: bool, yes: bool) -> None:
    """Exit with 0 if the voice matches, 1 if it does not, and 2 if it could not be tried."""
    from voiceveil.app.voiceprints import device

    try:
        model = speaker_model(None, yes)
        matches = device.verify(service, model, lambda: _hear([file] if file else [], model, False), encrypted)
    except click.Abort:
        sys.exit(2)
    except Exception as error:  # not even a bug may look like another person's voice
        click.echo(f"voiceveil: {explain(error)}", err=True)
        sys.exit(2)
    click.echo("The voice matches." if matches else "The voice does not match.")
    sys.exit(0 if matches else 1)


@voiceprint.command()
@click.argument("service")
def revoke(service: str) -> None:
    """Destroy a voiceprint's key, and ask the service to erase it."""
    from voiceveil.app.voiceprints import device

    click.echo(device.revoke(service))


@click.command("only-me")
@click.argument("choice", type=click.Choice(["on", "off", "learn"]))
@_files
@agreed
def only_me(choice: str, files: tuple[Path, ...], yes: bool) -> None:
    """Silence other talkers in the live filter.

    The first `on` learns your voice, from recordings or the microphone. `learn` does that anew.
    """
    from voiceveil.app.store.settings import save_settings
    from voiceveil.app.voiceprints import own_voice

    if choice == "learn" or (choice == "on" and (files or not own_voice.is_stored())):
        model = speaker_model(None, yes)
        own_voice.store_template(_hear(files, model, True), model)
    save_settings(only_my_voice=choice != "off")
    client.reload_if_running()
    click.echo(
        "Anyone's words pass." if choice == "off" else "Other talkers are silenced, mostly. This adds some delay."
    )
