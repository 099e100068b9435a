import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def cairn(tmp_path, monkeypatch):
    """Runs the built program in a scratch folder, and returns what it printed on both streams."""
    program = os.environ.get("CAIRN", ROOT / "build/bin/cairn")
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        result = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True)
        assert result.returncode == code, result.stdout + result.stderr
        assert not list(tmp_path.rglob(".cairn-*"))
        return result.stdout + result.stderr

    return run
