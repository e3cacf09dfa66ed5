"""Train a network to predict layouts in which no boxes overlap. Needs PyTorch.

Given the sizes of five boxes and a spot for each, it lays them out in a room, near their spots and
with neighbours in the list near each other. The layer makes each layout legal from the start.
"""

import numpy as np
import torch

import ontonet as on

BOXES = 5
rules = [on.Within([0, 0], [1, 1]), on.NoOverlap()]
projector = on.Projector(rules, shape=(BOXES, 2), sizes=on.Parameter("sizes"))
repair = on.torch.Repair(projector)

PULL = 0.1  # bench/layer_training.py picks this on the validation rows


def tasks(count, seed):
    """For each box, its size and its spot."""
    rng = np.random.default_rng(seed)
    sizes, spots = rng.uniform(0.15, 0.33, (count, BOXES, 2)), rng.random((count, BOXES, 2))
    return torch.tensor(np.stack([sizes, spots], 1), dtype=torch.float32)


training, validation, test = tasks(20_000, 0), tasks(1000, 1), tasks(1000, 2)


def objective(centres, spots):
    return (centres - spots).square().sum((1, 2)) + centres.diff(dim=1).square().sum((1, 2))


def predict(network, given):
    return 0.5 + network(given - 0.5).unflatten(1, (BOXES, 2))


def train(loss, steps=600):
    """`loss` takes predicted centres, sizes and spots, and gives a number for each row."""
    torch.manual_seed(0)
    network = torch.nn.Sequential(
        torch.nn.Flatten(), torch.nn.Linear(4 * BOXES, 128), torch.nn.ReLU(),
        torch.nn.Linear(128, 128), torch.nn.ReLU(), torch.nn.Linear(128, 2 * BOXES),
    )  # fmt: skip
    optimizer = torch.optim.Adam(network.parameters(), 5e-3, fused=True)
    for rows in torch.randint(len(training), (steps, 64)):
        optimizer.zero_grad()
        loss(predict(network, training[rows]), *training[rows].unbind(1)).sum().backward()
        optimizer.step()
        optimizer.param_groups[0]["lr"] -= 5e-3 / steps
    return network


def through_the_layer(pull):
    layer = on.torch.Repair(projector, pull=pull)
    return lambda x, sizes, spots: objective(layer(x, sizes=sizes), spots)


def intrusions(centres, sizes):
    """How deep each box is in each other box, and in each wall."""
    reach = (sizes[:, None] + sizes[:, :, None]) / 2
    depths = (reach - (centres[:, None] - centres[:, :, None]).abs()).amin(3).triu(1)
    return torch.cat([depths, (centres - 0.5).abs() + sizes / 2 - 0.5], 2).relu()


@torch.no_grad()
def judge(network, given):
    """The mean objective, and the deepest intrusion, after repair."""
    sizes, spots = given.double().unbind(1)
    centres = repair(predict(network, given).double(), sizes=sizes)
    return float(objective(centres, spots).mean()), float(intrusions(centres, sizes).max())


if __name__ == "__main__":
    before, after = (judge(train(through_the_layer(PULL), steps), test) for steps in (0, 600))
    for name, (cost, depth) in {"Untrained": before, "Trained": after}.items():
        print(f"{name}: objective {cost:.3f} on new rows; the deepest overlap is {depth:.0e}")
    assert after[0] < 0.7 * before[0] and max(before[1], after[1]) < 1e-6
