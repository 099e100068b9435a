"""An archive that NeMo saves and restores, and others in the layouts of its older releases and of several ranks."""

import io
import tarfile
import tempfile
from pathlib import Path

import expected
import torch
from nemo.core import ModelPT
from omegaconf import OmegaConf

CONFIG = "sample_rate: 16000\nencoder:\n  d_model: 4\nwandb_api_key: hunter2hunter2\ntarget: nemo.Recogniser\n"
# An asset's name is too long for a plain tar header.
ASSET = "0123456789abcdef" * 2 + "_" + "tokenizer" * 10 + ".model"


def anonymous(member):
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


def write(path, mode, weights, config=CONFIG, form=tarfile.PAX_FORMAT, **options):
    with tempfile.TemporaryDirectory() as staged:
        for name, state in weights.items():
            (Path(staged) / name).parent.mkdir(exist_ok=True)
            torch.save(state, Path(staged) / name, **options)
        (Path(staged) / "model_config.yaml").write_text(config)
        (Path(staged) / ASSET).write_text("a b c\n")
        with tarfile.open(path, mode, format=form) as tar:
            tar.add(staged, arcname=".", filter=anonymous)


def read(path):
    with tarfile.open(path) as tar:
        states = {
            Path(member.name).parent.name or "state_dict": torch.load(io.BytesIO(tar.extractfile(member).read()))
            for member in tar
            if member.name.endswith("model_weights.ckpt")
        }
    return {"tensors": expected.tensors(states, path.stem)}


class Recogniser(ModelPT):
    def __init__(self, cfg, trainer=None):
        super().__init__(cfg, trainer)
        self.register_artifact("vocabulary", cfg.vocabulary)
        self.encoder = torch.nn.Sequential(torch.nn.Conv1d(2, cfg.width, 3), torch.nn.BatchNorm1d(cfg.width))
        self.decoder = torch.nn.Linear(cfg.width, 3).to(torch.bfloat16)

    @classmethod
    def list_available_models(cls):
        return []

    def setup_training_data(self, _config):
        pass

    def setup_validation_data(self, _config):
        pass


def save_and_restore(path):
    with tempfile.TemporaryDirectory() as staged:
        vocabulary = Path(staged) / "vocabulary.txt"
        vocabulary.write_text("a b c\n")
        Recogniser(OmegaConf.create({"width": 4, "vocabulary": str(vocabulary)})).save_to(str(path))
    restored = Recogniser.restore_from(str(path))
    return {"tensors": expected.tensors({"state_dict": restored.state_dict()}, path.stem)}


torch.manual_seed(0)
folder = expected.output_folder("nemo")
model = torch.nn.Sequential(torch.nn.Linear(4, 3), torch.nn.BatchNorm1d(3)).state_dict()
whole = {"model_weights.ckpt": model}
write(folder / "plain.nemo", "w:", whole)
write(folder / "gzipped.nemo", "w:gz", whole)
write(folder / "old.nemo", "w:gz", whole, form=tarfile.GNU_FORMAT, _use_new_zipfile_serialization=False)
ranks = {f"mp_rank_0{rank}/model_weights.ckpt": {"dense.weight": torch.randn(2, 4)} for rank in range(2)}
write(folder / "ranks.nemo", "w:", ranks, CONFIG + "tensor_model_parallel_size: 2\n")
laid_out = {path.name: read(path) for path in folder.iterdir()}
expected.write(folder, laid_out | {"saved.nemo": save_and_restore(folder / "saved.nemo")})
