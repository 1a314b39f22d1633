"""Copies a video's picture into a result as it is coded, without its tags."""

import contextlib
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path

import av
from av.bitstream import BitStreamFilterContext

from voiceveil.app.audio.reader import open_container, pictures_of
from voiceveil.errors import UserError

# Cameras hide dates, places and captions in the picture's own "supplemental information" units.
_CLEANERS = {"h264": "filter_units=remove_types=6", "hevc": "filter_units=remove_types=39|40"}
_CLEANERS["mpeg2video"] = "filter_units=remove_types=178"


@contextlib.contextmanager
def carried_picture(video: Path, result: av.container.OutputContainer) -> Iterator[Callable[[float], None]]:
    """Gives a function that copies the picture up to a time in seconds, so that it lies beside its sound."""
    with open_container(video)[0] as container:
        picture = pictures_of(container)[0]
        coding = picture.codec_context.codec.canonical_name if picture.codec_context else "unknown"
        try:
            copy = result.add_stream_from_template(picture, opaque=True)
        except ValueError as error:
            raise UserError(f"its picture is coded as {coding}, which that format can't hold. Ask for .mkv") from error
        cleaner = BitStreamFilterContext(_CLEANERS.get(coding, "null"), picture)
        packets = (packet for packet in container.demux(picture) if packet.size)
        tick = picture.time_base or Fraction(1)
        origin = round((container.start_time or 0) / av.time_base / tick)

        def carry_until(time_s: float) -> None:
            for packet in packets:
                packet.pts, packet.dts = (None if at is None else at - origin for at in (packet.pts, packet.dts))
                packet.pts = packet.dts if packet.pts is None else packet.pts
                reached_s = (packet.pts or 0) * tick
                for cleaned in cleaner.filter(packet):
                    cleaned.stream, cleaned.time_base = copy, tick
                    result.mux(cleaned)
                if reached_s >= time_s:
                    return

        yield carry_until
