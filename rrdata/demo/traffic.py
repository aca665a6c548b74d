"""Choosing where vehicles and people stand, so that all of them can be seen."""

from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from rrdata.demo import models
from rrdata.demo.camera import HEIGHT, WIDTH, Bytes, Camera, Floats
from rrdata.demo.mesh import Solid
from rrdata.demo.town import BAY_LENGTH, BAY_WIDTH, BAYS, CYCLE_LANE, LANE, LOT, REACH, Town

_COUNTS = {  # least and most; large things first, while there is room
    models.BUS: (2, 3),
    models.TRUCK: (2, 3),
    models.OTHER: (0, 1),
    models.VAN: (3, 4),
    models.AWNING_TRICYCLE: (2, 2),
    models.TRICYCLE: (2, 2),
    models.BICYCLE: (2, 2),
    models.MOTOR: (3, 5),
    models.CAR: (6, 11),
    models.PEDESTRIAN: (8, 14),
}
_RIDDEN = {models.BICYCLE: 0.65, models.MOTOR: 0.75, models.TRICYCLE: 0.7}
_ATTEMPTS = 40
_MOST_COVERED = 0.12  # of a new object's box


class Actor(NamedTuple):
    category: int
    solid: Solid


class Traffic:
    """`actors` are labelled one by one; each of `clusters` is an ignored region."""

    def __init__(self, town: Town, camera: Camera, taken: Bytes, rng: np.random.Generator) -> None:
        """`taken` is 1 where scenery fills the picture; what is placed here is added to it."""
        self._town, self._camera, self._taken, self._rng = town, camera, taken, rng
        self.actors: list[Actor] = []
        self.clusters: list[list[Solid]] = []
        if rng.random() < 0.8:
            self._park_cars()
        if rng.random() < (0.4 if self.clusters else 0.85):
            self._gather_crowd()
        lanes = self._along_streets([-(lane + 0.5) * LANE - CYCLE_LANE for lane in range(2)])
        cycle_lanes, pavements = self._along_streets([-CYCLE_LANE / 2]), self._along_streets([1.3, 2.6])
        footways = np.concatenate([pavements, self._open_spaces()])
        for category, (least, most) in _COUNTS.items():
            for _ in range(rng.integers(least, most + 1)):
                if rng.random() < _RIDDEN.get(category, 0):
                    self._add([category, models.RIDER], cycle_lanes if rng.random() < 0.7 else lanes)
                else:
                    self._add([category], footways if category in (*_RIDDEN, models.PEDESTRIAN) else lanes)

    def _along_streets(self, kerb_offsets: list[float]) -> Floats:
        """Poses (x, y, heading) that keep to the right, at these distances outside the kerb."""
        poses = []
        for quarter, offset in product(range(4), kerb_offsets):
            heading, across = quarter * np.pi / 2, self._town.kerb(quarter % 2) + offset
            along = np.arange(-REACH, REACH, 0.7)
            if 0 < offset < 2:  # only the outer footway lines up with the crossings
                along = along[np.abs(along) > self._town.kerb(1 - quarter % 2)]
            elif quarter % 2:  # the side street waits at the lights
                along = along[np.abs(along) > self._town.kerb(0) + 8]
            if across > 0:
                spots = (along - 1j * across) * np.exp(1j * heading)
                poses.append(np.column_stack([spots.real, spots.imag, np.full(len(spots), heading)]))
        return self._in_view(np.concatenate(poses))

    def _open_spaces(self) -> Floats:
        spots = self._town.lot("plaza")[:2] + self._rng.uniform(-0.42, 0.42, (250, 2)) * LOT
        return self._in_view(np.column_stack([spots, self._rng.uniform(0, 2 * np.pi, len(spots))]))

    def _in_view(self, poses: Floats) -> Floats:
        """Thins out distant poses too, which would otherwise crowd the top of the picture."""
        scale = self._camera.project(poses[:, :2])[1]
        return poses[self._camera.sees(poses[:, :2]) & (self._rng.uniform(0, 14, len(poses)) < scale)]

    def _add(self, categories: list[int], poses: Floats) -> None:
        meshes = [models.random_model(category, self._rng) for category in categories]
        for x, y, heading in self._rng.choice(poses, _ATTEMPTS).tolist():
            heading += self._rng.normal(0, 0.5 if categories[0] == models.PEDESTRIAN else 0.03)
            bearing = np.arctan2(y - self._camera.position[1], x - self._camera.position[0])
            if categories[0] in _RIDDEN and abs(np.sin(heading - bearing)) < 0.45:
                continue  # end on, it is a sliver behind its rider
            solids = [Solid.place(mesh, self._camera, x, y, heading) for mesh in meshes]
            if all(self._is_free(solid.box) for solid in solids):
                for category, solid in zip(categories, solids, strict=True):
                    self.actors.append(Actor(category, solid))
                    self._window(solid.box)[:] = 1
                return

    def _park_cars(self) -> None:
        lot, length = self._town.lot("car park"), int(self._rng.integers(3, 6))
        first = int(self._rng.integers(BAYS - length + 1))
        bays = [
            (lot.x + (bay + 0.5 - BAYS / 2) * BAY_WIDTH, lot.y + side * BAY_LENGTH / 2, -side * np.pi / 2)
            for bay, side in product(range(first, first + length), (-1, 1))
        ]
        self._add_cluster(models.CAR, np.array(bays))

    def _gather_crowd(self) -> None:
        centre = self._town.lot("plaza")[:2] + self._rng.uniform(-5, 5, 2)
        index = np.arange(self._rng.integers(12, 19))
        spots = 0.85 * np.sqrt(index) * np.exp(2.4j * index)  # a sunflower's packing
        headings = self._rng.uniform(0, 2 * np.pi, len(index))
        poses = np.column_stack([centre[0] + spots.real, centre[1] + spots.imag, headings])
        self._add_cluster(models.PEDESTRIAN, poses)

    def _add_cluster(self, category: int, poses: Floats) -> None:
        members = [
            Solid.place(models.random_model(category, self._rng), self._camera, *pose) for pose in poses
        ]
        members = [solid for solid in members if self._is_free(solid.box)]
        if len(members) >= 4:
            self.clusters.append(members)
            self._window(bounds(members))[:] = 1

    def _is_free(self, box: Floats) -> bool:
        window, area = self._window(box), (box[2] - box[0]) * (box[3] - box[1])
        in_picture = window.size > 0.7 * area and min(window.shape) > 9
        return bool(in_picture and np.count_nonzero(window) <= _MOST_COVERED * window.size)

    def _window(self, box: Floats) -> Bytes:
        left, top, right, bottom = (max(round(value), 0) for value in box.tolist())
        return self._taken[top:bottom, left:right]


def bounds(solids: list[Solid]) -> Floats:
    boxes = np.array([solid.box for solid in solids])
    return np.concatenate([boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)])


def silhouettes(solids: list[Solid]) -> Bytes:
    """A mask that is 1 on the convex outlines of the solids."""
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    for solid in solids:
        outline = cv2.convexHull(solid.pixels.astype(np.int32))
        cv2.fillConvexPoly(mask, outline, 1)
        cv2.polylines(mask, [outline], True, 1, 1 + int(2 * solid.mesh.radii[-1] * solid.scale))
    return mask
