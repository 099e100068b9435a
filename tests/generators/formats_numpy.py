"""Writes OUT_DIR/numpy: .npy and .npz files, and what NumPy reads back. Only numeric arrays count as tensors."""

import expected
import numpy as np


def main():
    random = np.random.default_rng(0)
    folder = expected.output_folder("numpy")
    grid = random.standard_normal((2, 3, 4))
    arrays = {
        "c_order": grid.astype(np.float32),
        "fortran": np.asfortranarray(grid),
        "big_endian": grid.astype(">f4"),
        "big_endian_complex": (grid[0] + 1j * grid[1]).astype(">c16"),
        "zero_dim": np.array(-7, dtype=np.int64),
        "empty": np.zeros((0, 3), dtype=np.float32),
        "bool": grid > 0,
        "float16": grid.astype(np.float16),
        "complex": (grid[0] + 1j * grid[1]).astype(np.complex64),
        "version2": np.arange(6, dtype=np.uint16).reshape(2, 3),
        "version3": np.arange(-3, 3, dtype=np.int8),
        "object": np.array([1, "a", None], dtype=object),
        "structured": np.array([(1, 0.5), (2, 0.25)], dtype=[("step", "<i4"), ("loss", "<f8")]),
        "unicode": np.array(["na\u00efve", "\u6a21\u578b"]),
    }
    verdicts = {}
    for stem, array in arrays.items():
        path = folder / f"{stem}.npy"
        with path.open("wb") as file:
            np.lib.format.write_array(file, array, version={"version2": (2, 0), "version3": (3, 0)}.get(stem))
        loaded = np.load(path, allow_pickle=True)
        verdicts[path.name] = {"tensors": [expected.array_entry(stem, loaded)] if loaded.dtype.kind in "biufc" else []}

    # np.save(path, dict) pickles the dict inside a 0-dim object array.
    np.save(folder / "pickled_dict.npy", {"fc": {"weight": arrays["c_order"]}, "epoch": 3})
    loaded = np.load(folder / "pickled_dict.npy", allow_pickle=True).item()
    verdicts["pickled_dict.npy"] = {"tensors": expected.tensors(loaded, "pickled_dict")}

    members = {"fc.weight": arrays["c_order"], "block/fortran": arrays["fortran"], "step": arrays["zero_dim"]}
    for name, save in [("stored.npz", np.savez), ("compressed.npz", np.savez_compressed)]:
        save(folder / name, np.arange(100, dtype=np.int32) % 7, labels=arrays["unicode"], **members)
        with np.load(folder / name) as archive:
            verdicts[name] = {"tensors": expected.tensors(dict(archive), "")}
    expected.write(folder, verdicts)


if __name__ == "__main__":
    main()
