"""Writes OUT_DIR/old_torch with an old PyTorch: no byteorder record, and the earlier rebuild arguments."""

import expected
import numpy as np
import torch
from torch import nn


def main():
    torch.manual_seed(0)
    folder = expected.output_folder("old_torch")
    model = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4))
    model(torch.randn(5, 3))
    kinds = {
        "parameter": nn.Parameter(torch.randn(3)),
        "bfloat16": torch.randn(4).bfloat16(),
        "sparse": torch.sparse_coo_tensor([[0, 2, 0], [1, 0, 1]], [1.0, 2.0, 3.0], (3, 3)),
        "quantized": torch.quantize_per_tensor(torch.randn(2, 3), 0.05, 128, torch.quint8),
        "array": np.arange(4, dtype=np.float32),
        "score": np.float64(0.75),
    }
    verdicts = {}
    for stem, value, zipped in [
        ("module_zip", model, True),
        ("kinds_zip", kinds, True),
        ("kinds_legacy", kinds, False),
    ]:
        path = folder / f"{stem}.pt"
        torch.save(value, str(path), _use_new_zipfile_serialization=zipped)
        verdicts[path.name] = {"tensors": expected.tensors(torch.load(str(path)), stem)}
    expected.write(folder, verdicts)


if __name__ == "__main__":
    main()
