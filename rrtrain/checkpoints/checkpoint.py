"""Our checkpoint files. They hold only tensors and plain values, so opening one runs no code."""

import io
import pickle
import platform
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from pydantic import ValidationError
from torch import Tensor

from rrdata.utils import FileError, InputError
from rrtrain.checkpoints.pre_zip import read_pre_zip
from rrtrain.config import Config
from rrtrain.model import RRNet

FORMAT, VERSION = "rrtrain-checkpoint", 1
BEST, LAST = "best.pt", "last.pt"
Weights = dict[str, Tensor]
_UNREADABLE = (
    pickle.UnpicklingError,
    RuntimeError,
    EOFError,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
    OverflowError,
    MemoryError,
)


class Checkpoint(NamedTuple):
    """What a checkpoint file holds.

    Args:
        config: the run's settings.
        classes: the class names, in the order of the heatmaps.
        step: the number of steps taken.
        weights: for inference; the moving average, if there is one.
        training: what resuming needs. best.pt has none.
    """

    config: Config
    classes: Sequence[str]
    step: int
    weights: Weights
    training: dict[str, Any] | None = None

    def to_bytes(self) -> bytes:
        """The file's content."""
        plain = self._asdict() | {
            "config": self.config.model_dump(mode="json"),
            "classes": list(self.classes),
        }
        # Through memory, so that a full disk is an OSError from a plain write.
        buffer = io.BytesIO()
        torch.save({"format": FORMAT, "version": VERSION, **plain}, buffer)
        return buffer.getvalue()

    def model(self) -> RRNet:
        """The network with these weights, on the CPU. Nothing is downloaded."""
        settings = self.config.model.model_copy(update={"pretrained": False})
        model = RRNet(len(self.classes), settings, self.config.proposals)
        try:
            model.load_state_dict(self.weights)
        except RuntimeError as error:
            raise InputError(f"the checkpoint's weights do not fit its model: {str(error)[:400]}") from error
        return model


def find_checkpoint(run: Path) -> Path:
    """`run` itself if it is a file, or that folder's best checkpoint, or else its last."""
    for path in (run, run / BEST, run / LAST):
        if path.is_file():
            return path
    raise InputError(f"{run} holds no {BEST} or {LAST}" if run.exists() else f"{run} does not exist")


def read_tensors(path: Path) -> dict[str, Any]:
    """The content of any torch file at `path`. A zip file's tensors are mapped, and read when used."""
    # Windows cannot replace a file that any process has mapped, and a run replaces its checkpoints.
    mapped = platform.system() != "Windows"
    try:
        if zipfile.is_zipfile(path):
            content = torch.load(path, map_location="cpu", weights_only=True, mmap=mapped)
        else:
            content = read_pre_zip(path)
    except _UNREADABLE as error:
        cause = "not a checkpoint of plain tensors: it is damaged, of another kind, or would run code"
        raise FileError(path, None, cause) from error
    if not isinstance(content, dict):
        raise FileError(path, None, "not a checkpoint")
    return content


def is_ours(content: dict[str, Any]) -> bool:
    return content.get("format") == FORMAT


def from_content(content: dict[str, Any], path: Path) -> Checkpoint:
    """The checkpoint in `content`, which `read_tensors` gave for `path`."""
    if not is_ours(content):
        raise FileError(path, None, "not an rrtrain checkpoint")
    if content["version"] > VERSION:
        raise FileError(path, None, f"checkpoint version {content['version']} needs a newer rrnet-toolkit")
    try:
        config = Config.model_validate(content["config"])
    except ValidationError as error:
        raise FileError(path, None, f"its settings are not valid: {error}") from error
    return Checkpoint(
        config, tuple(content["classes"]), content["step"], content["weights"], content["training"]
    )
