"""FillDuck on your own arrays, with no road map and no dataset behind them."""

import numpy as np

import rrdata
from rrdata.demo.dataset import cached_demo


def main() -> None:
    # Stands in for your own loading: (H, W, 3) uint8 RGB, (N, 4) xyxy pixels and (N,) class numbers.
    demo = rrdata.open_dataset(cached_demo())[:8]
    arrays = [(np.array(each.image), np.array(each.boxes), np.array(each.labels)) for each in demo]

    samples = [rrdata.Sample(image=image, boxes=boxes, labels=labels) for image, boxes, labels in arrays]
    rng = np.random.default_rng(0)
    for source, fillduck in {"itself": rrdata.FillDuck(), "donors": rrdata.FillDuck(donors=samples)}.items():
        result = fillduck(samples[0], rng)
        print(f"from {source}: {result.pasted.sum()} pasted, labels {result.labels[result.pasted].tolist()}")


if __name__ == "__main__":
    main()
