"""Recognizers whose inner layers say whether made speech sounds like the real words."""

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, gelu
from transformers import Wav2Vec2Model, WhisperFeatureExtractor, WhisperModel


class Listener:
    def __init__(self, bfloat16: bool) -> None:
        self._bfloat16 = bfloat16

    def hear(self, audio: Tensor) -> Tensor:
        """(batch, samples) at 16 kHz and unit power, to (layers, batch, time, channels)."""
        raise NotImplementedError

    def unlikeness(self, made: Tensor, real: Tensor) -> Tensor:
        """Each layer's mean over time is left out, since it holds more of the speaker than of the words."""
        floor = 0.004 * torch.randn_like(real)
        with torch.autocast("cpu", torch.bfloat16, self._bfloat16):
            heard = [
                self.hear(each / (each.detach().std(1, keepdim=True) + 1e-6) + floor).float() for each in (made, real)
            ]
        return 1 - cosine_similarity(*(layers - layers.mean(2, keepdim=True) for layers in heard), -1).mean()


class Whisper(Listener):
    """Knows many languages, and is cheap."""

    def __init__(self, bfloat16: bool, name: str = "openai/whisper-tiny") -> None:
        super().__init__(bfloat16)
        self._network = WhisperModel.from_pretrained(name).encoder.eval().requires_grad_(False)
        self._bands = torch.from_numpy(WhisperFeatureExtractor.from_pretrained(name).mel_filters).float().T

    def hear(self, audio: Tensor) -> Tensor:
        spectra = torch.stft(0.06 * audio, 400, 160, window=torch.hann_window(400), return_complex=True)[..., :-1]
        bands = (self._bands @ torch.view_as_real(spectra).square().sum(-1) + 1e-8).log10()
        network = self._network
        signal = gelu(network.conv2(gelu(network.conv1(bands / 4 + 1)))).transpose(1, 2)
        signal, outputs = signal + network.embed_positions.weight[: signal.shape[1]], []
        for layer in network.layers:
            outputs.append(signal := layer(signal, None))
        return torch.stack([network.layer_norm(each) for each in outputs[-1:]])


class Wav2Vec2(Listener):
    """Knows English alone, and takes eight times as long."""

    def __init__(self, bfloat16: bool) -> None:
        super().__init__(bfloat16)
        self._network = Wav2Vec2Model.from_pretrained("facebook/wav2vec2-base-960h").eval().requires_grad_(False)
        del self._network.encoder.layers[9:]

    def hear(self, audio: Tensor) -> Tensor:
        return torch.stack(self._network(audio, output_hidden_states=True).hidden_states[5:])
