import shutil
from pathlib import Path

import pytest


@pytest.fixture
def copy(request, tmp_path, monkeypatch):
    """Copies files from the test module's MADE to an empty working folder."""
    monkeypatch.chdir(tmp_path)

    def copy_files(*names):
        for name in names:
            source = request.module.MADE / name
            Path(name).parent.mkdir(exist_ok=True)
            (shutil.copytree if source.is_dir() else shutil.copy)(source, name)

    return copy_files
