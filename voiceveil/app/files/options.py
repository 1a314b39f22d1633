"""What the user asks of a batch of recordings, and the models that this takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from voiceveil.errors import UserError
from voiceveil.levels import Level
from voiceveil.models.hub import EXTRA_ADVICE, ModelFile
from voiceveil.models.speaker import SpeakerModel
from voiceveil.treatment import Treatment
from voiceveil.words.catalog import needed_files, reader_files
from voiceveil.words.choices import WordsChoices

if TYPE_CHECKING:
    from voiceveil.app.files.reading import Readers
    from voiceveil.app.files.transcriber import Transcriber

AUTO = 0


@dataclass(frozen=True)
class Options:
    """`speakers` is their number, AUTO, or None if they are not told apart. Without `one_voice`, each gets a voice.

    `wishes` has the voices that were chosen, by `speaker_key`. With `reviews`, a sheet is written or read.
    """

    treatment: Treatment = field(default_factory=Treatment)
    words: WordsChoices = field(default_factory=WordsChoices)
    recognizes: bool = False
    reviews: bool = False
    speakers: int | None = None
    one_voice: bool = False
    wishes: Mapping[str, str] = field(default_factory=dict)
    track: int | None = None
    picture: bool = False
    seed: int | None = None

    @property
    def casts(self) -> bool:
        """Whether two speakers may get different voices."""
        return bool(self.wishes) or (not self.one_voice and (self.reviews or self.speakers is not None))

    def model_files(self) -> list[ModelFile]:
        voices = (self.treatment.voice, *(("male", "female") if self.casts else ()))
        readers = [file for voice in voices for file in reader_files(self.words, voice)] if self.reads else []
        return list(dict.fromkeys((needed_files(self.words) if self.recognizes else []) + readers))

    @property
    def reads(self) -> bool:
        return self.treatment.level is Level.WORDS


@dataclass(frozen=True)
class Models:
    """One copy serves all of a batch's threads."""

    speaker: SpeakerModel | None = None
    transcriber: "Transcriber | None" = None
    readers: "Readers | None" = None


def load_models(options: Options, speaker: SpeakerModel | None, threads: int = 1) -> Models:
    if not (options.recognizes or options.reads):
        return Models(speaker)
    try:
        from voiceveil.app.files.reading import Readers
        from voiceveil.app.files.transcriber import Transcriber

        return Models(
            speaker,
            Transcriber(options.words, threads) if options.recognizes else None,
            Readers(options.words, options.treatment.voice, options.casts) if options.reads else None,
        )
    except ImportError as error:
        raise UserError(EXTRA_ADVICE) from error
