"""Train and score a small CenterNet in a loop of your own: python examples/own_centernet.py [DATA]"""

import sys

import torch
from torch import nn

import rrdata
import rrtrain
from rrdata.demo.dataset import cached_demo

STEPS = 150


def block(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU())


class CenterNet(nn.Module):
    """Heatmap logits, log sizes and offsets at stride 4."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.body = nn.Sequential(block(3, 16, 2), block(16, 32, 2), block(32, 32, 1, 2), block(32, 32, 1, 3))
        self.head = nn.Conv2d(32, classes + 4, 1)
        nn.init.constant_(self.head.bias[:classes], -4)  # most cells are background

    def forward(self, images: torch.Tensor) -> list[torch.Tensor]:
        return self.head(self.body(rrdata.Normalize()(images))).tensor_split([-4, -2], dim=1)


def main(root: str) -> None:
    torch.manual_seed(0)
    train, val = rrdata.open_dataset(root, "train"), rrdata.open_dataset(root, "val")
    model = CenterNet(len(train.classes))
    optimiser = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.03, total_steps=STEPS)

    recipe = rrdata.train_recipe(donors=train, crop=192, scales=[0.9, 1, 1.1])
    for batch in rrdata.make_loader(train, recipe, batch_size=4).steps(STEPS):
        losses = rrtrain.heatmap_losses(*model(batch.images), batch, log_sizes=True)
        optimiser.zero_grad()
        sum(losses).backward()
        optimiser.step()
        schedule.step()

    results = {}
    with torch.inference_mode():
        for batch in rrdata.ValidationLoader(val):
            found = rrtrain.decode_heatmaps(*model.eval()(batch.images), log_sizes=True)
            for name, (boxes, scores, labels) in zip(batch.names, found, strict=True):
                scores = rrdata.soft_nms(boxes, scores, labels, min_score=0.01)
                kept = scores > 0
                results[name] = boxes[kept] / batch.scale, scores[kept], labels[kept]
    overall = rrtrain.score(results, val).overall
    print(f"AP {overall['AP']:.1f}, AP50 {overall['AP50']:.1f}")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else cached_demo())
