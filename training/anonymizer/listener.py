"""A recognizer whose inner layers say whether made speech sounds like the real words."""

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, gelu, pad
from transformers import WhisperModel
from transformers.audio_utils import mel_filter_bank

from training.material.augment import RATE_HZ
from voiceveil.dsp.filterbank import HOP_SAMPLES, WINDOW_SAMPLES
from voiceveil.models.hub import REVISIONS


class Listener:
    """Whisper's encoder, which knows many languages. Its last layers hold the most of the words."""

    def __init__(self, name: str) -> None:
        whisper = WhisperModel.from_pretrained(name, revision=REVISIONS.get(name))
        self._network = whisper.encoder.eval().requires_grad_(False).bfloat16()
        triangles = mel_filter_bank(201, whisper.config.num_mel_bins, 0, 8_000, RATE_HZ, "slaney", "slaney")
        self._triangles = torch.tensor(triangles, dtype=torch.float32)

    def hear(self, audio: Tensor, first_sample: int, frames: int) -> Tensor:
        """(batch, samples) to (layers, batch, frames / 2, width). The first frame's centre is `first_sample`."""
        # It has never heard exact silence.
        audio = audio / (audio.detach().std(1, keepdim=True) + 1e-4) + 0.004 * torch.randn_like(audio)
        audio = pad(audio, (WINDOW_SAMPLES // 2 - first_sample, WINDOW_SAMPLES))
        windows = audio.unfold(1, WINDOW_SAMPLES, HOP_SAMPLES)[:, :frames]
        spectra = torch.fft.rfft(windows * (0.06 * torch.hann_window(WINDOW_SAMPLES)))
        bands = (torch.view_as_real(spectra).square().sum(-1) @ self._triangles + 1e-8).log10() / 4 + 1
        network = self._network
        signal = gelu(network.conv2(gelu(network.conv1(bands.mT.bfloat16())))).mT.contiguous()
        outputs = [signal + network.embed_positions.weight[: signal.shape[1]]]
        for layer in network.layers:
            outputs.append(layer(outputs[-1], None))
        return network.layer_norm(torch.stack(outputs[-2:])).float()


def distance(made: Tensor, real: Tensor, weights: Tensor) -> Tensor:
    """Leaves out the mean over time, which holds the speaker and the room, and what the real batch has in common."""
    made, real = (each - each.mean(2, keepdim=True) for each in (made, real))
    common, spread = real.mean(1, keepdim=True), real.std((1, 2), keepdim=True) + 1e-3
    likeness = cosine_similarity((made - common) / spread, (real - common) / spread, -1).mean(0)
    return ((1 - likeness) * weights).sum() / weights.sum()
