"""How each preset differs from the defaults in `config`."""

from typing import Any

_MODERN: dict[str, Any] = {
    "model.pretrained": True,
    "model.log_sizes": True,
    "model.heatmap_bias": -4.0,
    "model.rescore": True,
    "train.box_reach": 1,  # a peak often misses the centre by a cell, and the box is read from there
    "train.optimizer": "muon",  # in a short run it learns about a third more AP than AdamW
    "train.weight_decay": 0.05,
    "train.schedule": "cosine",
    "train.size_weight": 1.0,  # of log sizes, whose errors are far smaller
    "train.refine_beta": 0.1,
    "train.max_grad_norm": 10.0,
    "train.sync_batch_norm": False,
    "test.peaks_only": True,
    "test.tile": 2560,
}

PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        "recipe.fillduck": "paper",
        "recipe.balanced": 0.0,
        "recipe.mosaic": 0.0,
        "recipe.working_scale": 1.0,
    },
    "base": _MODERN
    | {
        "model.backbone": "convnext_tiny.in12k_ft_in1k",
        "model.width": 128,
        "model.strip": 5,
        "proposals.training_candidates": 500,
        "recipe.crop": 640,
        "recipe.on_object": 0.5,  # without balanced sampling; a long run has time for the background too
        "recipe.scales": [0.8, 1.0, 1.15, 1.25, 1.35, 1.5],
        "train.epochs": 150,
        "train.min_steps": 5000,
        "train.batch": 16,
        "train.device_batch": 8,
        "train.lr": 5e-4,
        "train.warmup": 0.02,
        "train.ema": 0.9995,
        "test.scales": [1.25],
        "run.picture_every": 500,
        "run.save_every": 1000,
        "run.validate_every": 2500,
    },
    "tiny": _MODERN
    | {
        "model.backbone": "resnet18.a1_in1k",  # freezing its first layers, or other weights, did no better
        "model.max_stride": 16,
        "model.width": 64,
        "model.strip": 1,
        "proposals.training_candidates": 96,
        "recipe.crop": 320,
        "recipe.on_object": 1.0,  # without balanced sampling; a small uniform crop holds few objects
        "recipe.scales": [0.8, 1.0, 1.25],  # enlarging further shows fewer objects, and learns no more
        "train.min_steps": 2000,
        "train.batch": 8,
        "train.device_batch": 8,
        "train.lr": 6e-3,  # 5e-3 to 1e-2 do equally well, and 2e-3 clearly worse
        "train.warmup": 0.05,
        "train.refine_from": 0.05,
        "train.ema": 0.99,
        "test.scales": [1.0],
        "run.picture_every": 100,
        "run.save_every": 250,
        "run.validate_every": 1000,
    },
}

# On the demo nothing is downloaded, and `tiny` is cut down to finish within minutes on two cores.
DEMO: dict[str, dict[str, Any]] = {
    "paper": {},
    "base": {"model.pretrained": False},
    "tiny": {
        "model.pretrained": False,
        "model.backbone": "resnet10t",
        "model.width": 48,
        "recipe.crop": 192,
        "train.min_steps": 500,
        "train.lr": 4e-3,
    },
}
