"""Small runs for tests."""

import json

import torch

from tests.support import invoke

SMALL = {
    "model.backbone": "test_resnet",
    "model.pretrained": "false",
    "model.width": 32,
    "recipe.crop": 64,
    "train.batch": 2,
    "proposals.candidates": 200,
    "proposals.training_candidates": 20,
    "run.log_every": 2,
}


def arguments(root, out, steps, *settings):
    assignments = [f"{key}={value}" for key, value in SMALL.items()] + list(settings)
    flags = [part for text in assignments for part in ([text] if text.startswith("--") else ["--set", text])]
    return ["run", str(root), "--preset", "tiny", "--steps", str(steps), "--out", str(out), *flags]


def train(root, out, steps, *settings, status=0):
    return invoke("rrtrain", *arguments(root, out, steps, *settings), status=status)


def last(out):
    return torch.load(out / "last.pt", weights_only=True)


def same_weights(first, second):
    pairs = [(first["weights"], second["weights"]), (first["training"]["model"], second["training"]["model"])]
    return all(torch.equal(a[key], b[key]) for a, b in pairs for key in a)


def records(out, event):
    lines = (out / "metrics.jsonl").read_text().split("\n")[:-1] if (out / "metrics.jsonl").exists() else []
    return [record for record in map(json.loads, lines) if record["event"] == event]
