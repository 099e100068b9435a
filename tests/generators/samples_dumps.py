"""The `dumps` sample: weights, int8 weights and activations of a two-layer transformer with an outlier channel."""

from pathlib import Path

import torch
from run_support import sample
from torch import nn
from torch.nn import functional
from toy_data import WORDS, token_blocks

WIDTH, HEADS, LENGTH = 32, 4, 16
OUTLIER_LAYER, OUTLIER_CHANNEL = "layers.1.fc1", 13
MISNAMED = "layers.0.fc2"


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (nn.Linear(WIDTH, WIDTH) for _ in range(4))

    def forward(self, x):
        q, k, v = (p(x).unflatten(-1, (HEADS, -1)).transpose(1, 2) for p in (self.q_proj, self.k_proj, self.v_proj))
        return self.out_proj(
            functional.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2)
        )


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.self_attn_layer_norm, self.self_attn = nn.LayerNorm(WIDTH), Attention()
        self.final_layer_norm = nn.LayerNorm(WIDTH)
        self.fc1, self.fc2 = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(2 * WIDTH, WIDTH)

    def forward(self, x):
        x = x + self.self_attn(self.self_attn_layer_norm(x))
        return x + self.fc2(functional.relu(self.fc1(self.final_layer_norm(x))))


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed_tokens, self.embed_positions = nn.Embedding(len(WORDS), WIDTH), nn.Embedding(LENGTH, WIDTH)
        self.layers = nn.Sequential(Layer(), Layer())
        self.lm_head = nn.Linear(WIDTH, len(WORDS), bias=False)

    def forward(self, ids):
        return self.lm_head(self.layers(self.embed_tokens(ids) + self.embed_positions.weight[: ids.shape[1]]))


def trained_model():
    torch.manual_seed(13)
    model = Decoder()
    data = torch.from_numpy(token_blocks(512, LENGTH + 1, 1))
    optimizer = torch.optim.AdamW(model.parameters(), 0.005)
    for _ in range(300):
        batch = data[torch.randint(len(data), (16,))]
        optimizer.zero_grad()
        functional.cross_entropy(model(batch[:, :-1]).transpose(1, 2), batch[:, 1:]).backward()
        optimizer.step()
    model.requires_grad_(False)
    # Large models grow outlier channels by themselves. This rescaling makes one and leaves the outputs unchanged.
    layer = model.layers[1]
    layer.final_layer_norm.weight[OUTLIER_CHANNEL] *= 60
    layer.final_layer_norm.bias[OUTLIER_CHANNEL] *= 60
    layer.fc1.weight[:, OUTLIER_CHANNEL] /= 60
    return model


def dump(truth, folder, name, tensor, suffix=None):
    path = Path(folder) / f"{name}_{suffix or 'x'.join(map(str, tensor.shape))}.pt"
    path.parent.mkdir(exist_ok=True)
    torch.save(tensor.clone(), path)
    truth.weights(path, {path.stem: tensor})
    return str(path)


def dump_layer(truth, name, linear, calls):
    """Attention projections get one scale per tensor, and the others one per output channel."""
    weight = linear.weight
    scale = (weight.abs().max() if "self_attn" in name else weight.abs().amax(1, keepdim=True)) / 127
    quantized = (weight / scale).round().to(torch.int8)
    dump(truth, "generate_weights", f"{name}.weight", quantized)
    dump(truth, "generate_weights", f"{name}.weight_scale", scale)
    for index, (x, y) in enumerate(calls):
        dump(truth, "x_tensor", name, x, f"x_{index}")
        dump(truth, "y_tensor", name, y, f"y_{index}")
    inputs = torch.cat([x.flatten(0, 1) for x, _ in calls])
    path = dump(truth, "act_range", name, inputs.abs().amax(0), str(WIDTH) if name == MISNAMED else None)
    if name == MISNAMED:
        truth.extra["misnamed"] = path
    error = quantized * scale - weight
    outputs = functional.linear(inputs, weight, linear.bias)
    return {
        "weight_rel_l2": (error.norm() / weight.norm()).item(),
        "output_rel_l2": ((inputs @ error.T).norm() / outputs.norm()).item(),
    }


def main():
    with sample("dumps") as truth:
        model = trained_model()
        linears = {name: m for name, m in model.layers.named_modules(prefix="layers") if isinstance(m, nn.Linear)}
        calls = {linear: [] for linear in linears.values()}
        for linear in calls:
            linear.register_forward_hook(lambda module, x, y: calls[module].append((x[0], y)))
        ids = torch.from_numpy(token_blocks(1, LENGTH, 2))
        for name, tensor in (("input_ids", ids), ("prompt_input_ids", ids[:, :6])):
            dump(truth, name, name, tensor)
            model(tensor)
        for name, tensor in model.state_dict().items():
            dump(truth, "weights", name, tensor)
        truth.extra["layers"] = {name: dump_layer(truth, name, m, calls[m]) for name, m in linears.items()}
        truth.extra["outlier"] = {"layer": OUTLIER_LAYER, "channel": OUTLIER_CHANNEL}


if __name__ == "__main__":
    main()
