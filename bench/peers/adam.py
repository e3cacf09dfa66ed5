"""Adam on penalties in PyTorch, as layout systems do it, with each kind of rule vectorised."""

import time
from collections import defaultdict

import numpy as np
import torch
from checker import SIDES

STEPS, GOOD_ENOUGH = 400, 1e-2  # it stops once no rule is off by a centimetre
torch.set_num_threads(1)


class Penalties:
    def __init__(self, scene):
        self.scene = scene
        self.half = torch.tensor(scene.sizes / 2 + scene.radii[:, None])  # a ball counts as its box
        self.groups = defaultdict(list)
        self.either = []
        for rule in scene.rules[3:]:
            if rule.word == "any_of":
                self.either.append([self._file(part, optional=True) for part in rule.rules])
            else:
                self._file(rule, optional=False)
        self.groups = {
            key: [torch.tensor(np.array(c)) for c in zip(*rows, strict=True)]
            for key, rows in self.groups.items()
        }
        pairs = np.array(np.triu_indices(len(scene), 1))
        stacked = {frozenset((rule.a, rule.b)) for rule in scene.rules if rule.word == "on"}
        self.pairs = torch.tensor(
            pairs[:, [frozenset(pair) not in stacked for pair in pairs.T.tolist()]]
        )
        within, _, door = scene.rules[:3]
        ring = np.array(within.outline(scene), float)
        self.corner = torch.tensor(ring.max(axis=0))
        zones = [(door.lower, door.upper)] + [(ring[3], ring.max(axis=0) + 9)] * (len(ring) > 4)
        self.zones = torch.tensor(np.array(zones, float))
        along = np.roll(ring, -1, axis=0) - ring
        self.wall_start, self.wall_length = torch.tensor(ring), torch.tensor(np.hypot(*along.T))
        self.wall_along = torch.tensor(along) / self.wall_length[:, None]

    def _file(self, rule, optional):
        word, numbers = rule.word, [0.0] * 4
        if word in SIDES:
            axis, sense = SIDES[word]
            word, numbers = "side", [rule.gap, *sense * np.eye(2)[axis], rule.frame == "target"]
        elif word == "order":
            numbers[:3] = rule.gap, *np.eye(2)[rule.axis]
        elif word in ("near", "far", "distance"):
            numbers[:2] = getattr(rule, "min", -1e9), getattr(rule, "max", 1e9)
            word = "distance" if word == "distance" else "gap"
        elif word == "facing":
            numbers[0] = np.radians(rule.max_angle)
        self.groups[word].append(
            (rule.a, getattr(rule, "b", 0), np.array(numbers, float), not optional)
        )
        return word, len(self.groups[word]) - 1

    def __call__(self, x, yaw):
        right = torch.stack([yaw.cos(), yaw.sin()], 1)
        axes, plan, half = (
            torch.stack([right, right.flip(1) * torch.tensor([-1, 1])], 1),
            x[:, :2],
            self.half,
        )

        def reach(i, normals):  # normals: pairs × k × 2
            return ((normals @ axes[i].mT).abs() * half[i, None, :2]).sum(2)

        def clearance(a, b):
            normals = torch.cat([axes[a], axes[b]], 1)
            flat = (
                (normals @ (plan[a] - plan[b])[..., None])[..., 0].abs()
                - reach(a, normals)
                - reach(b, normals)
            )
            return torch.maximum(flat.amax(1), (x[a, 2] - x[b, 2]).abs() - half[a, 2] - half[b, 2])

        extent = (axes.abs() * half[:, :2, None]).sum(1)
        low, high = plan - extent, plan + extent
        in_zone = torch.minimum(
            high[:, None] - self.zones[:, 0], self.zones[:, 1] - low[:, None]
        ).amin(2)
        misses = [
            -clearance(*self.pairs),
            -low.ravel(),
            (high - self.corner).ravel(),
            in_zone.ravel(),
        ]
        found = {}
        for word, (a, b, numbers, required) in self.groups.items():
            offset = plan[a] - plan[b]
            if word == "side":
                normal = torch.where(
                    numbers[:, 3:, None] > 0, numbers[:, None, 1:3] @ axes[b], numbers[:, None, 1:3]
                )
                miss = (
                    numbers[:, 0]
                    + (reach(a, normal) + reach(b, normal))[:, 0]
                    - (normal[:, 0] * offset).sum(1)
                )
            elif word == "order":
                miss = numbers[:, 0] + (numbers[:, 1:3] * offset).sum(1)
            elif word in ("gap", "distance"):
                length = clearance(a, b) if word == "gap" else (x[a] - x[b]).norm(dim=1)
                miss = torch.maximum(numbers[:, 0] - length, length - numbers[:, 1])
            elif word == "facing":
                local = -(axes[a] @ offset[..., None])[..., 0]
                miss = torch.atan2(local[:, 0], local[:, 1]).abs() - numbers[:, 0]
            elif word == "aligned":
                miss = (right[a] - right[b]).norm(dim=1)
            elif word == "against_wall":
                relative, inward = (
                    plan[a, None] - self.wall_start,
                    self.wall_along.flip(1) * torch.tensor([-1, 1]),
                )
                at = (relative * self.wall_along).sum(2)
                off = ((relative * inward).sum(2) - half[a, 1:2]).abs() + (
                    right[a, None] - self.wall_along
                ).norm(dim=2)
                miss = (off + (-at).relu() + (at - self.wall_length).relu()).amin(1)
            else:
                local, own = (axes[b] @ offset[..., None])[..., 0].abs(), reach(a, axes[b])
                height = (x[a, 2] - x[b, 2] - half[a, 2] - half[b, 2]).abs()
                on_top = (local + own - half[b, :2]).relu().sum(1) + height
                beside = (own[:, 0] + half[b, 0] - local[:, 0]).relu() + (
                    local[:, 1] - half[b, 1]
                ).relu()
                miss = on_top if word == "on" else beside
            found[word] = miss
            misses.append(miss[required])
        misses += [
            torch.stack([found[w][k] for w, k in options]).amin(0, True) for options in self.either
        ]
        return torch.cat(misses).relu()


def adam(scene):
    """Whether it got within a centimetre of every rule, and its seconds."""
    penalties = Penalties(scene)
    start, start_yaw = torch.tensor(scene.positions), torch.tensor(np.radians(scene.yaw))
    asked = np.isin(
        np.arange(len(scene)), np.concatenate([rule.turned(scene) for rule in scene.rules])
    )
    free, turns = torch.tensor(~scene.locked), torch.tensor(asked | (scene.turn >= 2))
    move, turn = (
        torch.zeros_like(start, requires_grad=True),
        torch.zeros_like(start_yaw, requires_grad=True),
    )
    optimiser = torch.optim.Adam([move, turn], lr=0.08)
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimiser, 0.02 ** (1 / STEPS))
    began = time.perf_counter()
    for _ in range(STEPS):
        misses = penalties(start + move * free, start_yaw + turn * turns)
        if misses.max() <= GOOD_ENOUGH:
            break
        optimiser.zero_grad()
        (misses.sum() + 0.02 * move.square().sum()).backward()
        optimiser.step()
        schedule.step()
    return bool(misses.max() <= GOOD_ENOUGH), time.perf_counter() - began
