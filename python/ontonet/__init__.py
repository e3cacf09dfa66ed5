"""Repair states so that they obey rules, and learn a taxonomy in stages."""

from importlib import import_module
from typing import TYPE_CHECKING

from ontonet.errors import InputError
from ontonet.ontology.graph import Ontology
from ontonet.progress import Progress
from ontonet.rules.base import Rule
from ontonet.rules.clearance import Clearance
from ontonet.rules.coherence import Coherent
from ontonet.rules.custom import Custom, check_gradient
from ontonet.rules.directions import Aligned, Facing
from ontonet.rules.distances import Distance, Far, Near, NoOverlap
from ontonet.rules.formulas import Formulas
from ontonet.rules.logic import AllOf, AnyOf
from ontonet.rules.parameter import Parameter
from ontonet.rules.reachable import Reachable
from ontonet.rules.regions import KeepOut, MaxMove, Within
from ontonet.rules.relations import (
    Above,
    Behind,
    Below,
    InFrontOf,
    Inside,
    LeftOf,
    On,
    Order,
    Over,
    RightOf,
    SideOf,
)
from ontonet.rules.states import Exclusive, Implies, Linear, NormBound
from ontonet.rules.walls import AgainstWall
from ontonet.scenes.result import Conflict, Result, Status, Violation, Walkway
from ontonet.scenes.scene import Scene
from ontonet.scenes.selection import Some
from ontonet.scenes.solve import check, repair, repair_many

if TYPE_CHECKING:
    from ontonet.labels.place import place_labels
    from ontonet.learning.classifier import OntologyClassifier
    from ontonet.learning.history import History
    from ontonet.learning.metrics import forgetting_scores, hierarchical_scores
    from ontonet.learning.toy import toy_world
    from ontonet.logos.curvature import forman_curvature, node_curvature
    from ontonet.logos.graphs import SemanticGraph, plot_curvature
    from ontonet.logos.loop import Logos, LogosResult, deep_delta
    from ontonet.logos.tasks import Observed, paper_task
    from ontonet.logos.tuning import Tuned, tune
    from ontonet.projector import Batch, Projector
    from ontonet.scenes.documents import scene_from_dict, scene_to_dict
    from ontonet.scenes.files import read_scenes, write_scenes
    from ontonet.scenes.schema import scene_schema
    from ontonet.scores import coherent_scores
    from ontonet.tables.repair import TableResult, check_table, repair_table
else:
    # A program waits only for what it uses. scikit-learn and Arrow alone take a second to import.
    _LAZY = {
        "labels.place": ["place_labels"],
        "learning.classifier": ["OntologyClassifier"],
        "learning.history": ["History"],
        "learning.metrics": ["forgetting_scores", "hierarchical_scores"],
        "learning.toy": ["toy_world"],
        "logos.curvature": ["forman_curvature", "node_curvature"],
        "logos.graphs": ["SemanticGraph", "plot_curvature"],
        "logos.loop": ["Logos", "LogosResult", "deep_delta"],
        "logos.tasks": ["Observed", "paper_task"],
        "logos.tuning": ["Tuned", "tune"],
        "projector": ["Batch", "Projector"],
        "scenes.documents": ["scene_from_dict", "scene_to_dict"],
        "scenes.files": ["read_scenes", "write_scenes"],
        "scenes.schema": ["scene_schema"],
        "scores": ["coherent_scores"],
        "tables.repair": ["TableResult", "check_table", "repair_table"],
    }

    def __getattr__(name):
        if name in ("torch", "jax"):
            return import_module(f"ontonet.{name}")
        for module, names in _LAZY.items():
            if name in names:
                globals()[name] = getattr(import_module(f"ontonet.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'ontonet' has no attribute {name!r}")

    def __dir__():
        return [*__all__, "__version__"]


__version__ = "0.2.0"

__all__ = [
    "Above",
    "AgainstWall",
    "Aligned",
    "AllOf",
    "AnyOf",
    "Batch",
    "Behind",
    "Below",
    "Clearance",
    "Coherent",
    "Conflict",
    "Custom",
    "Distance",
    "Exclusive",
    "Facing",
    "Far",
    "Formulas",
    "History",
    "Implies",
    "InFrontOf",
    "InputError",
    "Inside",
    "KeepOut",
    "LeftOf",
    "Linear",
    "Logos",
    "LogosResult",
    "MaxMove",
    "Near",
    "NoOverlap",
    "NormBound",
    "Observed",
    "On",
    "Ontology",
    "OntologyClassifier",
    "Order",
    "Over",
    "Parameter",
    "Progress",
    "Projector",
    "Reachable",
    "Result",
    "RightOf",
    "Rule",
    "Scene",
    "SemanticGraph",
    "SideOf",
    "Some",
    "Status",
    "TableResult",
    "Tuned",
    "Violation",
    "Walkway",
    "Within",
    "check",
    "check_gradient",
    "check_table",
    "coherent_scores",
    "deep_delta",
    "forgetting_scores",
    "forman_curvature",
    "hierarchical_scores",
    "node_curvature",
    "paper_task",
    "place_labels",
    "plot_curvature",
    "read_scenes",
    "repair",
    "repair_many",
    "repair_table",
    "scene_from_dict",
    "scene_schema",
    "scene_to_dict",
    "toy_world",
    "tune",
    "write_scenes",
]
