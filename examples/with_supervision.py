"""Hand detections to supervision, and draw them: python examples/with_supervision.py RUN IMAGE OUT.png"""

import sys
from pathlib import Path

import numpy as np
import supervision as sv
from PIL import Image, ImageOps

import rrtrain


def main(run: str, image: str, out: str, min_score: float = 0.25) -> sv.Detections:
    detector = rrtrain.load(run)
    boxes, scores, labels = detector.predict(image, min_score)
    names = np.array(detector.classes)[labels]
    detections = sv.Detections(boxes, confidence=scores, class_id=labels, data={"class_name": names})

    picture = ImageOps.exif_transpose(Image.open(image)).convert("RGB")  # boxes are in the upright photo
    for annotator in sv.BoxAnnotator(thickness=1), sv.LabelAnnotator(text_scale=0.3, text_padding=1):
        picture = annotator.annotate(picture, detections)
    with Path(out).open("xb") as file:
        picture.save(file)
    return detections


if __name__ == "__main__":
    print(f"drew {len(main(*sys.argv[1:4]))} objects")
