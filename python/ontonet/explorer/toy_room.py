"""The scene on which the explorer opens."""

import ontonet as on

_FURNITURE = {  # class: size, and the place of each
    "sofa": ((2.2, 0.9), [(1.6, 0.6)]),
    "armchair": ((0.8, 0.8), [(3.4, 1.4), (0.5, 2.0)]),
    "coffee table": ((1.1, 0.6), [(1.7, 1.8)]),
    "dining table": ((1.8, 1.0), [(5.6, 3.4)]),
    "chair": ((0.45, 0.45), [(5.1, 2.8), (6.1, 2.8), (5.1, 4.0), (6.1, 4.0), (1.2, 3.9)]),
    "desk": ((1.4, 0.7), [(1.2, 4.6)]),
    "shelf": ((1.0, 0.35), [(2.9, 4.8), (3.8, 4.7)]),
    "sideboard": ((0.5, 1.6), [(7.8, 3.4)]),
    "lamp": ((0.35, 0.35), [(2.8, 0.4), (0.3, 3.2)]),
    "plant": ((0.5, 0.5), [(7.6, 0.5), (4.3, 0.4), (7.6, 4.6)]),
    "piano": ((1.5, 0.6), [(6.3, 1.2)]),
}
_KINDS = {"seat": ["sofa", "armchair", "chair"], "table": ["coffee table", "dining table", "desk"]}


def toy_room() -> on.Scene:
    items = [
        (f"{kind} {number + 1}" if places[1:] else kind, kind, size, place)
        for kind, (size, places) in _FURNITURE.items()
        for number, place in enumerate(places)
    ]
    names, classes, sizes, positions = zip(*items, strict=True)
    others = [kind for kind in _FURNITURE if not any(kind in kinds for kinds in _KINDS.values())]
    rules = [
        on.Within([0, 0], [8, 5]),
        on.NoOverlap(allow=[("chair", "table")]),
        on.KeepOut([4.8, 0], [5.8, 0.9]),
        on.InFrontOf("coffee table", "sofa", gap=0.3),
    ]
    ontology = on.Ontology.from_dict([_KINDS, *others])
    return on.Scene(
        positions,
        sizes=sizes,
        names=names,
        classes=classes,
        rules=rules,
        ontology=ontology,
        id="living room",
    )
