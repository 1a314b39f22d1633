"""Two users, each with folders of their own, on real sockets."""

import contextlib
import json
import os
import socket
import ssl
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import soundfile

from benchmarks.testbed.network import ADDRESSES, Network
from benchmarks.testbed.sound_server import Desktop, wait_until
from tests.speech import RATE, holds_raw_voice, is_veiled_speech, pitch_hz, words_found
from voiceveil.app.peering import code
from voiceveil.app.store.peers import find_peer
from voiceveil.link import packets, wire
from voiceveil.link.identity import Identity


def pair(user, home, *arguments, address=None, typed=None):
    typed = typed or home.pairing_code()
    return user.voiceveil("link", "pair", address or home.address, "--code", typed, "--name", "home", *arguments)


def peers(user):
    return json.loads(user.voiceveil("link", "list", "--json", check=True).stdout)


def start_home(home, *arguments, **options):
    home.address = home.start_receiver("--output", "-", *arguments, stdout=subprocess.PIPE, **options)
    home.heard = heard = bytearray()

    def collect(pipe=home.receiver.stdout):
        while chunk := pipe.read1():
            heard.extend(chunk)

    threading.Thread(target=collect, daemon=True).start()


def take_sound(home):
    data = bytes(home.heard[: len(home.heard) // 2 * 2])
    del home.heard[: len(data)]
    return np.frombuffer(data, "<i2") / 32_768


@pytest.fixture
def home():
    with Desktop(None) as started:
        start_home(started)
        yield started


def test_speech_arrives_veiled_and_consent_holds_in_the_middle_of_a_stream(pulse, home, speech):
    assert pair(pulse, home).returncode == 0 and peers(pulse)[0]["weakest"] == "veil"
    pulse.start_filter("--link", "home")
    assert "Sending to home" in pulse.voiceveil("status").stdout and pulse.pactl("get-default-source") == "mic"
    pulse.play(speech)
    assert is_veiled_speech(take_sound(home))
    refused = pulse.voiceveil("level", "mask")
    assert "nothing weaker than veil" in refused.stderr and pulse.status()["level"] == "veil"
    assert "confirms" in pulse.voiceveil("link", "revoke", "home").stdout
    status = pulse.wait_for("failed")
    take_sound(home)
    pulse.play(speech)
    assert not status["sending"] and not take_sound(home).any() and peers(home) == peers(pulse) == []


def test_a_drawn_voice_reaches_the_receiver_and_what_is_kept_needs_consent(pulse, home, speech):
    pair(pulse, home)
    pulse.start_filter("--link", "home", "--voice", "drawn:12")
    pulse.play(speech)
    assert pitch_hz(take_sound(home)) > 200
    assert "--allow mask" in pulse.voiceveil("keep", "intonation").stderr and pulse.status()["keep"] == []
    pulse.voiceveil("stop")
    pulse.voiceveil("link", "revoke", "home", check=True)
    pair(pulse, home, "--allow", "mask")
    pulse.start_filter("--link", "home", "--keep", "sex")
    take_sound(home)
    pulse.play(speech)
    assert is_veiled_speech(sound := take_sound(home)) and pitch_hz(sound) < 135


def test_it_reconnects_by_itself_and_the_receiver_can_revoke(pulse, home, speech):
    pair(pulse, home, "--allow", "mask")
    pulse.start_filter("--link", "home", "--level", "mask")
    with home.frozen(home.receiver):
        pulse.wait_for("failed")
    home.receiver.kill()
    home.receiver.wait()
    start_home(home, "--listen", home.address)
    pulse.wait_for("protecting")
    pulse.play(speech)
    assert holds_raw_voice(take_sound(home))
    home.voiceveil("link", "revoke", peers(home)[0]["name"], check=True)
    wait_until(lambda: "pair" in (pulse.ask("status")["problem"] or "").lower())
    assert not pulse.status()["sending"]


def test_an_expired_pairing_stops_the_stream(pulse, home):
    pair(pulse, home, "--days", 15 / 86_400)
    pulse.start_filter("--link", "home")
    wait_until(lambda: "expired" in (pulse.ask("status")["problem"] or ""), 30)
    assert not pulse.status()["sending"] and peers(home)[0]["name"]


def test_several_senders_are_mixed_into_a_file(speech):
    with Desktop(None) as home, Desktop(None) as first, Desktop(None) as second:
        home.address = home.start_receiver("--output", home.folder / "heard.wav")
        senders = []
        for user, voice, lead in ((first, "male", 0), (second, "female", 6)):
            wait_until(lambda: json.loads((home.folder / "voiceveil/pairing-code.json").read_text()))
            assert pair(user, home).returncode == 0
            (user.folder / "in.raw").write_bytes(
                (np.pad(speech, (lead * RATE, (6 - lead) * RATE)) * 32_767).astype("<i2")
            )
            senders.append((user, voice))
        command = ("-m", "voiceveil", "run", "--input", "-", "--link", "home", "--voice")
        running = [
            user.start(sys.executable, *command, voice, stdin=(user.folder / "in.raw").open())
            for user, voice in senders
        ]
        assert not any(each.wait(60) for each in running)
        home.receiver.terminate()
        assert home.receiver.wait(10) == 0
        heard = soundfile.read(home.folder / "heard.wav")[0]
    assert not holds_raw_voice(heard) and 4 < np.count_nonzero(heard) / RATE < 7.5


def test_at_words_only_text_is_sent_and_read_at_the_receiver(models, bare, home, speech):
    bare.configure(recognizer=models.recognizer)
    pair(bare, home, "--allow", "words")
    assert "nothing weaker than words" in bare.voiceveil("run", "--input", "-", "--link", "home").stderr
    arguments = ("run", "--input", "-", "--link", "home", "--level", "words")
    bare.voiceveil(*arguments, input=(speech * 32_767).astype("<i2").tobytes(), text=False, check=True)
    wait_until(lambda: any(home.heard) and not any(home.heard[-2 * RATE :]), 30)
    assert words_found(take_sound(home)) >= 0.6


def test_a_code_dies_after_three_tries(bare, home):
    right = home.pairing_code()
    for _ in range(3):
        assert "code is wrong" in pair(bare, home, typed=f"{(int(right) + 1) % 10**6:06}").stderr
    assert "code is dead" in pair(bare, home, typed=right).stderr and peers(home) == peers(bare) == []
    fresh = home.voiceveil("link", "code").stdout.split()[-1]
    assert pair(bare, home, typed=f"{fresh[:3]} {fresh[3:]}").returncode == 0
    assert pair(bare, home, "--name", "again", typed=fresh).returncode == 1


def test_a_code_dies_after_five_minutes(as_user, monkeypatch):
    made, now = code.new_code(), time.time()
    monkeypatch.setattr(time, "time", lambda: now + 290)
    assert code.current_code() == made
    monkeypatch.setattr(time, "time", lambda: now + 301)
    with pytest.raises(wire.LinkError, match="dead"):
        code.spend_try()


def test_a_relay_in_the_middle_fails_and_so_does_a_replay_of_what_it_saw(bare, home):
    relay, seen = Identity.new(), []

    def connect():
        return contextlib.closing(wire.dial(home.address, wire.PAIRING, relay.context(False, None))[0])

    def forward(listener):
        with contextlib.closing(wire.Channel(listener.accept()[0])) as near, connect() as far:
            near.await_greeting()
            near.secure(relay.context(True, None), as_server=True)
            for source, target in [(near, far), (far, near)] * 2:
                size = source.read(4)
                seen.append(size + source.read(int.from_bytes(size)))
                target.write(seen[-1])

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=forward, args=(listener,), daemon=True).start()
        assert "stands between" in pair(bare, home, address=f"127.0.0.1:{listener.getsockname()[1]}").stderr
    with connect() as again, pytest.raises(wire.RefusedError, match="code is wrong"):
        again.write(seen[0])
        again.receive()
        again.write(seen[2])
        again.receive()
    assert peers(home) == peers(bare) == []


def test_strangers_old_tls_and_other_versions_are_turned_away(as_user, home, monkeypatch):
    pair(as_user, home)
    peer, stranger = find_peer("home"), Identity.new()
    with (
        pytest.raises(OSError),
        contextlib.closing(wire.dial(home.address, wire.SESSION, stranger.context(False, None))[0]) as c,
    ):
        c.send(request="stream", models=packets.models_id(), language="en")
        c.receive()
    old = stranger.context(False, None)
    old.minimum_version = old.maximum_version = ssl.TLSVersion.TLSv1_2
    with pytest.raises(OSError):
        wire.dial(home.address, wire.PAIRING, old)
    with peer.session() as channel, pytest.raises(wire.RefusedError, match="different models"):
        assert channel.socket.version() == "TLSv1.3"
        channel.send(request="stream", models="other", language="en")
        channel.receive()
    with peer.session() as channel, pytest.raises(wire.RefusedError, match="is the limit"):
        channel.write(b"\xff" * 4)
        channel.receive()
    monkeypatch.setattr(wire, "VERSION", 2)
    with pytest.raises(wire.RefusedError, match="version 1 of the link, and this one 2"):
        peer.dial()
    assert "is sending" not in home.log.read_text()


def test_a_new_device_at_the_old_address_is_not_trusted(bare, home):
    pair(bare, home)
    home.receiver.kill()
    home.receiver.wait()
    with Desktop(None) as impostor:
        impostor.start_receiver("--output", "none", "--listen", home.address)
        assert "not the one that was paired" in bare.voiceveil("data", "adopt", "home").stderr


def test_a_flood_and_idle_connections_do_not_end_a_stream(pulse, home, speech):
    pair(pulse, home)
    pulse.start_filter("--link", "home")
    address, done, rng = wire.split_address(home.address), threading.Event(), np.random.default_rng(0)
    idle = socket.create_connection(address)

    def flood():
        while not done.is_set():
            with contextlib.suppress(OSError), socket.create_connection(address, 0.2) as connection:
                connection.sendall(b"VVLK\1"[: rng.integers(9)] + bytes([rng.integers(3)]) + rng.bytes(300))

    threading.Thread(target=flood, daemon=True).start()
    pulse.play(speech)
    done.set()
    with idle:
        idle.settimeout(10)
        assert idle.recv(1) == b""
    log = home.log.read_text()
    assert is_veiled_speech(take_sound(home)) and log.count("is sending") == 1 and "Traceback" not in log


@pytest.mark.parametrize("together", [True, False], ids=["one room", "two rooms"])
def test_the_same_room_check_on_real_sound_servers(pulse, together):
    pulse.pactl("set-default-sink", "room")
    with Desktop(None if together else "pulse") as home:
        home.env["PULSE_SERVER"] = pulse.env["PULSE_SERVER"] if together else home.env["PULSE_SERVER"]
        home.address = home.start_receiver("--output", "none", "--same-room")
        assert "Add --same-room" in pair(pulse, home).stderr
        result = pair(pulse, home, "--same-room")
        assert len(peers(home)) == len(peers(pulse)) == together, result.stderr
        assert together or "did not both hear" in result.stderr


def test_by_default_it_plays_into_a_virtual_microphone(bare, pulse, speech):
    pulse.address = pulse.start_receiver()
    pair(bare, pulse)
    app = pulse.record("voiceveil")
    bare.voiceveil("run", "--input", "-", "--link", "home", input=(speech * 32_767).astype("<i2").tobytes(), text=False)
    assert is_veiled_speech(app.samples())


@pytest.mark.skipif(os.geteuid() != 0 or not Path("/dev/net/tun").exists(), reason="network namespaces need root")
def test_loss_delay_and_a_partition_between_two_hosts_leave_no_backlog(pulse, speech):
    with Network() as network, Desktop(None) as home:
        start_home(home, "--listen", ADDRESSES[1], inside=network.inside[1])
        command = (*network.inside[0], sys.executable, "-m", "voiceveil")
        pulse.run(*command, "link", "pair", home.address, "--code", home.pairing_code(), "--name", "home", check=True)
        pulse.start(*command, "run", "--link", "home")
        pulse.wait_for("protecting")
        network.capture.clear()
        pulse.play(speech)
        sizes = Counter(size for _, size in network.capture if size > 64)  # the smaller ones only acknowledge
        assert len(sizes) == 1 and sizes.total() > 80 and is_veiled_speech(take_sound(home))
        network.delay_s, network.loss = 0.04, 0.05
        pulse.play(speech)
        assert is_veiled_speech(take_sound(home))
        network.loss = 1
        pulse.wait_for("failed")
        take_sound(home)
        pulse.play(speech)
        network.loss = 0
        pulse.wait_for("protecting")
        time.sleep(1)
        assert not take_sound(home).any()
        pulse.play(speech)
        assert is_veiled_speech(take_sound(home))


def test_only_a_linked_filter_starts_at_login_with_the_network(bare, home):
    pair(bare, home)
    for arguments in ((), ("--link", "home")):
        bare.voiceveil("autostart", "on", *arguments, check=True)
        unit = (bare.folder / "config/systemd/user/voiceveil.service").read_text()
        assert ("AF_INET" in unit) == ("--link=home" in unit) == bool(arguments)
