"""The settings file, which users may edit."""

import dataclasses
import re
from dataclasses import dataclass
from pathlib import Path

import platformdirs
import tomlkit
from tomlkit.exceptions import TOMLKitError

from voiceveil.app.store.atomic import atomically
from voiceveil.errors import UserError
from voiceveil.keeps import check_keeps
from voiceveil.levels import DEFAULT_LEVEL, Level
from voiceveil.voices import DEFAULT_VOICE, check_voice
from voiceveil.words.choices import REPLACEMENTS, WordsChoices

VERSION = 1
RAISED_LEVELS = (Level.MUTE, Level.WORDS, Level.VEIL)
# How far each kind of microphone is from the mouth: at least, usually, and at most.
MICROPHONES_M = {"headset": (0.03, 0.05, 0.1), "laptop": (0.3, 0.5, 0.8), "room": (1.5, 2.5, 4.0)}
DEFAULT_MICROPHONE = "laptop"
_LARGEST_BYTES = 65_536


@dataclass(frozen=True)
class Settings:
    """`level` is what unmuting returns to. An empty `input` follows the system's choice, kept in `last_input`."""

    version: int = VERSION
    level: Level = DEFAULT_LEVEL
    voice: str = DEFAULT_VOICE
    keep: str = ""
    muted: bool = False
    input: str = ""
    last_input: str = ""
    echo_cancel: bool = True
    welcomed: bool = False
    room: bool = True
    microphone_distance: str = DEFAULT_MICROPHONE
    when_others_heard: str = "notify"
    language: str = WordsChoices.language
    recognizer: str = WordsChoices.recognizer
    reader: str = WordsChoices.reader
    redact: bool = WordsChoices.redact
    redact_with: str = WordsChoices.redact_with
    terms: str = WordsChoices.terms
    name_finder: str = WordsChoices.name_finder
    speaker_model: str = ""
    only_my_voice: bool = False

    @property
    def words(self) -> WordsChoices:
        return WordsChoices(**{field.name: getattr(self, field.name) for field in dataclasses.fields(WordsChoices)})


_DEFAULTS = dataclasses.asdict(Settings())
_CHOICES = {
    "level": tuple(Level),
    "microphone_distance": tuple(MICROPHONES_M),
    "redact_with": REPLACEMENTS,
    "when_others_heard": ("notify", *RAISED_LEVELS),
}
_CHECKS = {"voice": check_voice, "keep": check_keeps}
_EXPECTED = {bool: "true or false, without quotes", str: "a name in quotes", int: str(VERSION)}


def settings_path() -> Path:
    return platformdirs.user_config_path("voiceveil", appauthor=False) / "settings.toml"


def _problem(key: str, value: object) -> str | None:
    if key not in _DEFAULTS:
        return f"there is no setting {key!r}. Use one of {', '.join(_DEFAULTS)}"
    if key in _CHOICES and value not in _CHOICES[key]:
        return f"{key} is {value!r}. Choose one of {', '.join(_CHOICES[key])}"
    if key not in _CHOICES and type(value) is not type(_DEFAULTS[key]):
        return f"{key} is {value!r}. Write {_EXPECTED[type(_DEFAULTS[key])]}"
    if key in _CHECKS:
        try:
            _CHECKS[key](value)
        except ValueError as error:
            return f"{key} is wrong. {str(error).rstrip('.')}"
    if key == "version" and value != VERSION:
        return f"the file has version {value}, and this voiceveil reads {VERSION}. Upgrade voiceveil"
    return None


def _read() -> tomlkit.TOMLDocument:
    path = settings_path()
    if not path.exists():
        return tomlkit.document()
    if path.stat().st_size > _LARGEST_BYTES:
        raise UserError(f"{path} is larger than {_LARGEST_BYTES} bytes. Remove what is not a setting.")
    try:
        text = path.read_text("utf-8-sig")
        document = tomlkit.parse(text)
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except TOMLKitError as error:
        raise UserError(f'{path} is not valid TOML: {error}. Write each setting once, as in: level = "veil"') from error
    for key, value in document.unwrap().items():
        if problem := _problem(key, value):
            start = re.compile(rf"""[\s\["']*{re.escape(key)}[\s\]"']*(?:[=.#]|$)""")
            number = next((n for n, line in enumerate(text.split("\n"), 1) if start.match(line)), 1)
            raise UserError(f"{path}, line {number}: {problem}.")
    return document


def load_settings() -> Settings:
    """Raises ValueError for a bad file. Falling back to the defaults could lower the protection."""
    stored = _read().unwrap()
    return Settings(level=Level(stored.pop("level", DEFAULT_LEVEL)), **stored)


def save_settings(**changes: str | bool) -> None:
    """Keeps the user's other settings and comments."""
    document = _read()
    document.update({"version": VERSION, **changes})
    with atomically(settings_path().resolve(), overwrite=True, mode=0o600) as partial:
        partial.write_text(document.as_string(), "utf-8")
