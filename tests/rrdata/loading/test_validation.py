import numpy as np

import rrdata
from rrdata.imaging import MEAN_COLOUR
from tests.support import GREY, inner, painted


def test_photos_come_whole_in_order_with_their_own_sizes_and_regions():
    wide = painted([[20, 10, 40, 30]], [3], size=(100, 40), ignored=[[60, 0, 90, 30]], name="wide")
    data = [wide, painted([], [], size=(30, 50), name="tall"), wide]
    first, second = rrdata.ValidationLoader(data, batch_size=2, scale=1.5)
    assert (first.images.shape, second.images.shape) == ((2, 3, 96, 160), (1, 3, 64, 160))
    assert (first.names, first.sizes) == (["wide", "tall"], [(100, 40), (30, 50)])
    assert first.ignored[0].tolist() == [[60, 0, 90, 30]]
    image = first.images[0].permute(1, 2, 0).numpy()
    assert (inner(image, first.boxes[0][0] * first.scale) == (250, 0, 0)).all()
    assert (inner(image, first.ignored[0][0] * first.scale) == GREY).all()
    assert np.array_equal(image[-1, -1], MEAN_COLOUR)
