"""Packs one sample run with Python's own archivers. Usage: archives.py SAMPLES OUT"""

import sys
import tarfile
import zipfile
from pathlib import Path

TOP = "réglage"


def anonymous(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


run = Path(sys.argv[1]) / "sweep" / "lr0.02-width4"
out = Path(sys.argv[2])
out.mkdir(parents=True, exist_ok=True)
for compression in ("gz", "xz"):
    with tarfile.open(out / f"run.tar.{compression}", f"w:{compression}") as archive:
        archive.add(run, TOP, filter=anonymous)
with zipfile.ZipFile(out / "run.zip", "w", zipfile.ZIP_DEFLATED) as archive:
    for path in sorted(run.rglob("*")):
        archive.write(path, Path(TOP) / path.relative_to(run))
