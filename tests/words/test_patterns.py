import pytest
from hypothesis import given
from hypothesis import strategies as st

from voiceveil.words import patterns
from voiceveil.words.terms import Terms


def left(text, *finders):
    words = text.split()
    gone = {
        n for find in finders or (patterns.numbers, patterns.addresses) for span in find(words) for n in range(*span)
    }
    return " ".join(word for number, word in enumerate(words) if number not in gone)


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("Call five five five, oh one two three today.", "Call today."),
        ("Call 555-0123 today.", "Call today."),
        ("It is 5 5 5 0 1 for you.", "It is for you."),
        ("Dial double five nine.", "Dial"),
        ("Dial five to nine for one now", "Dial now"),
        ("Born in nineteen eighty-four, I left.", "Born in I left."),
        ("So write to jo dot smith at example dot com today.", "So write today."),
        ("So write to jo.smith@example.com, please.", "So write to please."),
        ("So write to jo at example.co.uk please.", "So write please."),
        ("See example dot org slash help now.", "See now."),
        ("I live at 42 Old Mill Road, flat 3, in town.", "I live at in town."),
        ("I live at 42-willow road now.", "I live at now."),
        ("See example.con/help now.", "See now."),
        ("I live at twelve Baker Street now.", "I live at now."),
        ("The postcode is SW1A 2AA, thanks.", "The postcode is thanks."),
        ("That is S-M-I-T-H, yes.", "That is yes."),
    ],
)
def test_numbers_and_addresses_go_as_written_and_as_spoken(text, rest):
    assert left(text) == rest


@pytest.mark.parametrize(
    "text", ["One of the two came at ten.", "I have 12 apples for two.", "We met at home. It was late.", "Am I a cat?"]
)
def test_everyday_speech_stays(text):
    assert left(text) == text


@pytest.mark.parametrize(
    ("language", "text", "rest"),
    [
        (
            "de",
            "Ich bin neunzehnhundertvierundachtzig geboren, als eines von zwei.",
            "Ich bin geboren, als eines von zwei.",
        ),
        ("de", "Ruf null drei null, zwölf an. Ich bin elf.", "Ruf an. Ich bin elf."),
        ("es", "Llama al seis cero dos y dile que son once.", "Llama al y dile que son once."),
        ("fr", "Appelle le zéro six quarante-deux dans un an.", "Appelle le dans un an."),
    ],
)
def test_spoken_numbers_go_in_other_languages(language, text, rest):
    assert left(text, lambda words: patterns.numbers(words, language)) == rest


@given(st.lists(st.sampled_from(["5", "five", "and", "oh", "to", "dot", "at", "com", "a", "Road", "@", "é", "-"])))
def test_spans_lie_within_the_words(words):
    for find in (patterns.numbers, patterns.addresses, Terms(["a road"]).find):
        assert all(0 <= start < end <= len(words) for start, end in find(words))
