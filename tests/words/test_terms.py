import pytest

from voiceveil.errors import UserError
from voiceveil.words.terms import Terms


def read(tmp_path, text):
    (tmp_path / "terms.txt").write_bytes(text.encode())
    return Terms.read(tmp_path / "terms.txt")


def left(terms, text):
    gone = {number for span in terms.find(text.split()) for number in range(*span)}
    return " ".join(word for number, word in enumerate(text.split()) if number not in gone)


def test_terms_match_whatever_the_case_spacing_or_small_misspelling(tmp_path):
    terms = read(tmp_path, "\ufeffProject Bluebird\r\n\r\nZoë, Okonkwo \r\n")
    said = "It is project blue bird, and Zoe's friend Okonkuo is in a zoo."
    assert left(terms, said) == "It is and friend is in a zoo."


@pytest.mark.parametrize(
    "line",
    [
        *("1. insulin", "12) insulin", "(a) insulin", "- insulin", "• insulin", "* [x] insulin", "3\tinsulin"),
        *("insulin (his drug)", "insulin - his drug", "insulin\N{EN DASH}his drug", "drugs: insulin", "drugs:insulin"),
        *('"insulin"', "**insulin**", "insulin # his drug", "insulin = medicine", "insulin/metformin", "insulin."),
    ],
)
def test_a_term_counts_however_the_list_is_laid_out(tmp_path, line):
    assert left(read(tmp_path, f"{line}\n"), "At 1 he took a little insulin, twice.") == "At 1 he took a little twice."


@pytest.mark.parametrize(
    ("term", "heard"),
    [
        ("Søren", "Soren"),
        ("Jon", "John"),
        ("Geoff", "Jeff's"),
        ("Sean", "Shawn,"),
        ("Łukasz", "Lukasz"),
        ("box", "boxes"),
    ],
)
def test_a_term_is_found_by_its_sound_and_in_plain_letters(term, heard):
    assert left(Terms([term]), f"I saw {heard} there.") == "I saw there."


def test_words_that_only_share_a_terms_consonants_stay():
    said = "Jane and June join an old book club."
    assert left(Terms(["Jon", "Anne", "box"]), said) == said


def test_each_term_is_counted_once_for_each_time_and_a_zero_is_kept():
    words = "Project blue bird is what Jon and John called the Bluebird project.".split()
    assert Terms(["project bluebird", "John", "insulin"]).count(words) == {
        "project bluebird": 1,
        "John": 2,
        "insulin": 0,
    }


@pytest.mark.parametrize(("content", "cause"), [("Zoë".encode("utf-16"), "UTF-8"), (b"1.\n- \n", "no terms")])
def test_a_list_that_gives_no_terms_is_refused(tmp_path, content, cause):
    (tmp_path / "terms.txt").write_bytes(content)
    with pytest.raises(UserError, match=cause):
        Terms.read(tmp_path / "terms.txt")
