"""Downloading the models that are too large to ship, with the user's consent."""

import dataclasses
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from voiceveil.models import hub
from voiceveil.voices import VOICES
from voiceveil.words.catalog import for_recordings, needed_files
from voiceveil.words.choices import WordsChoices

if TYPE_CHECKING:
    from voiceveil.models.speaker import SpeakerModel

_Command = TypeVar("_Command", bound=Callable[..., Any])
agreed = click.option("--yes", is_flag=True, help=f"Agree to download what is missing from {hub.HOST}.")
verifier_option = click.option(
    "--verifier",
    metavar="FILE|NAME",
    help="An ONNX speaker model in the WeSpeaker convention.  [default: the stored one, or voiceveil's own]",
)


def model_options(command: _Command) -> _Command:
    for option in (
        click.option("--reader", metavar="VOICE|FILE", help="A Piper voice.  [default: the stored one]"),
        click.option("--recognizer", metavar="NAME|FOLDER", help="A Parakeet TDT or Whisper model."),
        click.option("--language", metavar="CODE", help="As in en or de.  [default: the stored one]"),
    ):
        command = option(command)
    return command


def chosen(**given: Any) -> WordsChoices:
    """The stored choices, under those of the command line that were given."""
    from voiceveil.app.store.settings import load_settings

    return dataclasses.replace(
        load_settings().words, **{name: each for name, each in given.items() if each is not None}
    )


def _ask_consent(names: str, yes: bool) -> None:
    if not yes and not sys.stdin.isatty():
        raise hub.NotDownloadedError(f"This needs {names} from {hub.HOST}. To agree to the download, add --yes.")
    if not yes:
        click.confirm(f"Download {names} from {hub.HOST}? No audio is sent, then or later.", abort=True, err=True)


def obtain(files: list[hub.ModelFile], yes: bool) -> None:
    if missing := hub.missing(files):
        _ask_consent(", ".join(dict.fromkeys(each.source for each in missing)), yes)
    for each in missing:
        hub.download(each)


def speaker_model(name: str | None, yes: bool) -> "SpeakerModel":
    from voiceveil.app.store.settings import load_settings
    from voiceveil.models.speaker import load_speaker_model, model_file

    name = load_settings().speaker_model if name is None else name
    if not (file := model_file(name)):
        _ask_consent(name, yes)
        file, yes = hub.published_onnx(name), True
    obtain([file], yes)
    return load_speaker_model(name)


@click.command()
@model_options
@click.option("--redact", is_flag=True, default=None, help="Also the model that finds names.")
@click.option("--live-only", is_flag=True, help="Not the larger recognizer that recordings use.")
@agreed
def download(live_only: bool, yes: bool, **given: Any) -> None:
    """Download the models of the level `words`."""
    choices = chosen(**given)
    obtain(needed_files(choices, *VOICES) + ([] if live_only else needed_files(for_recordings(choices))), yes)
    click.echo("The models are on this machine, and need no network from now on.")
