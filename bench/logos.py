"""The LOGOS loop against the same algorithm in PyTorch and JAX, in double precision."""

from common import duration, heading, one_core, quick, table, timed, verdict

import jax
import numpy as np
import plain_logos as plain
import torch
from scipy.spatial import KDTree

import ontonet as on

jax.config.update("jax_enable_x64", True)
LOGOS = on.Logos.preset(
    "baseline", target="printed", beta=0.8, normalise=True, clip_gradient=True, tolerance=0
)


def in_torch(start, task):
    task = {key: torch.as_tensor(value) for key, value in task.items()}

    def run():
        states = torch.tensor(start)
        for _ in range(LOGOS.steps):
            (gradient,) = torch.autograd.grad(
                plain.loss(states.requires_grad_(), LOGOS, task), states
            )
            states = plain.delta_step(states.detach(), gradient, LOGOS, LOGOS.alpha)
        return states.numpy()

    return run


def in_jax(start, task):
    @jax.jit
    def loop(states, task):
        def step(_, states):
            gradient = jax.grad(plain.loss)(states, LOGOS, task)
            return plain.delta_step(states, gradient, LOGOS, LOGOS.alpha)

        return jax.lax.fori_loop(0, LOGOS.steps, step, states)

    start, task = jax.device_put((start, task))
    loop(start, task)  # compiles
    return lambda: np.asarray(loop(start, task))


def main():
    one_core()
    heading("The LOGOS loop")
    row = table("N", "200 steps", "Peer", "Its time", "Largest difference", "Ratio", "Target")
    for count, targets in {20: (100, 2), 200 if quick() else 2000: (2, 2)}.items():
        task = on.paper_task(count, 7)
        start = task.scene.positions
        ours, seconds = timed(lambda task=task: LOGOS.project(task, keep_every=0))
        # The peers get the few pairs that can ever touch, found beforehand and not timed.
        reach = 0.1 + 2 * np.linalg.norm(ours.positions[:, :3] - start[:, :3], axis=1).max()
        arrays = plain.arrays(
            task, KDTree(start[:, :3]).query_pairs(reach, output_type="ndarray").T
        )
        for name, peer, target in zip(["PyTorch", "JAX"], [in_torch, in_jax], targets, strict=True):
            states, theirs = timed(peer(start, arrays), 1)
            difference = np.abs(states - ours.positions).max()
            assert difference < 1e-9
            ratio = theirs / seconds
            times = duration(seconds), name, duration(theirs), f"{difference:.0e}"
            row(f"{count:,}", *times, f"{ratio:.1f}×", f"{target}×: {verdict(ratio >= target)}")


if __name__ == "__main__":
    main()
