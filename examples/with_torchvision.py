"""FillDuck inside v2.Compose, feeding a few steps of a small torchvision detector."""

from itertools import islice

import torch
from torch.utils.data import DataLoader
from torchvision.models.detection import fasterrcnn_mobilenet_v3_large_320_fpn
from torchvision.transforms import v2

import rrdata
from rrdata.adapters.torchvision import DetectionDataset, FillDuck, collate
from rrdata.demo.dataset import cached_demo


def main() -> None:
    torch.manual_seed(0)
    data = rrdata.open_dataset(cached_demo())
    transforms = v2.Compose(
        [
            FillDuck(donors=data),
            v2.RandomHorizontalFlip(),
            v2.ToDtype(torch.float32, scale=True),
        ]
    )
    # Any dataset of (image, target) will do; this one also brings the cached road maps.
    dataset = DetectionDataset(data, transforms=transforms, road=True)
    loader = DataLoader(dataset, batch_size=2, shuffle=True, collate_fn=collate)

    model = fasterrcnn_mobilenet_v3_large_320_fpn(
        weights_backbone=None, num_classes=len(data.classes) + 1, box_batch_size_per_image=32
    )
    optimiser = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)
    for step, (images, targets) in enumerate(islice(loader, 3)):
        loss = sum(model(images, targets).values())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        pasted = sum(len(target["boxes"]) - len(data[target["image_id"]].boxes) for target in targets)
        print(f"step {step}: loss {loss.item():.3f}, {pasted} pasted")


if __name__ == "__main__":
    main()
