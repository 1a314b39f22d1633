import dataclasses

import numpy as np
import pytest

from tests.speech import RATE, reading
from voiceveil.words.choices import WordsChoices
from voiceveil.words.phrases import phrases_of
from voiceveil.words.recognizer import Word
from voiceveil.words.redaction import Redactor
from voiceveil.words.scribe import Scribe, text_of
from voiceveil.words.skipped import skipped


@pytest.fixture(scope="module")
def english(models):
    return Redactor(dataclasses.replace(models, redact=True))


def redacted(redactor, text):
    return text_of(redactor.redact([Word(each, n, n + 1) for n, each in enumerate(text.split())], []))


@pytest.mark.parametrize(
    ("said", "rest"),
    [
        ("so i told sarah that john was in chicago", "so i told [name] that [name] was in [place]"),
        ("and then mark said that bill would pay", "and then [name] said that [name] would pay"),
        ("i may ask priya about it in june", "i may ask [name] about it in june"),
        ("Then I told sarah, my sister.", "Then I told [name], my sister."),
        ("it was unbelievably stressful you know", "it was unbelievably stressful you know"),
    ],
)
def test_names_go_in_lower_case_too(english, said, rest):
    assert redacted(english, said) == rest


@pytest.mark.parametrize(
    ("language", "said", "rest"),
    [
        ("de", "Die Ärztin sprach mit Frau Bäcker über Leipzig.", "Die Ärztin sprach mit Frau [name] über [name]."),
        ("es", "Lucía vive en Valladolid. Entonces llamé.", "[name] vive en [name]. Entonces llamé."),
        ("fr", "Alors Camille est partie d'Orléans hier.", "Alors [name] est partie [name] hier."),
    ],
)
def test_names_are_found_by_their_capitals_in_other_languages(language, said, rest):
    assert redacted(Redactor(WordsChoices(language=language, redact=True)), said) == rest


def test_speech_that_the_words_do_not_account_for_is_found(models):
    (phrase,) = phrases_of([np.pad(reading("0870"), (RATE, 0))])
    words = Scribe(models).recognizer.recognize(phrase)
    john = next(number for number, word in enumerate(words) if word.text == "John")
    had = next(number for number, word in enumerate(words) if word.text == "had")
    name_s = pytest.approx(words[john].start_s), pytest.approx(words[had].start_s)
    assert not skipped(phrase, words)
    # A transducer leaves a gap where it skips, and Whisper gives the time to the word before.
    assert skipped(phrase, words[:john] + words[had:]) == [name_s]
    stretched = dataclasses.replace(words[john - 1], end_s=words[had].start_s)
    assert skipped(phrase, [*words[: john - 1], stretched, *words[had:]]) == [(stretched.start_s, name_s[1])]


def test_a_phrase_for_which_the_recognizer_falls_silent_is_heard_in_pieces(models, monkeypatch):
    scribe, (phrase,) = Scribe(models), phrases_of([np.concatenate([reading("0880"), reading("0930")])])
    recognize = scribe.recognizer.recognize
    monkeypatch.setattr(scribe.recognizer, "recognize", lambda part: recognize(part) if part.duration_s < 5 else [])
    words = scribe.hear_closely(phrase)
    assert "young man" in text_of(words) and "might even have been" in text_of(words) and not skipped(phrase, words)
