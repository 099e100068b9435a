"""Writes OUT_DIR/torch: PyTorch's containers, pickle dialects and tensor kinds, with what PyTorch reads back.

"torch_loads": false marks a file that PyTorch writes but cannot read; its values are those that were saved.
"""

import argparse
import collections
import io
import math
import os
import pickle
import struct
import tarfile
import warnings
import zipfile
from unittest import mock

import dill
import expected
import numpy as np
import torch
from torch import nn
from torch_models import import_models

LEGACY = {"_use_new_zipfile_serialization": False}

models = import_models()


class Fixtures:
    def __init__(self, folder):
        self.folder = folder
        self.verdicts = {}

    def save(self, name, value, **options):
        torch.save(value, self.folder / name, **options)
        self.load(name)

    def load(self, name):
        self.record(name, torch.load(self.folder / name, map_location="cpu", weights_only=False))

    def record(self, name, value, **notes):
        path = self.folder / name
        verdict = {**notes, "weights_only": succeeds(torch.load, path, map_location="cpu", weights_only=True)}
        unsafe_globals = torch.serialization.get_unsafe_globals_in_checkpoint
        if succeeds(unsafe_globals, path):
            verdict["unsafe_globals"] = sorted(unsafe_globals(path))
        self.verdicts[name] = {**verdict, "tensors": expected.tensors(value, path.stem)}


def succeeds(function, *args, **options):
    try:
        function(*args, **options)
    except Exception:  # noqa: BLE001
        return False
    return True


def small_state():
    return collections.OrderedDict([("fc.weight", torch.randn(4, 3)), ("fc.bias", torch.randn(4))])


def rezip(value, path, compression=zipfile.ZIP_STORED, replace=None):
    """Saves `value` and repacks the records with an ordinary zip writer."""
    saved = io.BytesIO()
    torch.save(value, saved)
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            data = (replace or {}).get(name.split("/", 1)[1], source.read(name))
            target.writestr(zipfile.ZipInfo(name), data, compression)


def protocols(out):
    value = {
        "state_dict": collections.OrderedDict(small_state(), steps=torch.tensor(7)),
        "meta": {
            "ints": [0, -1, 255, 256, 65536, -(2**31), 2**31, 2**63 - 1, -(2**63), 2**64, -(10**30)],
            "floats": [0.1, -0.0, 1e300, 5e-324, math.inf, -math.inf, math.nan],
            "bytes": b"\x00\xff\n'\\",
            "set": {1, 2, 3},
            "text": "na\u00efve \u6a21\u578b \U0001f642\n\\",
            "none": None,
            "flags": [True, False],
            "tuples": ((), (1,), (1, 2), (1, 2, 3), (1, 2, 3, 4)),
            "nested": {3: [{"deep": torch.arange(3, dtype=torch.int16)}]},
        },
    }
    for container, options in [("zip", {}), ("legacy", LEGACY)]:
        # Protocol 0 writes str() of each persistent id, which torch.load does not parse.
        path = out.folder / f"{container}_protocol0.pt"
        torch.save(value, path, pickle_protocol=0, **options)
        out.record(path.name, value, torch_loads=succeeds(torch.load, path, weights_only=False))
        for protocol in range(1, 6):
            out.save(f"{container}_protocol{protocol}.pt", value, pickle_protocol=protocol, **options)
    rare = {
        "weight": torch.randn(2),
        "frozenset": frozenset([1, 2]),
        "empty_bytes": b"",
        "bytearray": bytearray(b"abc"),
        "complex": 1 + 2j,
        "range": range(1, 9, 2),
        "counter": collections.Counter("aab"),
        "size": torch.Size([2, 3]),
        "dtype": torch.bfloat16,
        "device": torch.device("cuda:1"),
    }
    for protocol in (2, 5):
        out.save(f"builtins_protocol{protocol}.pt", rare, pickle_protocol=protocol)


def containers(out):
    torch.serialization.set_crc32_options(False)
    out.save("no_crc.pt", small_state())
    torch.serialization.set_crc32_options(True)

    rezip({**small_state(), "ramp": torch.arange(20000.0) % 7}, out.folder / "deflated.pt", zipfile.ZIP_DEFLATED)
    out.load("deflated.pt")

    for protocol in (2, 4):
        data = pickle.dumps({**small_state(), "view": torch.arange(12).reshape(3, 4)[1:, ::2]}, protocol)
        (out.folder / f"plain_pickle_protocol{protocol}.pkl").write_bytes(data)
        out.record(f"plain_pickle_protocol{protocol}.pkl", pickle.loads(data))

    with mock.patch.object(torch.serialization, "_package_registry", list(torch.serialization._package_registry)):
        torch.serialization.register_package(0, lambda storage: "cuda:1", lambda storage, location: None)
        out.save("cuda_zip.pt", small_state())
        out.save("cuda_legacy.pt", small_state(), **LEGACY)


def big_endian(out):
    names = ["float16", "bfloat16", "float32", "float64", "int16", "int32", "int64", "uint8"]
    value = {name: (torch.rand(2, 3) * 100).to(getattr(torch, name)) for name in names}
    value["complex64"] = torch.randn(3, dtype=torch.complex64)
    records = {"byteorder": b"big"}
    for key, tensor in enumerate(value.values()):
        width = tensor.element_size() // (2 if tensor.is_complex() else 1)
        records[f"data/{key}"] = tensor.view(torch.uint8).reshape(-1, width).flip(1).numpy().tobytes()
    rezip(value, out.folder / "big_endian.pt", replace=records)
    out.load("big_endian.pt")
    assert out.verdicts["big_endian.pt"]["tensors"] == expected.tensors(value, "")


def tar_container(out):
    """No current PyTorch writes this container, but torch.load still reads it."""

    def dumps(value):
        return pickle.dumps(value, 2)

    floats, longs = torch.randn(12), torch.arange(4)
    storages = dumps(2)
    for key, kind, data in [(1, torch.FloatStorage, floats), (2, torch.LongStorage, longs)]:
        storages += dumps((key, "cpu", kind)) + struct.pack("<q", len(data)) + data.numpy().tobytes()
    storages += dumps([(3, 1, 4, 6)])

    # name: key, storage key, class, sizes, strides, offset
    layout = {
        "weight": (11, 1, torch.FloatTensor, (3, 4), (4, 1), 0),
        "transposed": (12, 1, torch.FloatTensor, (4, 3), (1, 4), 0),
        "storage_view": (13, 3, torch.FloatTensor, (4,), (1,), 1),
        "counts": (14, 2, torch.LongTensor, (4,), (1,), 0),
    }
    tensors = dumps(len(layout))
    for key, storage, kind, sizes, strides, offset in layout.values():
        tensors += dumps((key, storage, kind))
        tensors += struct.pack(f"<i4x{2 * len(sizes) + 1}q", len(sizes), *sizes, *strides, offset)

    class Pickler(pickle.Pickler):
        def persistent_id(self, value):
            return str(value[0]) if any(value is row for row in layout.values()) else None

    root = io.BytesIO()
    Pickler(root, 2).dump({**layout, "epoch": 3})
    info = {"protocol_version": 1000, "little_endian": True, "type_sizes": {"short": 2, "int": 4, "long": 4}}
    members = {"sys_info": dumps(info), "pickle": root.getvalue(), "tensors": tensors, "storages": storages}
    with tarfile.open(out.folder / "tar_container.pt", "w", format=tarfile.PAX_FORMAT) as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    out.load("tar_container.pt")


def modules(out):
    net = models.Net()
    net(torch.arange(5))
    out.save("module_zip.pt", net)

    def own_source(kind, *_):
        # Keeps PyTorch's source and install path out of the file: its classes are saved without source.
        if kind.__module__ != models.__name__:
            raise OSError("no source")
        return [f"class {kind.__name__}(nn.Module): ...\n"], 1, models.__file__

    with mock.patch.object(torch.serialization, "get_source_lines_and_file", own_source):
        out.save("module_legacy.pt", net, **LEGACY)

    model = nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 2))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(12):
        optimizer.zero_grad()
        model(torch.randn(8, 3)).square().mean().backward()
        optimizer.step()
    state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
    out.save("homemade.pt", {"epoch": 3, "step": 12, **state, "best_acc": 0.875})


def torchscript(out):
    torch.jit.script(models.Scriptable()).save(out.folder / "scripted.pt")

    # A trace's debug records hold stack frames with absolute paths, so they are left out.
    traced = torch.jit.trace(models.Block().eval(), torch.randn(2, 3))
    writer = torch._C.PyTorchFileWriter(str(out.folder / "traced.pt"))
    with zipfile.ZipFile(io.BytesIO(traced.save_to_buffer())) as source:
        for name in source.namelist():
            if not name.endswith((".debug_pkl", "/version", "/serialization_id")):
                data = source.read(name)
                writer.write_record(name.split("/", 1)[1], data, len(data))
    writer.write_end_of_file()

    for name in ("scripted.pt", "traced.pt"):
        module = torch.jit.load(out.folder / name)
        module(torch.randn(2, 3))
        out.record(name, module)


def objects(out):
    out.save("bare_tensor.pt", torch.randn(2, 3))
    out.save("bare_parameter.pt", nn.Parameter(torch.randn(5)))

    schedule, function = models.local_objects()
    value = {"step": 5, "weight": torch.randn(3), "schedule": schedule, "lambda": function, "array": np.arange(4.0)}
    out.save("dill.pt", value, pickle_module=dill)
    (out.folder / "dill_standalone.pkl").write_bytes(dill.dumps(value))
    out.record("dill_standalone.pkl", dill.loads((out.folder / "dill_standalone.pkl").read_bytes()))

    ring, table, node = [torch.randn(2)], {"weight": torch.randn(2)}, models.Node()
    ring.append(ring)
    table["self"] = table
    node.weight, node.next = torch.randn(2), node
    out.save("cycles.pt", {"list": ring, "dict": table, "object": node})

    args = argparse.Namespace(lr=0.01, name="run", layers=[4, 2], class_weight=torch.rand(2))
    out.save("namespace.pt", {"args": args, "history": collections.defaultdict(list, loss=[torch.tensor(0.5), 0.25])})

    class Command:
        def __reduce__(self):
            return os.system, ("echo harmless",)

    # Only ever given to the restricted loader.
    value = {"weight": torch.randn(3), "payload": Command()}
    torch.save(value, out.folder / "os_system.pt")
    out.record("os_system.pt", value)


def numpy_in_pickles(out):
    grid = torch.randn(2, 3).numpy()
    value = {
        "c_order": grid,
        "fortran": np.asfortranarray(grid.astype(np.float64)),
        "big_endian": np.arange(-2, 3).astype(">i4"),
        "bool": grid > 0,
        "zero_dim": np.array(2.5, dtype=np.float16),
        "empty": np.zeros((0, 2), dtype=np.float32),
        "strings": np.array(["a", "bc"]),
        "objects": np.array([1, "a", None], dtype=object),
        "scalars": [np.float64(0.25), np.float32(1.5), np.int64(-7), np.bool_(True), np.str_("text")],
    }
    for protocol in (2, 4, 5):
        out.save(f"numpy_protocol{protocol}.pt", value, pickle_protocol=protocol)


def views(out):
    base = torch.randn(4, 6)
    waves = torch.randn(4, dtype=torch.complex64)
    value = {
        "base": base,
        "same_object": base,
        "offset": base[2:],
        "transposed": base.t(),
        "strided": base[1::2, 1::3],
        "expanded": base[0, :3].reshape(3, 1).expand(3, 5),
        "overlapping": base.flatten().unfold(0, 4, 2),
        "channels_last": torch.randn(2, 3, 2, 2).contiguous(memory_format=torch.channels_last),
        "neg": torch._neg_view(base[0]),
        "conj": waves.conj(),
        "zero_dim": base[1, 2],
        "empty": torch.empty(0),
        "empty_2d": torch.empty(3, 0),
    }
    out.save("views.pt", value)
    out.save("views_legacy.pt", value, **LEGACY)


def dtypes(out):
    value = {"bool": torch.rand(2, 5) > 0.5}
    for name in ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"):
        limits = np.iinfo(name)
        value[name] = torch.from_numpy(np.array([limits.min, limits.max, 0, 1, 100, limits.max // 3], dtype=name))
    for name in ("float16", "bfloat16", "float32", "float64"):
        value[name] = torch.randn(3, 7, dtype=torch.float64).to(getattr(torch, name))
    for name in ("complex32", "complex64", "complex128"):
        value[name] = torch.randn(2, 3, dtype=torch.complex128).to(getattr(torch, name))
    for kind in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"):
        value[f"float8_{kind}"] = torch.arange(256).to(torch.uint8).view(getattr(torch, f"float8_{kind}"))
    for name in ("float16", "bfloat16"):
        dtype = getattr(torch, name)
        info = torch.finfo(dtype)
        specials = [-0.0, info.tiny * info.eps, info.tiny, info.max, info.min, math.inf, -math.inf, math.nan, 0.0, 1.0]
        value[f"{name}_specials"] = torch.tensor(specials, dtype=torch.float64).to(dtype)
    out.save("dtypes.pt", value)
    out.save("float4.pt", {"packed": torch.arange(256).to(torch.uint8).reshape(16, 16).view(torch.float4_e2m1fn_x2)})


def numerics(out):
    def uniform(count):
        return torch.rand(count, dtype=torch.float64) / 2 + 0.5

    max32, max64 = torch.finfo(torch.float32).max, torch.finfo(torch.float64).max
    signs = torch.tensor([1.0, -1.0]).repeat(35)
    noise = torch.randn(515, dtype=torch.float64)
    mixed = torch.randn(131)
    mixed[::7], mixed[3::11], mixed[5::13], mixed[6::17] = math.nan, math.inf, -math.inf, 0
    value = {
        # float32 steps by 0.0625 at 1e6, so a std of 0.01 means a few values one step away.
        "offset_f32": (1e6 + 0.0625 * noise.sign() * (noise.abs() > 2.23)).float(),
        "offset_f64": 1e6 + 0.01 * noise,
        "constant": torch.full((67,), 0.1),
        "near_max_f32": (max32 * uniform(70)).float(),
        "near_max_f32_signed": (max32 * uniform(70) * signs).float(),
        "near_max_f64": max64 * uniform(70),
        "near_max_f64_signed": max64 * uniform(70) * signs,
        "subnormal_f32": (1e-40 * uniform(70) * signs).float(),
        "subnormal_f64": 1e-310 * uniform(70) * signs,
        "mixed_f32": mixed,
        "mixed_f64": mixed.double(),
        "all_nan": torch.full((19,), math.nan),
        "all_inf": torch.tensor([math.inf, -math.inf]),
        "negative_zero": torch.tensor([-0.0, 0.0, -0.0]),
        "int64_extremes": torch.tensor([-(2**63), 2**63 - 1, 2**63 - 1, 0, 2**53 + 1]),
    }
    out.save("numerics.pt", value)


def quantized(out):
    data = torch.randn(3, 4)
    scales, points = torch.tensor([0.02, 0.05, 0.1, 0.2]), torch.tensor([0, 3, -4, 9])
    value = {
        "qint8": torch.quantize_per_tensor(data, 0.05, -3, torch.qint8),
        "quint8": torch.quantize_per_tensor(data, 0.05, 128, torch.quint8),
        "qint32": torch.quantize_per_tensor(data, 0.001, 10, torch.qint32),
        "transposed": torch.quantize_per_tensor(data, 0.1, 2, torch.qint8).t(),
        "per_channel_axis0": torch.quantize_per_channel(data, scales[:3].double(), points[:3], 0, torch.qint8),
        "per_channel_axis1": torch.quantize_per_channel(data, scales.double(), points, 1, torch.qint8),
        "per_channel_float": torch.quantize_per_channel(data, scales, points + 100.5, 1, torch.quint8),
    }
    out.save("quantized.pt", value)
    packed = {
        "quint4x2": torch.quantize_per_tensor(data, 0.25, 8, torch.quint4x2),
        "quint2x4": torch.quantize_per_tensor(data, 1.0, 2, torch.quint2x4),
    }
    out.save("quantized_packed.pt", packed)
    model = torch.ao.quantization.quantize_dynamic(nn.Sequential(nn.Linear(4, 3)), {nn.Linear}, torch.qint8)
    out.save("quantized_linear.pt", model.state_dict())


def sparse(out):
    dense = torch.randn(4, 6) * (torch.rand(4, 6) < 0.3)
    value = {
        "coo": dense.to_sparse(),
        "coo_duplicates": torch.sparse_coo_tensor([[0, 2, 0, 1, 1], [1, 0, 1, 2, 2]], [1.0, 2, 3, 4, -4], (3, 3)),
        "coo_hybrid": torch.sparse_coo_tensor([[0, 3]], torch.randn(2, 3), (5, 3)),
        "coo_int64": torch.tensor([[0, 5], [7, 0]]).to_sparse(),
        "coo_empty": torch.zeros(2, 3).to_sparse(),
        "csr": dense.to_sparse_csr(),
        "csc": dense.to_sparse_csc(),
        "bsr": dense.to_sparse_bsr((2, 3)),
        "bsc": dense.to_sparse_bsc((2, 3)),
    }
    out.save("sparse.pt", value)


def special_tensors(out):
    tagged, noted, parameter = torch.randn(3).as_subclass(models.Tagged), torch.randn(2), nn.Parameter(torch.randn(4))
    tagged.note = noted.note = parameter.note = "kept"
    out.save("subclass.pt", {"subclass": tagged, "with_attribute": noted})
    out.save("parameter_with_state.pt", {"weight": parameter})
    out.save("meta.pt", {"meta": torch.empty(1000, 2000, dtype=torch.float16, device="meta"), "real": torch.randn(2)})
    parts = [torch.randn(2, 3), torch.randn(1, 3)]
    out.save("nested.pt", {"nested": torch.nested.nested_tensor(parts)})
    out.save("nested_jagged.pt", {"nested": torch.nested.nested_tensor(parts, layout=torch.jagged)})


def main():
    warnings.simplefilter("ignore")
    out = Fixtures(expected.output_folder("torch"))
    for write in (
        protocols,
        containers,
        big_endian,
        tar_container,
        modules,
        torchscript,
        objects,
        numpy_in_pickles,
        views,
        dtypes,
        numerics,
        quantized,
        sparse,
        special_tensors,
    ):
        torch.manual_seed(0)
        write(out)
    expected.write(out.folder, out.verdicts)


if __name__ == "__main__":
    main()
