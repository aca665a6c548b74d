"""Every setting of a run. The model's and the training's defaults are the paper's; `presets` has the rest."""

from typing import Any, Literal

from pydantic import Field, model_validator

from rrdata.loading import DataConfig, Scales, Settings

HOURGLASS = "hourglass104"
PresetName = Literal["tiny", "base", "paper"]
# What a version 1 config, which had no such keys, meant.
VERSION_1: dict[str, Any] = {
    "model.rescore": False,
    "recipe.balanced": 0.0,
    "recipe.mosaic": 0.0,
    "recipe.turns": False,
    "recipe.colour": False,
    "train.mask_unlabelled": False,
}


class ModelSettings(Settings):
    backbone: str = HOURGLASS  # or a timm name
    pretrained: bool = False
    stacks: int = Field(default=2, ge=1, le=8)  # of the hourglass
    max_stride: Literal[8, 16, 32] = 32  # the deepest timm feature map that is used
    width: int = Field(default=256, ge=16, le=1024, multiple_of=8)  # of the neck and the heads
    strip: int = Field(default=17, ge=1, le=63)  # the length of the size head's 1xk and kx1 kernels
    log_sizes: bool = False
    heatmap_bias: float = -2.19
    rescore: bool = False  # stage 2 also judges each box's class and fit


class ProposalSettings(Settings):
    candidates: int = Field(default=1500, ge=1, le=20_000)  # for each image, or each tile of a large one
    training_candidates: int = Field(default=1500, ge=2, le=20_000)
    nms: Literal["class", "agnostic", "soft"] = "class"
    nms_iou: float = Field(default=0.7, gt=0, le=1)


class TrainSettings(Settings):
    steps: int | None = Field(default=None, ge=1)  # if unset: `epochs`, but at least `min_steps`
    epochs: float = Field(default=0, ge=0)
    min_steps: int = Field(default=100_000, ge=1)
    batch: int | None = Field(default=None, ge=1)  # over all devices; if unset, `device_share` on each
    device_share: int = Field(default=4, ge=1)
    device_batch: int = Field(default=4, ge=1)  # the most that a device takes at once
    optimizer: Literal["adamw", "muon"] = "adamw"
    lr: float = Field(default=2.5e-4, gt=0)
    weight_decay: float = Field(default=0, ge=0)
    schedule: Literal["steps", "cosine"] = "steps"
    warmup: float = Field(default=0, ge=0, le=1)  # this and `refine_from` are shares of the run
    refine_from: float = Field(default=0.02, ge=0, le=1)
    refine_beta: float = Field(default=1, ge=0)
    size_weight: float = Field(default=0.1, ge=0)
    box_reach: int = Field(default=0, ge=0, le=3)  # cells around a centre that also learn its box
    mask_unlabelled: bool = False  # cut objects and ignored regions are not taught as background
    max_grad_norm: float | None = Field(default=None, gt=0)
    ema: float = Field(default=0, ge=0, lt=1)
    sync_batch_norm: bool = True


class InferenceSettings(Settings):
    scales: Scales = (1.0, 1.1, 1.2, 1.3, 1.4, 1.5)
    flip: bool = False
    peaks_only: bool = False  # propose only local maxima of the heatmap
    min_score: float = Field(default=0.01, gt=0, lt=1)
    max_detections: int = Field(default=500, ge=1)  # for each tile
    tile: int = Field(default=3200, ge=256, le=8192, multiple_of=128)  # the longest side of one pass


class RunSettings(Settings):
    workers: int | None = Field(default=None, ge=0)  # for each rank; if unset, by the free cores
    cache: str | None = None  # a folder for decoded pixels
    precision: Literal["auto", "bf16", "fp16", "fp32"] = "auto"
    compile: bool | Literal["auto"] = "auto"
    backend: Literal["auto", "gloo"] = "auto"  # gloo lets ranks share a GPU
    log_every: int = Field(default=20, ge=1)
    picture_every: int = Field(default=20, ge=1)
    save_every: int = Field(default=5000, ge=1)
    keep: int = Field(default=3, ge=0)  # periodic checkpoints
    validate_every: int = Field(default=10_000, ge=1)


class Config(DataConfig):
    version: Literal[2] = 2
    preset: PresetName = "paper"
    model: ModelSettings = ModelSettings()
    proposals: ProposalSettings = ProposalSettings()
    train: TrainSettings = TrainSettings()
    test: InferenceSettings = InferenceSettings()
    run: RunSettings = RunSettings()

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, tables: Any) -> Any:
        if not isinstance(tables, dict) or tables.get("version") != 1:
            return tables
        for key, value in VERSION_1.items():
            section, _, name = key.partition(".")
            tables = tables | {section: {name: value} | tables.get(section, {})}
        return tables | {"version": 2}
