"""A schema of rooms that the structured output of language models accepts.

It has no recursion, no references and no optional keys, and few unions. Rules that take the same
keys share one entry, which keeps the grammar that a vendor compiles from it small.
"""

from ontonet.rules.regions import WALL_NORMALS
from ontonet.scenes.keys import Document


def small_schema() -> Document:
    box = _record(
        "A solid box.",
        name=_of("string", "Unique in the scene. Rules refer to the object by it."),
        **{"class": _of("string", "The kind of object, such as chair.")},
        position=_list("The centre, as [x, y, z]. On the floor, z is half the height."),
        size=_list("The full width, depth and height, before turning."),
        yaw=_of("number", "Degrees, anticlockwise from above. At 0 the front faces +y."),
        locked=_list(
            'Axes along which it must not move: ["z"] if it stands on the floor, [] if it rests '
            "on another object, and all three if it is built in.",
            {"type": "string", "enum": ["x", "y", "z"]},
        ),
    )
    return _record(
        "Objects in a room, and the rules that they must obey. x runs to the right, y to the "
        "front and z up. Every length is in the same unit.",
        objects=_list("Every object, about where it should stand.", box),
        rules=_list("Usually one within, one no_overlap, and the relations.", {"anyOf": _rules()}),
    )


def _rules() -> list[Document]:
    a = _of("string", "The name of the object to place, or a class for all its objects.")
    b = _of("string", "The name of the object that a is placed by.")
    gap = _of("number", "The least space between their surfaces; 0 lets them touch.")
    return [
        _rule(
            "within: every object lies wholly in this box, the room. keep_out: no object enters "
            "this box, such as the space before a door.",
            "within keep_out",
            lower=_list("The corner with the least coordinates, as [x, y, z]."),
            upper=_list("The opposite corner, as [x, y, z]."),
        ),
        _rule("No two objects overlap.", "no_overlap", gap=gap),
        _rule(
            "a stands with its back against a wall. It needs a within rule.",
            "against_wall",
            a=a,
            wall={
                "description": "left has the least x, and back the least y. null is any wall.",
                "anyOf": [{"type": "string", "enum": list(WALL_NORMALS)}, {"type": "null"}],
            },
        ),
        _rule(
            "a lies wholly to that side of b: left_of is -x, right_of +x, in_front_of +y, "
            "behind -y, above +z and below -z.",
            "left_of right_of in_front_of behind above below",
            a=a,
            b=b,
            gap=gap,
            frame=_of("string", "Whose axes: world for the room's, target for b's own.")
            | {"enum": ["world", "target"]},
        ),
        _rule(
            "on: a rests on top of b. inside: a lies within b. side_of: a stands at b's own left "
            "or right. facing: a's front points at b. aligned: a points the way that b does.",
            "on inside side_of facing aligned",
            a=a,
            b=b,
        ),
        _rule(
            "a is close to b.",
            "near",
            a=a,
            b=b,
            max=_of("number", "The most space between their surfaces."),
        ),
        _rule("a keeps away from b.", "far", a=a, b=b, min=gap),
    ]


def _of(kind: str, description: str) -> Document:
    return {"type": kind, "description": description}


def _list(description: str, items: Document | None = None) -> Document:
    return _of("array", description) | {"items": items or {"type": "number"}}


def _record(description: str, **properties: Document) -> Document:
    closed = {"required": list(properties), "additionalProperties": False}
    return _of("object", description) | {"properties": properties} | closed


def _rule(description: str, words: str, **properties: Document) -> Document:
    word = _of("string", "The kind of rule.") | {"enum": words.split()}
    return _record(description, rule=word, **properties)
