import os
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from hypothesis import settings

from genbound.cli.main import main

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture
def real_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the public data files are not in ../shared/data")
    return SHARED_DATA


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, from an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run
