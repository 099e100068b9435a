"""The same run under whichever Lightning release is importable: top 2 on val_loss, last.ckpt, CSV and TensorBoard."""

import pytorch_lightning as pl
from lightning_support import VERSION, fit
from pytorch_lightning.callbacks import ModelCheckpoint
from pytorch_lightning.loggers import CSVLogger, TensorBoardLogger
from run_support import fixture

FOLDER = "lightning_logs/version_0/checkpoints"
FILENAME = "{epoch}-{val_loss:.2f}"

if __name__ == "__main__":
    with fixture(f"lightning-{pl.__version__}") as truth:
        where = {"filepath": f"{FOLDER}/{FILENAME}"} if VERSION < (1, 0) else {"dirpath": FOLDER, "filename": FILENAME}
        checkpoint = ModelCheckpoint(monitor="val_loss", mode="min", save_top_k=2, save_last=True, **where)
        fit(truth, [checkpoint], [kind(".", "lightning_logs", version=0) for kind in (CSVLogger, TensorBoardLogger)])
        if hasattr(checkpoint, "to_yaml"):
            checkpoint.to_yaml()
