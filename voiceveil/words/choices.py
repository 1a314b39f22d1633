"""What the user can choose about recognition, redaction and reading aloud."""

from dataclasses import dataclass

REPLACEMENTS = ("tone", "stand-in")


@dataclass(frozen=True)
class WordsChoices:
    """Each model is a name on Hugging Face, or a path. An empty `reader` is the usual Piper voice of the language."""

    language: str = "en"
    recognizer: str = "openai/whisper-base"
    reader: str = ""
    redact: bool = False
    redact_with: str = "tone"
    terms: str = ""
    name_finder: str = "dslim/bert-base-NER"
