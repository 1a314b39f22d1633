"""The owner of the user's choice, with no audio."""

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from voiceveil.app.control.requests import (
    Mute,
    Reload,
    Request,
    SetKeeps,
    SetLevel,
    SetMicrophone,
    SetRedaction,
    SetVoice,
    Toggle,
    Unmute,
)
from voiceveil.app.service.controller import Controller
from voiceveil.app.service.options import Microphone, Overrides, RunOptions, VirtualMicrophone
from voiceveil.app.store.folders import runtime_folder
from voiceveil.app.store.settings import load_settings, save_settings, settings_path
from voiceveil.errors import UserError
from voiceveil.levels import Level
from voiceveil.treatment import Strength, Treatment

pytestmark = pytest.mark.usefixtures("as_user")
REQUESTS = st.sampled_from(
    [
        *(Toggle(), Mute(), Unmute(), Reload(), SetVoice("male"), SetMicrophone("Røde")),
        *map(SetLevel, Level),
        *map(SetKeeps, [(), ("intonation", "sex")]),
        *map(SetRedaction, [False, True]),
    ]
)
OVERRIDES = st.builds(
    Overrides,
    st.none() | st.sampled_from(Level),
    st.sampled_from([None, "female"]),
    st.sampled_from([None, (), ("timbre",)]),
    st.booleans(),
)


def start(overrides=None, resume=False, check=lambda _: None, **given):
    """One that is never closed counts as killed."""
    options = RunOptions(Microphone(), VirtualMicrophone(), overrides or Overrides(**given), resume=resume)
    notices, applied = [], []
    controller = Controller(options, check, notices.append)
    controller.start(lambda plan, muted: applied.append((plan, muted)))
    controller.notices, controller.applied = notices, applied
    return controller


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@example(Overrides(Level.MASK), [SetLevel(Level.WORDS)])
@given(OVERRIDES, st.lists(REQUESTS, max_size=4))
def test_no_restart_after_a_kill_is_weaker_and_a_resumed_one_is_the_same(overrides, changes):
    for path in (*settings_path().parent.glob("*"), *runtime_folder().glob("*")):
        path.unlink()
    killed = start(overrides)
    for request in changes:
        killed.change(request).result()
    for _ in range(2):
        resumed = start(overrides, resume=True)
        assert (resumed.choice, resumed.microphone) == (killed.choice, killed.microphone)
    for again in (overrides, Overrides()):
        choice = start(again).choice
        assert choice.muted >= killed.choice.muted and not choice.unmuted.is_weaker_than(killed.choice.unmuted)


def test_what_was_given_for_one_run_ends_with_stop_or_with_another_level():
    start(level=Level.MUTE)
    again = start()
    assert again.choice.muted and "cut short" in again.notices[0]
    assert start(level=Level.MASK).choice.treatment == Treatment(Level.MASK)
    start(level=Level.WORDS, redact=True).close(hand_over=False)
    assert start().choice.treatment == Treatment(Level.VEIL)


@pytest.mark.parametrize("damage", [b"", b"{}", b"\0" * 80, b"[1]"])
def test_a_damaged_note_of_the_last_run_mutes(damage):
    (runtime_folder() / "treatment.json").write_bytes(damage)
    assert start().choice.muted and start(level=Level.MASK, resume=True).choice.muted


def test_unmuting_does_not_store_a_level_that_was_given_for_one_run():
    save_settings(level=Level.WORDS)
    controller = start(level=Level.MASK)
    for request in (Mute(), Unmute(), Toggle(), Toggle()):
        controller.change(request).result()
    assert controller.choice.treatment.level is Level.MASK and load_settings().level is Level.WORDS


def test_redaction_for_one_run_outlasts_a_reload_and_another_level():
    controller = start(level=Level.WORDS, redact=True)
    for request in (Reload(), SetLevel(Level.VEIL), SetLevel(Level.WORDS), Reload()):
        controller.change(request).result()
    assert controller.choice.treatment.strength is Strength.REDACTED and controller.plan.words.redact
    controller.change(SetRedaction(False)).result()
    assert not controller.plan.words.redact


def test_a_reload_of_an_emptied_file_drops_no_protection():
    save_settings(level=Level.WORDS, redact=True, only_my_voice=True, when_others_heard="mute")
    controller = start()
    settings_path().write_text("")
    controller.change(Reload()).result()
    assert controller.plan.words.redact and controller.plan.speaker_model == ""
    assert controller.settings.when_others_heard == "mute" and "emptied" in controller.notices[0]


@pytest.mark.parametrize("muted", [False, True])
@pytest.mark.parametrize(
    ("rule", "before", "after"),
    [
        ("veil", Treatment(Level.VEIL, keeps=("timbre",)), Treatment(Level.VEIL)),
        ("veil", Treatment(Level.MASK, keeps=("sex",)), Treatment(Level.VEIL)),
        ("veil", Treatment(Level.WORDS, redact=True), Treatment(Level.WORDS, redact=True)),
        ("words", Treatment(Level.VEIL, redact=True), Treatment(Level.WORDS, redact=True)),
        ("notify", Treatment(Level.MASK), Treatment(Level.MASK)),
    ],
)
def test_the_rule_for_others_counts_what_is_kept_and_never_lowers_or_unmutes(rule, before, after, muted):
    save_settings(when_others_heard=rule, muted=muted)
    controller = start(level=before.level, keeps=before.keeps, redact=before.redact)
    controller.others_heard().result()
    assert (controller.choice.unmuted, controller.choice.muted) == (after, muted)
    assert len(controller.notices) == (before != after)


def test_a_change_that_the_destination_refuses_changes_nothing():
    def check(treatment):
        if treatment.is_weaker_than(Treatment(Level.VEIL)):
            raise UserError("refused")

    controller = start(check=check)
    for request in (SetLevel(Level.MASK), SetKeeps(("sex",))):
        with pytest.raises(UserError):
            controller.change(request)
    assert len(controller.applied) == 1 and not settings_path().exists()


def test_a_change_of_listeners_renews_veil_and_a_mute_does_not():
    controller = start()
    plans = []
    for listeners in (["Call"], ["Call"], ["Call", "Recorder"], ["Recorder", "Call"], []):
        controller.note_listeners(listeners)
        controller.change(Toggle()).result()
        plans.append(controller.applied[-1][0])
    assert plans[0] == plans[1] and plans[2] == plans[3] and len(set(plans)) == 3


@given(REQUESTS)
def test_a_request_arrives_as_it_was_sent(sent):
    assert Request.from_line(sent.to_line()) == sent
