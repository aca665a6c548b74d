"""What may and may not differ when a run is resumed."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rrdata.loading import Flat, flatten, updated
from rrdata.utils import InputError
from rrtrain.checkpoints import Checkpoint
from rrtrain.config import Config

_MAY_CHANGE = (
    "run.",
    "train.steps",
    "train.epochs",
    "train.min_steps",
    "train.lr",
    "train.device_batch",
    "test.tile",
)


def resumed_config(stored: Config, overrides: Flat) -> Config:
    """A run's `stored` settings with the `overrides` on top. Presets change, so they are not consulted."""
    changes = overrides | {"preset": str(overrides.get("preset", stored.preset)).lower()}
    # The stored steps and working scale were worked out at the start, from settings such as these.
    if "train.epochs" in changes:
        changes.setdefault("train.min_steps", 1)
    if "train.min_steps" in changes:
        changes.setdefault("train.steps", None)
    if changes.get("recipe.working_scale") == "auto":
        del changes["recipe.working_scale"]
    return updated(stored, changes)


def allowed_changes(
    last: Checkpoint,
    config: Config,
    classes: Sequence[str],
    facts: dict[str, Any],
    images: list[str],
    out: Path,
) -> dict[str, str]:
    """A line for each allowed difference from the run's `last` checkpoint, by key. Any other is refused."""
    if last.training is None:
        raise InputError(
            f"the last checkpoint in {out} has weights only; start a new run from it with --init"
        )
    before = flatten(last.config.model_dump()) | last.training["facts"] | {"classes": tuple(last.classes)}
    now = flatten(config.model_dump()) | facts | {"classes": tuple(classes)}
    changes = {key: f"{key}: {before.get(key)} -> {now[key]}" for key in now if before.get(key) != now[key]}
    free = [*_MAY_CHANGE, "devices", "data path", "excluded donors"]
    # Images may be mended, removed or added, but another dataset must not take the run over.
    if "data path" not in changes or set(last.training.get("landmarks", ())) & set(images):
        free.append("training data")
        if now["validation data"] != "none":  # or best.pt would stay for ever
            free.append("validation data")
        if "training data" in changes and "estimated" not in (before["road maps"], now["road maps"]):
            free.append("road maps")
    refused = [line for key, line in changes.items() if not key.startswith(tuple(free))]
    if refused:
        raise InputError(
            f"{out} holds a run that differs from this one:\n  "
            + "\n  ".join(refused)
            + "\nLeave these as they were to resume it, or choose another --out"
        )
    return changes
