"""What several commands take alike."""

from pathlib import Path

import click

from voiceveil.levels import LEVELS
from voiceveil.voices import VOICES

LEVEL = click.Choice(list(LEVELS), case_sensitive=False)
LEVEL_HELP = "What others hear. " + " ".join(f"{name}: {level.heard}." for name, level in LEVELS.items())
VOICE = click.Choice(list(VOICES), case_sensitive=False)
VOICE_HELP = "The voice that others hear. The default, neutral, is the largest crowd to hide in."
PATH = click.Path(path_type=Path)
EXISTING = click.Path(exists=True, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one line of JSON.")
