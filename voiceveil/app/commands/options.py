"""What several commands take alike."""

import sys
from pathlib import Path

import click

from voiceveil.errors import UserError
from voiceveil.keeps import KEEPS, NOTHING
from voiceveil.levels import Level
from voiceveil.voices import ALIAS, RANDOM, VOICES, check_voice

LEVEL = click.Choice(Level, case_sensitive=False)
LEVEL_HELP = "What others hear. " + " ".join(f"{level}: {level.heard}." for level in Level)
VOICE, VOICE_FORMS = check_voice, "|".join([*VOICES, RANDOM, f"{ALIAS}NAME"])
VOICE_HELP = (
    "The voice that others hear. The default, neutral, is the largest crowd to hide in. random is drawn for each run, "
    "and an alias is the same each day."
)
KEEP_FORMS = "|".join([*KEEPS, NOTHING])
KEEP_HELP = "At veil, give back some of your own voice. " + " ".join(f"{n}: {keep.cost}" for n, keep in KEEPS.items())
PATH = click.Path(path_type=Path)
EXISTING = click.Path(exists=True, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one line of JSON.")


def refuse_pcm_on_terminal(output: str | None) -> None:
    if output == "-" and sys.stdout.isatty():
        raise UserError("--output - writes raw PCM, and stdout is a terminal. Pipe it into a program or a file.")
