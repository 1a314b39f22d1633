"""The one owner of the user's choice of protection. It knows nothing of audio."""

import logging
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

from voiceveil.app.control import requests
from voiceveil.app.service.choice import Choice, Handover, read_handover, remove_handover, write_handover
from voiceveil.app.service.options import Microphone, Overrides, RunOptions
from voiceveil.app.store.settings import Settings, save_settings, settle_settings
from voiceveil.errors import UserError
from voiceveil.levels import Level
from voiceveil.treatment import Treatment
from voiceveil.voices import DEFAULT_VOICE
from voiceveil.words.choices import WordsChoices

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    """All that a graph is built from, and nothing else: a new graph is built exactly when the plan changes.

    `call` counts the changes of who listens. `speaker_model` is None unless "only my voice" is on, and then `reloads`
    counts the times that the user's stored voice may have changed.
    """

    treatment: Treatment
    words: WordsChoices | None = None
    call: int = 0
    speaker_model: str | None = None
    reloads: int = 0


class Controller:
    """Belongs to one thread. A change holds at once, and is stored afterwards, so that nothing can delay a mute.

    `check` raises if the destination may not get a treatment.
    """

    def __init__(self, options: RunOptions, check: Callable[[Treatment], None], notify: Callable[[str], None]) -> None:
        self._options, self._check, self._notify = options, check, notify
        self._writer = ThreadPoolExecutor(1)
        self._listeners: list[str] = []
        self._call = self._reloads = 0
        self.settings = self._read_settings()
        self.microphone = options.source.name if isinstance(options.source, Microphone) else None
        self.choice = asked = Choice.from_settings(self.settings, options.overrides)
        if handover := read_handover(asked):
            self.choice = handover.starting_choice(asked, options.overrides, options.resume)
            if options.resume and handover.microphone is not None:
                self.microphone = handover.microphone
            if self.choice != asked and not options.resume:
                notify("The last run was cut short, so this one keeps its stronger protection.")
        check(self.choice.unmuted)

    def start(self, apply: Callable[[Plan, bool], None]) -> None:
        """`apply` gets the plan and whether it is muted, now and at each change."""
        self._apply = apply
        nothing_given = self._options.overrides == Overrides() and self.microphone is None
        if nothing_given and self.choice == Choice.from_settings(self.settings, Overrides()):
            remove_handover()  # the settings say it all
        else:
            self._write_handover()
        self._apply(self.plan, self.choice.muted)

    def close(self, hand_over: bool) -> None:
        """Returns once all is stored. With `hand_over`, the next run starts no weaker than this one ends."""
        self._writer.shutdown()
        if not hand_over:
            remove_handover()

    @property
    def plan(self) -> Plan:
        chosen = self.choice.unmuted
        match chosen.level:
            case Level.VEIL:
                plan = Plan(replace(chosen, redact=False), call=self._call)
            case Level.WORDS:
                plan = Plan(replace(chosen, keeps=()), replace(self.settings.words, redact=chosen.redact))
            case _:
                plan = Plan(Treatment(chosen.level, DEFAULT_VOICE))
        if self.settings.only_my_voice:
            return replace(plan, speaker_model=self.settings.speaker_model, reloads=self._reloads)
        return plan

    def change(self, request: requests.Request) -> Future[None]:
        """Carries out the user's request. The result says when it has been stored too."""
        _log.info("Request: %s", type(request))
        match request:
            case requests.Toggle():
                return self._mute(not self.choice.muted)
            case requests.Mute() | requests.SetLevel(Level.MUTE):
                return self._mute(True)
            case requests.Unmute():
                return self._mute(False)
            case requests.SetLevel(level):
                return self._choose(self.choice.at_level(level), muted=False, level=level)
            case requests.SetVoice(voice):
                return self._treat(replace(self.choice.unmuted, voice=voice), voice=voice)
            case requests.SetKeeps(keeps):
                return self._treat(replace(self.choice.unmuted, keeps=keeps), keep=", ".join(keeps))
            case requests.SetRedaction(redact):
                self.settings = replace(self.settings, redact=redact)
                return self._treat(replace(self.choice.unmuted, redact=redact), redact=redact)
            case requests.SetMicrophone(name):
                if self._options.piped_input:
                    raise UserError("The input is stdin, so it can't change. Run the filter without --input -.")
                self.microphone = name
                return self._choose(self.choice, input=name)
            case requests.Reload():
                return self._reload()
        raise TypeError(f"{request.command} is not a change")

    def others_heard(self) -> Future[None]:
        """Applies the rule `when_others_heard`. While muted, it raises what unmuting returns to."""
        rule, before = self.settings.when_others_heard, self.choice
        if rule == Level.MUTE and not before.muted:
            self._notify("Others are heard, so your rule mutes the filter.")
            return self._mute(True)
        if rule in (Level.WORDS, Level.VEIL) and before.unmuted.is_weaker_than(floor := Treatment(Level(rule))):
            raised = before.unmuted.raised_to(floor)
            dropped = "" if raised.keeps == before.unmuted.keeps else ", keeping nothing of your own voice"
            self._notify(f"Others are heard, so your rule raises the level to {rule}{dropped}.")
            changes = {"keep": ""} if dropped else {}
            return self._treat(raised, level=raised.level, **changes)
        return self._store()

    def note_listeners(self, listeners: Iterable[str]) -> None:
        """Any change of the apps on the filter starts a new call, for which veil gets a fresh graph."""
        if (now := sorted(listeners)) != self._listeners:
            self._listeners, self._call = now, self._call + 1
            _log.info("The listeners changed, and are %d now", len(now))
            self._apply(self.plan, self.choice.muted)

    def note_default_microphone(self, name: str | None) -> None:
        if name and name != self.settings.last_input:
            self.settings = replace(self.settings, last_input=name)
            self._store(last_input=name)  # only a convenience, so a failure is not reported

    def _read_settings(self) -> Settings:
        settings, notice = settle_settings()
        if notice:
            self._notify(notice)
        return settings

    def _reload(self) -> Future[None]:
        before, self.settings = self.settings, self._read_settings()
        self._reloads += 1
        if before.only_my_voice and not self.settings.only_my_voice:
            self._notify('"Only my voice" is off, so the speech of others passes too.')
        # Redaction that was given for this run ends only if the setting itself was turned off just now.
        redact = self.choice.unmuted.redact if self.settings.redact == before.redact else self.settings.redact
        return self._treat(replace(self.choice.unmuted, redact=redact))

    def _mute(self, muted: bool) -> Future[None]:
        # The level is not stored, since it may have been given for this run alone.
        return self._choose(replace(self.choice, muted=muted), muted=muted)

    def _treat(self, unmuted: Treatment, **stored: str | bool) -> Future[None]:
        return self._choose(replace(self.choice, unmuted=unmuted), **stored)

    def _choose(self, choice: Choice, /, **stored: str | bool) -> Future[None]:
        self._check(choice.unmuted)
        self.choice = choice
        self._apply(self.plan, choice.muted)
        self._write_handover()
        _log.info("The level is %s, and the strength %s", choice.treatment.level, choice.treatment.strength)
        return self._store(**stored)

    def _write_handover(self) -> None:
        try:
            write_handover(Handover(self.choice, self.microphone, self._options.overrides))
        except OSError as error:
            # An older note would be taken for the user's last word.
            remove_handover()
            self._notify(f"If the filter is restarted, it may forget this level: {error}")

    def _store(self, **changes: str | bool) -> Future[None]:
        def save() -> None:
            try:
                if changes:
                    save_settings(**changes)
            except (OSError, UserError) as error:
                raise UserError(f"The change holds now, but a restart will forget it: {error}") from error

        return self._writer.submit(save)
