"""Train a network to solve a family of non-convex problems, with every output legal. Needs PyTorch.

The problem is DC3's (Donti, Rolnick and Kolter, 2021). Given b,
minimise Σ ½·q·y² + c·sin(y), such that A·y = b and G·y ≤ h. Training needs no solved examples.
"""

import numpy as np
import torch

import ontonet as on

rng = np.random.default_rng(17)
q, c = torch.tensor(rng.random((2, 100)), dtype=torch.float32)
A, G = rng.normal(size=(2, 50, 100))
h = np.abs(G @ np.linalg.pinv(A)).sum(1)  # so that every b from −1 to 1 has a legal y
training, validation, test = torch.tensor(rng.uniform(-1, 1, (10_000, 50))).split([8400, 800, 800])

rules = [on.Linear(A, on.Parameter("b"), on.Parameter("b")), on.Linear(G, upper=h)]
projector = on.Projector(rules, shape=(100,))
repair = on.torch.Repair(projector)

PULL = 0.001  # bench/layer_training.py picks this on the validation rows


def objective(y):
    return (q * y**2 / 2 + c * y.sin()).sum(1)


def train(loss, steps=1500):
    """`loss` takes the network's outputs and inputs, and gives a number for each row."""
    torch.manual_seed(0)
    network = torch.nn.Sequential(
        torch.nn.Linear(50, 200), torch.nn.ReLU(),
        torch.nn.Linear(200, 200), torch.nn.ReLU(),
        torch.nn.Linear(200, 100),
    )  # fmt: skip
    optimizer = torch.optim.Adam(network.parameters(), 3e-3, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for rows in torch.randint(len(training), (steps, 256)):
        b = training[rows].float()
        optimizer.zero_grad()
        loss(network(b), b).sum().backward()  # a sum, because each row has its own pull
        optimizer.step()
        schedule.step()
    return network


def through_the_layer(pull):
    layer = on.torch.Repair(projector, pull=pull)
    return lambda x, b: objective(layer(x, b=b))


def local_optimum(b):
    """By projected gradient descent, for each row."""
    y = torch.zeros(len(b), 100, dtype=torch.float64)
    for _ in range(200):
        y = repair(y - (q * y + c * y.cos()), b=b)
    return objective(y)


@torch.no_grad()
def judge(network, b, best):
    """The mean gap to the local optimum, and the largest violation, after repair."""
    y = repair(network(b.float()).double(), b=b)
    violation = max(abs(y.numpy() @ A.T - b.numpy()).max(), (y.numpy() @ G.T - h).max())
    return float(((objective(y) - best) / best.abs()).mean()), violation


if __name__ == "__main__":
    gap, violation = judge(train(through_the_layer(PULL)), test, local_optimum(test))
    print(
        f"{gap:.3%} above the local optimum on new rows; the largest violation is {violation:.0e}"
    )
    assert gap < 0.001 and violation < 1e-9
