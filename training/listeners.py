"""Recognizers whose inner layers say whether made speech sounds like the real words."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, gelu
from transformers import Wav2Vec2Model, WhisperFeatureExtractor, WhisperModel


class Listener(nn.Module):
    def hear(self, audio: Tensor) -> Tensor:
        """(batch, samples) at 16 kHz and unit power, to (layers, batch, time, channels)."""
        raise NotImplementedError

    def forward(self, made: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        """How unlike the two sound, and the last layer for the real speech.

        Each layer's mean over time is left out, since it holds more of the speaker than of the words.
        """
        floor = 0.004 * torch.randn_like(real)
        with torch.autocast(real.device.type, torch.bfloat16):
            heard = [
                self.hear(each / (each.detach().std(1, keepdim=True) + 1e-6) + floor).float() for each in (made, real)
            ]
        made, real = (layers - layers.mean(2, keepdim=True) for layers in heard)
        return 1 - cosine_similarity(made, real, -1).mean(), real[-1]


class Whisper(Listener):
    """Knows many languages, and is cheap."""

    def __init__(self, name: str = "openai/whisper-tiny") -> None:
        super().__init__()
        self.network = WhisperModel.from_pretrained(name).encoder.eval().requires_grad_(False)
        self.bands = nn.Buffer(torch.from_numpy(WhisperFeatureExtractor.from_pretrained(name).mel_filters).float().T)
        self.window = nn.Buffer(torch.hann_window(400))

    def hear(self, audio: Tensor) -> Tensor:
        spectra = torch.stft(0.06 * audio, 400, 160, window=self.window, return_complex=True)[..., :-1]
        bands = (self.bands @ torch.view_as_real(spectra).square().sum(-1) + 1e-8).float().log10()
        network = self.network
        signal = gelu(network.conv2(gelu(network.conv1(bands / 4 + 1)))).transpose(1, 2)
        signal = signal + network.embed_positions.weight[: signal.shape[1]]
        for layer in network.layers:
            signal = layer(signal, None)
        return network.layer_norm(signal)[None]


class Wav2Vec2(Listener):
    """Knows English alone, and takes eight times as long."""

    WIDTH = 768

    def __init__(self) -> None:
        super().__init__()
        self.network = Wav2Vec2Model.from_pretrained("facebook/wav2vec2-base-960h").eval().requires_grad_(False)
        del self.network.encoder.layers[9:]

    def hear(self, audio: Tensor) -> Tensor:
        return torch.stack(self.network(audio, output_hidden_states=True).hidden_states[5:])
