import contextlib
import json
import socket
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.speech import RATE, long_reading
from voiceveil import Filter
from voiceveil.app.peering.inbox import Inbox
from voiceveil.app.peering.outbox import Outbox, Outgoing
from voiceveil.app.service.packet_streams import CodesStream, OpusStream
from voiceveil.dsp.graph import Chain
from voiceveil.dsp.limiter import Limiter
from voiceveil.dsp.resample import Resampler
from voiceveil.link import packets, wire
from voiceveil.link.packets import Kind, Packet, pack, packet_bytes, unpack
from voiceveil.treatment import Strength

JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["a", "error"]), inner),
)


def carried(audio, level):
    """The packets' bytes, and the receiver's sound."""
    outbox, inbox, sent, heard = Outbox(RATE, lossless=False), Inbox(None), [], []
    stream = CodesStream(RATE, "male") if level == "veil" else OpusStream(Filter(RATE, "mask"), RATE)
    outbox.limit_to(Strength.VOICE_HIDDEN if level == "veil" else Strength.WEAK)
    inbox.pull(RATE)
    for step in outbox.portions(audio):
        outbox.put(stream.process(step))
        sent.append(pack(outbox.take(), packet_bytes(level)))
        inbox.accept(unpack(sent[-1]))
        heard.append(inbox.pull(960))
    return sent, Chain(Resampler(24_000, RATE), Limiter(RATE)).process(np.concatenate(heard))


def test_the_receiver_makes_the_very_sound_of_the_local_filter_from_under_4_kbit(speech):
    sent, heard = carried(speech, "veil")
    local = Filter(RATE, voice="male").process(speech)[640:]
    assert {len(each) for each in sent} == {19} and 19 * 8 / packets.PERIOD_S < 4_000
    assert np.abs(local).max() > 0.1 and np.allclose(heard[: len(local) - 640], local[:-640], atol=1e-5)


def test_opus_packets_have_one_size_through_speech_and_silence():
    audio = np.pad(long_reading()[: 4 * RATE], (0, 2 * RATE))
    sent, heard = carried(audio, "mask")
    assert {len(each) for each in sent} == {121}
    assert heard[: 4 * RATE].std() == pytest.approx(audio[: 4 * RATE].std(), rel=0.25) and heard[-RATE:].std() < 1e-3


def test_nothing_of_a_level_leaves_after_it_was_left():
    outbox = Outbox(RATE, lossless=False)
    outbox.limit_to(Strength.WEAK)
    outbox.put([Outgoing(Packet(Kind.OPUS, content=b"before"))])
    outbox.limit_to(Strength.VOICE_HIDDEN)
    outbox.put([Outgoing(Packet(Kind.OPUS, content=b"fading out"))])
    assert outbox.take().kind == Kind.NOTHING


@given(st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"]), min_size=1, max_size=200))
def test_any_text_comes_through(text):
    received = [unpack(pack(each, 19)) for each in packets.text_packets(text, "female")]
    assert b"".join(each.content for each in received).decode() == text
    assert [each.flags for each in received] == [0] * (len(received) - 1) + [packets.LAST]


@settings(max_examples=300)
@given(st.lists(st.binary(min_size=121, max_size=121), min_size=1, max_size=4), st.sampled_from([19, 121]))
def test_any_bytes_are_sound_or_are_refused(received, size):
    inbox = Inbox(None)
    with contextlib.suppress(wire.LinkError):
        for data in received:
            inbox.accept(unpack(data[:size]))
    assert np.abs(inbox.pull(4_000)).max() < 50


@settings(max_examples=300)
@given(
    st.binary(max_size=40) | JSON.map(lambda value: json.dumps(value).encode()) | st.just(b"[" * 4_000), st.booleans()
)
def test_any_message_is_read_or_is_refused(content, framed):
    near, far = socket.socketpair()
    with near, far, contextlib.suppress(wire.LinkError, ConnectionAbortedError):
        near.sendall(struct.pack(">I", len(content)) * framed + content)
        near.shutdown(socket.SHUT_WR)
        assert isinstance(wire.Channel(far).receive().data("a"), bytes)


@pytest.mark.parametrize(
    ("text", "parts"),
    [("pi", ("pi", 47_800)), (" pi:80 ", ("pi", 80)), ("[::1]:80", ("::1", 80)), ("::1", ("::1", 47_800))],
)
def test_addresses_are_read(text, parts):
    assert wire.split_address(text) == parts
