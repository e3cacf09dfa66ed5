"""Measures a labelling with Shapely, from the pixels that matplotlib reports."""

import numpy as np
import shapely


def boxes_of(texts):
    """The lower and upper corners of each text, without an annotation's arrow."""
    from matplotlib.text import Text

    return np.array([Text.get_window_extent(text).get_points() for text in texts])


def _pairs(shapes, predicate):
    first, second = shapely.STRtree(shapes).query(shapes, predicate)
    return int((first < second).sum())


def solids(boxes):
    return shapely.box(*(boxes[:, 0] + 0.01).T, *(boxes[:, 1] - 0.01).T)


def overlaps(boxes):
    return _pairs(solids(boxes), "intersects")


def covered(boxes, shapes):
    """How many of the boxes lie on any of the shapes."""
    return len(set(shapely.STRtree(shapes).query(solids(boxes), "intersects")[0]))


def leaders(boxes, anchors):
    """The lengths of the lines from each anchor to the nearest point of its box; and crossings."""
    lines = shapely.linestrings(np.stack([anchors, anchors.clip(boxes[:, 0], boxes[:, 1])], axis=1))
    return shapely.length(lines), _pairs(lines, "crosses")
