"""FillDuck before a transformers image processor, feeding a few steps of a small DETR."""

import os

os.environ["HF_HUB_OFFLINE"] = "1"

import torch
from transformers import DetrConfig, DetrForObjectDetection, DetrImageProcessor, ResNetConfig

import rrdata
from rrdata.adapters.transformers import FillDuck, to_coco
from rrdata.demo.dataset import cached_demo


def small_detr(classes: int) -> DetrForObjectDetection:
    backbone = ResNetConfig(
        embedding_size=16, hidden_sizes=[16, 32, 32, 64], depths=[1] * 4, layer_type="basic"
    )
    config = DetrConfig(
        backbone_config=backbone,
        num_labels=classes,
        num_queries=300,  # DETR trains on at most this many boxes an image, and its default is 100
        d_model=32,
        encoder_layers=1,
        decoder_layers=1,
        encoder_ffn_dim=64,
        decoder_ffn_dim=64,
    )
    return DetrForObjectDetection(config).train()


def main() -> None:
    torch.manual_seed(0)
    data = rrdata.open_dataset(cached_demo())
    fillduck = FillDuck(donors=data)
    processor = DetrImageProcessor(size={"shortest_edge": 256, "longest_edge": 512})
    model = small_detr(len(data.classes))
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-4)

    for step in range(3):
        image, target = to_coco(data[step], image_id=step)  # stands in for your own COCO loading
        real = len(target["annotations"])
        image, target = fillduck(image, target)
        inputs = processor(images=image, annotations=target, return_tensors="pt")

        loss = model(**inputs).loss
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        trained_on = min(len(inputs["labels"][0]["boxes"]), model.config.num_queries)
        total = len(target["annotations"])
        print(f"step {step}: loss {loss.item():.3f}, {total - real} pasted, {total - trained_on} lost")


if __name__ == "__main__":
    main()
