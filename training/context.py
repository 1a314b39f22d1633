"""The first six layers of Mimi's transformer, rewritten to stream. The last two add little about the words."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, gelu, pad, scaled_dot_product_attention
from transformers import MimiModel

from training.four_bits import Product
from training.layers import Past

WIDTH, HEADS, HEAD_WIDTH = 512, 8, 64
TAPPED_LAYERS = (4, 6)
ATTENDED_STEPS = 40
_DROPOUT = 0.08


class Layer(nn.Module):
    """Attends to the last 1.6 s."""

    def __init__(self, source: nn.Module) -> None:
        super().__init__()
        attention = source.self_attn
        self.norms = nn.ModuleList([source.input_layernorm, source.post_attention_layernorm])
        projections = [attention.q_proj.weight / 8, attention.k_proj.weight, attention.v_proj.weight]
        self.project = Product(torch.cat(projections).T)
        self.merge = Product(attention.o_proj.weight.T * source.self_attn_layer_scale.scale)
        self.widen = Product(source.mlp.fc1.weight.T)
        self.narrow = Product(source.mlp.fc2.weight.T * source.mlp_layer_scale.scale)

    def forward(self, signal: Tensor, past: Past, rotations: Tensor, slot: Tensor) -> Tensor:
        steps = int(signal.shape[0])
        turned, value = self.project(self.norms[0](signal)).reshape(steps, 3 * HEADS, -1).split([2 * HEADS, HEADS], 1)
        query, key = (turned @ rotations).split(HEADS, 1)
        if steps == 1:
            # Keys carry their positions, so their order is free, and a ring saves moving them all at each step.
            keys, values = (past.overwrite(rows, ATTENDED_STEPS, slot) for rows in (key, value))
            scores = query.reshape(HEADS, 1, -1) @ keys.transpose(1, 2)
        else:
            keys, values = (past.extend(rows.transpose(0, 1), ATTENDED_STEPS - 1) for rows in (key, value))
            ahead = torch.arange(steps + ATTENDED_STEPS - 1) - torch.arange(steps)[:, None]
            unheard = torch.where((ahead >= 0) & (ahead < ATTENDED_STEPS), 0.0, -1e9)
            scores = query.transpose(0, 1) @ keys.transpose(1, 2) + unheard
        heard = scores.softmax(-1) @ values
        signal = signal + self.merge((heard if steps == 1 else heard.transpose(0, 1)).reshape(steps, WIDTH))
        return signal + self.narrow(gelu(self.widen(self.norms[1](signal))))

    def whole(self, signal: Tensor, turn: Callable[[Tensor], Tensor], heard: Tensor) -> Tensor:
        query, key, value = self.project(self.norms[0](signal)).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        keys, values = (pad(rows, (0, 0, ATTENDED_STEPS, 0)) for rows in (turn(key), value))
        mixed = scaled_dot_product_attention(turn(query), keys, values, heard, scale=1).transpose(1, 2).flatten(2)
        signal = signal + dropout(self.merge(mixed), _DROPOUT, self.training)
        return signal + self.narrow(dropout(gelu(self.widen(self.norms[1](signal))), _DROPOUT, self.training))


class Context(nn.Module):
    """Gives the outputs of the tapped layers, the last first, and then the ear's mel bands."""

    def __init__(self, mimi: MimiModel) -> None:
        super().__init__()
        sources = mimi.encoder.encoder_transformer.layers[: max(TAPPED_LAYERS)]
        self.layers = nn.ModuleList(Layer(source) for source in sources)
        half = HEAD_WIDTH // 2
        self.speeds = nn.Buffer((10_000 ** -(torch.arange(half) / half)).repeat(2), persistent=False)
        self.same, signs = torch.eye(HEAD_WIDTH), torch.tensor([-1.0, 1.0]).repeat_interleave(half)
        self.crossed = nn.Buffer(self.same.roll(half, -1) * signs, persistent=False)

    def forward(self, features: Tensor, past: Past) -> Tensor:
        angles = past.take(1, HEAD_WIDTH) + torch.arange(1, int(features.shape[0]) + 1)[:, None] * self.speeds
        # Wrapped, so that the rotary positions keep their precision in a stream that lasts for weeks.
        past.following.append(torch.fmod(angles[-1:], 2 * math.pi))
        past.following.append(slot := torch.fmod(past.take(1) + 1, ATTENDED_STEPS))
        rotations = self.same * angles.cos()[:, None] + self.crossed * angles.sin()[:, None]
        signal, outputs = features[:, :WIDTH], [features[:, WIDTH:]]
        for number, layer in enumerate(self.layers, 1):
            signal = layer(signal, past, rotations, slot)
            if number in TAPPED_LAYERS:
                outputs.insert(0, signal)
        return torch.cat(outputs, -1)

    def whole(self, features: Tensor) -> Tensor:
        """The same for (batch, steps, features), each row a new stream."""
        places = torch.arange(-ATTENDED_STEPS, features.shape[1], device=features.device)
        angles, ago = places[ATTENDED_STEPS:, None] * self.speeds, places[ATTENDED_STEPS:, None] - places
        cosine, sine, heard = angles.cos(), angles.sin(), (ago >= 0) & (ago < ATTENDED_STEPS)
        signal, outputs = features[..., :WIDTH], [features[..., WIDTH:]]
        for number, layer in enumerate(self.layers, 1):
            signal = layer.whole(signal, lambda rows: rows * cosine + rows @ self.crossed * sine, heard)
            if number in TAPPED_LAYERS:
                outputs.insert(0, signal)
        return torch.cat(outputs, -1)
