"""Usage: make_wheel.py PROGRAM FOLDER. Packs the static command as a wheel, which installs it as `cairn`."""

import base64
import hashlib
import stat
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
NAME = "cairn_checkpoints"
# A static program minds neither the C library nor its age.
PLATFORMS = ("manylinux2014_x86_64", "manylinux_2_17_x86_64", "musllinux_1_1_x86_64")
DESCRIPTION = """\
Cairn's command line lists, ranks, checks, prunes and exports machine-learning checkpoints. It is one static program,
and runs no Python. Start with `cairn --help`.
"""


def metadata(version: str) -> str:
    fields = {
        "Metadata-Version": "2.1",
        "Name": NAME.replace("_", "-"),
        "Version": version,
        "Summary": "Which checkpoint is best, which is sound, and which can go",
        "License": "MIT",
        "Description-Content-Type": "text/markdown",
    }
    return "".join(f"{name}: {value}\n" for name, value in fields.items()) + "\n" + DESCRIPTION


def record_line(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}\n"


def main(program: Path, folder: Path) -> None:
    version = subprocess.check_output([program, "--version"], text=True).split()[-1]
    stem = f"{NAME}-{version}"
    tags = "".join(f"Tag: py3-none-{platform}\n" for platform in PLATFORMS)
    files = {
        f"{stem}.data/scripts/cairn": program.read_bytes(),
        f"{stem}.data/data/share/cairn/check.sbatch": (ROOT / "resources/slurm/check.sbatch").read_bytes(),
        f"{stem}.dist-info/METADATA": metadata(version).encode(),
        f"{stem}.dist-info/WHEEL": f"Wheel-Version: 1.0\nGenerator: cairn\nRoot-Is-Purelib: false\n{tags}".encode(),
        f"{stem}.dist-info/LICENSE": (ROOT / "LICENSE").read_bytes(),
        f"{stem}.dist-info/linked.md": (ROOT / "packaging/linked.md").read_bytes(),
    }
    record = f"{stem}.dist-info/RECORD"
    files[record] = ("".join(record_line(name, data) for name, data in files.items()) + f"{record},,\n").encode()
    with zipfile.ZipFile(folder / f"{stem}-py3-none-{'.'.join(PLATFORMS)}.whl", "w") as wheel:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFREG | (0o755 if "/scripts/" in name else 0o644)) << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED, 9)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
