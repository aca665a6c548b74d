import os

import numpy as np
import pytest
import torch

from rrdata import InputError
from rrtrain.checkpoints.checkpoint import read_tensors


def saved(content, folder):
    torch.save(content, folder / "old.pth", _use_new_zipfile_serialization=False)
    return folder / "old.pth"


def test_tensors_of_any_layout_are_read(tmp_path):
    grid = torch.arange(24.0).view(4, 6)
    weights = torch.nn.BatchNorm2d(3).state_dict(keep_vars=True)
    weights |= {"part": grid[1:, ::2], "turned": grid.T, "half": grid.half(), "empty": torch.zeros(0, 2)}
    content = read_tensors(saved({"epoch": 5, "state_dict": weights}, tmp_path))
    assert content["epoch"] == 5
    torch.testing.assert_close(content["state_dict"], dict(weights), atol=0, rtol=0)


def test_no_code_runs(tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(InputError, match="would run code"):
        read_tensors(saved({"a": Maker()}, tmp_path))
    assert not (tmp_path / "ran").exists()


def test_damage_gives_a_message_and_a_cut_file_is_never_read(tmp_path):
    path, rng = saved(torch.nn.Linear(3, 2).state_dict(), tmp_path), np.random.default_rng(0)
    whole, refusals = path.read_bytes(), 0
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError):
            read_tensors(path)
        path.write_bytes(whole[:length] + rng.bytes(1) + whole[length + 1 :])
        try:
            read_tensors(path)
        except InputError:
            refusals += 1
    assert refusals > len(whole) / 4
