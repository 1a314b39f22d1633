import pytest

from voiceveil.platform.ports import Device, DeviceError, find_device

DEVICES = [Device("usb-1", "Røde NT Mini"), Device("usb-10", "Webcam")]


@pytest.mark.parametrize("typed", ["usb-1", "Røde NT Mini", "RØDE", "røde\N{NO-BREAK SPACE}nt"])
def test_a_device_is_found_by_its_name_or_a_part_of_its_description(typed):
    assert find_device(typed, DEVICES, "microphone") == "usb-1"


def test_a_name_that_fits_two_devices_is_refused():
    with pytest.raises(DeviceError, match=r"More than one .* usb-1, usb-10"):
        find_device("usb", DEVICES, "microphone")
