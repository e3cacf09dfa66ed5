"""Objects in plan, as Shapely geometry."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ontonet.checks import Floats, brief
from ontonet.errors import InputError, located
from ontonet.scenes.objects import Objects
from ontonet.scenes.outlines import is_geometry, placed, read_outline
from ontonet.scenes.shapes import box_in_plan

type Geometries = NDArray[np.object_]


def split_geometries(given: Any) -> tuple[Geometries, Floats, list[Any]]:
    """The geometries, their centroids, and their outlines round those. A point has none."""
    import shapely

    if (is_geometry(given) and not hasattr(given, "__len__")) or not np.iterable(given):
        raise InputError(f"geometries must be a list of Shapely geometries; got {brief(given)}")
    checked = []
    for index, geometry in enumerate(given):
        with located(f"object {index}"):
            checked.append(read_outline(geometry, "the geometry"))
    geometries = np.array(checked, object)
    centroids = shapely.get_coordinates(shapely.centroid(geometries))
    outlines = [
        None if geometry.geom_type == "Point" else placed(geometry, -centroid)
        for geometry, centroid in zip(geometries, centroids, strict=True)
    ]
    return geometries, centroids, outlines


def geometries_at(scene: Objects, positions: Floats, yaw: Floats) -> Geometries:
    """Each object's footprint. A ball has its centre, as a point does."""
    if scene.dim == 1:
        raise InputError("geometries need a scene of at least 2 dimensions")
    geometries = np.empty(len(scene), object)
    for index, shape in enumerate(scene.shapes):
        half = scene.sizes[index, :2] / 2
        own = box_in_plan(-half, half) if shape is None else shape.footprint
        geometries[index] = placed(own, positions[index, :2], yaw[index])
    if scene._sources is not None:  # what has not moved keeps every bit
        given, centroids = scene._sources
        unmoved = (positions == centroids).all(axis=1) & (yaw == 0)
        geometries[unmoved] = given[unmoved]
    return geometries
