"""Fixtures of what a checkpoint holds. Each folder has `saved`, and the weights that an export must give."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from run_support import REPOSITORY, STAGE, refuse_local_paths

EXPECTED = "expected.safetensors"


@contextlib.contextmanager
def contents_fixture(name: str) -> Iterator[None]:
    """Runs the block in an empty folder, which then becomes tests/fixtures/contents/NAME."""
    folder = STAGE / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    os.chdir(folder)
    yield
    os.chdir(STAGE)
    refuse_local_paths(folder)
    for file in filter(Path.is_file, folder.rglob("*")):
        file.chmod(0o644)
    destination = REPOSITORY / "tests" / "fixtures" / "contents" / name
    shutil.rmtree(destination, ignore_errors=True)
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(folder, destination)
    print(f"wrote {destination.relative_to(REPOSITORY)}")
