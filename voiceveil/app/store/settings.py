"""The settings file, which users may edit."""

import contextlib
import dataclasses
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import filelock
import platformdirs
import tomlkit
from tomlkit.exceptions import TOMLKitError

from voiceveil.app.store.atomic import atomically
from voiceveil.errors import UserError
from voiceveil.keeps import check_keeps
from voiceveil.levels import DEFAULT_LEVEL, Level
from voiceveil.treatment import Treatment
from voiceveil.voices import DEFAULT_VOICE, check_voice
from voiceveil.words.choices import REPLACEMENTS, WordsChoices

VERSION = 1
RAISED_LEVELS = (Level.MUTE, Level.WORDS, Level.VEIL)
# How far each kind of microphone is from the mouth: at least, usually, and at most.
MICROPHONES_M = {"headset": (0.03, 0.05, 0.1), "laptop": (0.3, 0.5, 0.8), "room": (1.5, 2.5, 4.0)}
DEFAULT_MICROPHONE = "laptop"
_LARGEST_BYTES = 65_536
_LOCK_TIMEOUT_S = 3
# The settings whose default may protect less than the user's choice.
_PROTECTIVE = ("level", "muted", "redact", "terms", "only_my_voice", "when_others_heard")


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
        except UserError as error:
            return f"{key} is wrong. {str(error).rstrip('.')}"
    if key == "version" and value != VERSION:
        return f"the file has version {value}, and this voiceveil reads {VERSION}. Upgrade voiceveil"
    return None


def _copy_path() -> Path:
    """The file as it last was when whole, which tells a file that has lost lines from one that never had them."""
    return settings_path().with_suffix(".toml.last")


def _read(path: Path) -> tomlkit.TOMLDocument:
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


def _lost_settings(document: tomlkit.TOMLDocument) -> dict[str, object]:
    """The protection that is missing since the file was emptied, cut short or deleted."""
    is_empty = not document.keys() - {"version"}
    try:
        copy = _read(_copy_path())
        is_copy_lost = _copy_path().exists() and not copy.as_string()
    except UserError:
        copy, is_copy_lost = tomlkit.document(), True
    if is_empty and is_copy_lost:
        return {"muted": True}  # nothing tells what the user had chosen
    if not (is_empty or copy.as_string().startswith(document.as_string())):
        return {}
    lost = {key: value for key, value in copy.unwrap().items() if key in _PROTECTIVE and key not in document}
    if "level" in lost and Treatment(Level(lost["level"])).is_weaker_than(Treatment(DEFAULT_LEVEL)):
        del lost["level"]
    return {key: value for key, value in lost.items() if value != _DEFAULTS[key]}


def _read_whole() -> tuple[tomlkit.TOMLDocument, list[str]]:
    """The settings with what was lost put back, and the names of those."""
    document = _read(settings_path())
    lost = _lost_settings(document)
    document.update(lost)
    return document, list(lost)


def _as_settings(document: tomlkit.TOMLDocument) -> Settings:
    stored = document.unwrap()
    return Settings(level=Level(stored.pop("level", DEFAULT_LEVEL)), **stored)


def load_settings() -> Settings:
    """Raises UserError for a bad file. Falling back to the defaults could lower the protection."""
    return _as_settings(_read_whole()[0])


@contextlib.contextmanager
def _locked() -> Iterator[None]:
    try:
        lock = filelock.FileLock(settings_path().with_suffix(".lock"), mode=0o600).acquire(timeout=_LOCK_TIMEOUT_S)
    except filelock.Timeout as error:
        raise UserError(f"Another voiceveil is stuck while it writes {settings_path()}. End that one.") from error
    with lock:
        yield


def _write(path: Path, document: tomlkit.TOMLDocument) -> None:
    with atomically(path.resolve(), overwrite=True, mode=0o600) as partial:
        partial.write_text(document.as_string(), "utf-8")


def save_settings(**changes: str | bool) -> None:
    """Keeps the user's other settings and comments, and what another process saves at the same time."""
    with _locked():
        document = _read_whole()[0]
        document.update({"version": VERSION, **changes})
        _write(settings_path(), document)
        _write(_copy_path(), document)


def settle_settings() -> tuple[Settings, str | None]:
    """For a filter that takes the settings up: mends a file that has lost lines, and says so. Keeps a copy of it."""
    document, lost = _read_whole()
    # The folder may be read-only, and then what was lost is put back at each start.
    with contextlib.suppress(OSError, UserError):
        copied = _copy_path().read_text("utf-8", "replace") if _copy_path().exists() else ""
        if lost or document.as_string() not in ("", copied):
            with _locked():
                document, lost = _read_whole()
                if lost:
                    _write(settings_path(), document)
                _write(_copy_path(), document)
    restored = ", ".join(f"{key} = {tomlkit.item(document[key]).as_string()}" for key in lost)
    notice = f"{settings_path()} was emptied or cut short. These hold until you change them: {restored}."
    return _as_settings(document), notice if lost else None
