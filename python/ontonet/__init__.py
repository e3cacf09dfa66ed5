"""Repair layouts and states so that they obey rules, or name the rules that conflict."""

from ontonet.errors import InputError
from ontonet.logos.curvature import forman_curvature, node_curvature
from ontonet.logos.graphs import SemanticGraph, plot_curvature
from ontonet.logos.loop import Logos, LogosResult, deep_delta
from ontonet.logos.tasks import Observed, paper_task
from ontonet.logos.tuning import Tuned, tune
from ontonet.progress import Progress
from ontonet.scenes.documents import scene_from_dict, scene_to_dict
from ontonet.scenes.files import read_scenes, write_scenes
from ontonet.scenes.result import Conflict, Result, Status, Violation
from ontonet.scenes.rules.base import Rule
from ontonet.scenes.rules.custom import Custom, check_gradient
from ontonet.scenes.rules.directions import Aligned, Facing
from ontonet.scenes.rules.distances import Distance, Far, Near, NoOverlap
from ontonet.scenes.rules.logic import AllOf, AnyOf
from ontonet.scenes.rules.regions import AgainstWall, KeepOut, Within
from ontonet.scenes.rules.relations import (
    Above,
    Behind,
    Below,
    InFrontOf,
    Inside,
    LeftOf,
    On,
    Order,
    RightOf,
    SideOf,
)
from ontonet.scenes.rules.states import Exclusive, Implies, Linear, NormBound
from ontonet.scenes.scene import Scene
from ontonet.scenes.schema import scene_schema
from ontonet.scenes.solve import check, repair, repair_many

__version__ = "0.1.0"

__all__ = [
    "Above",
    "AgainstWall",
    "Aligned",
    "AllOf",
    "AnyOf",
    "Behind",
    "Below",
    "Conflict",
    "Custom",
    "Distance",
    "Exclusive",
    "Facing",
    "Far",
    "Implies",
    "InFrontOf",
    "InputError",
    "Inside",
    "KeepOut",
    "LeftOf",
    "Linear",
    "Logos",
    "LogosResult",
    "Near",
    "NoOverlap",
    "NormBound",
    "Observed",
    "On",
    "Order",
    "Progress",
    "Result",
    "RightOf",
    "Rule",
    "Scene",
    "SemanticGraph",
    "SideOf",
    "Status",
    "Tuned",
    "Violation",
    "Within",
    "check",
    "check_gradient",
    "deep_delta",
    "forman_curvature",
    "node_curvature",
    "paper_task",
    "plot_curvature",
    "read_scenes",
    "repair",
    "repair_many",
    "scene_from_dict",
    "scene_schema",
    "scene_to_dict",
    "tune",
    "write_scenes",
]
