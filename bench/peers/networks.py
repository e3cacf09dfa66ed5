"""The engine's training step in PyTorch and in JAX."""

import jax
import jax.numpy as jnp
import numpy as np
import torch

torch.set_flush_denormal(True)


def _skips(layers):
    return len(layers[-1]) > 1 + layers[0].shape[1]


class TorchTraining:
    """Takes the place of the engine's `Training`, for cross-entropy with AdamW."""

    step = pressure = 0

    def __init__(self, layers, tables, leak, masks, arrays, settings, seed):
        self.weights = [torch.tensor(layer[1:].T.copy(), requires_grad=True) for layer in layers]
        self.biases = [torch.tensor(layer[0], requires_grad=True) for layer in layers]
        self.masks = [
            None if mask.all() else torch.tensor(mask[1:].T * np.float32(1)) for mask in masks
        ]
        self.leak, self.skip, self.settings = leak, _skips(layers), settings
        groups = [{"params": self.weights}, {"params": self.biases, "weight_decay": 0}]
        self.optimiser = torch.optim.AdamW(groups, weight_decay=settings["decay"], fused=True)
        self.rows, self.labels = (
            torch.as_tensor(arrays["rows"]),
            torch.as_tensor(arrays["labels"]).long(),
        )
        # Real rows first in each batch, so that it splits with two slices.
        self.draws = torch.as_tensor(arrays["draws"]).long().view(-1, settings["batch"]).sort()[0]
        if "means" in arrays:  # each cell's mean, residual deviations and factors
            loadings = np.split(arrays["loadings"], arrays["starts"][1:-1])
            parts = zip(*map(arrays.get, ("means", "residuals", "steps")), loadings, strict=True)
            cells = [np.vstack([m, r, step * own], dtype="f4") for m, r, step, own in parts]
            self.cells = torch.nn.utils.rnn.pad_sequence(list(map(torch.as_tensor, cells)), True)
        self.noise = torch.randn(4096, self.rows.shape[1])

    def batch(self, draws):
        real = int(torch.searchsorted(draws, len(self.rows)))
        if real == len(draws):
            return self.rows.index_select(0, draws)
        cells = self.cells.index_select(0, draws[real:] - len(self.rows))
        first = int(torch.randint(len(self.noise) - len(cells), ()))
        means = torch.addcmul(cells[:, 0], cells[:, 1], self.noise[first : first + len(cells)])
        z = torch.randn(len(cells), 1, cells.shape[1] - 2)
        return torch.cat([self.rows[draws[:real]], means + torch.bmm(z, cells[:, 2:])[:, 0]])

    def run(self, steps, progress):
        functions, settings = torch.nn.functional, self.settings
        for step, draws in enumerate(self.draws):
            hidden = x = self.batch(draws)
            for weight, bias in zip(self.weights[:-1], self.biases, strict=False):
                hidden = functions.leaky_relu(functions.linear(hidden, weight, bias), self.leak)
            hidden = torch.cat([x, hidden], 1) if self.skip else hidden
            scores = functions.linear(hidden, self.weights[-1], self.biases[-1])
            self.optimiser.zero_grad()
            functions.cross_entropy(
                scores, self.labels[draws], label_smoothing=settings["smoothing"]
            ).backward()
            for weight, mask in zip(self.weights, self.masks, strict=True):
                if mask is not None:
                    weight.grad.mul_(mask)
            for group in self.optimiser.param_groups:
                group["lr"] = settings["rate"] * min(
                    1, (1 - step / len(self.draws)) / settings["cooling"]
                )
            self.optimiser.step()
        return False

    def layers(self):
        pairs = zip(self.weights, self.biases, strict=True)
        return [torch.vstack([bias, weight.T]).detach().numpy() for weight, bias in pairs]


def jax_training(layers, leak, arrays, settings):
    """A compiled function that trains, and returns the layers."""
    skip, smoothing, rate = _skips(layers), settings["smoothing"], settings["rate"]
    draws = arrays["draws"].reshape(-1, settings["batch"])

    def loss(parameters, x, y):
        hidden = x
        for weight, bias in parameters[:-1]:
            hidden = jax.nn.leaky_relu(hidden @ weight + bias, leak)
        weight, bias = parameters[-1]
        logs = jax.nn.log_softmax((jnp.hstack([x, hidden]) if skip else hidden) @ weight + bias)
        return -(
            (1 - smoothing) * jnp.take_along_axis(logs, y[:, None], 1).mean()
            + smoothing * logs.mean()
        )

    @jax.jit
    def train(parameters, rows, labels):
        def step(state, given):
            (parameters, means, squares), (time, batch) = state, given
            slopes = jax.grad(loss)(parameters, rows[batch], labels[batch])
            means = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, means, slopes)
            squares = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, squares, slopes)
            now = rate * jnp.minimum(1, (1 - (time - 1) / len(draws)) / settings["cooling"])

            def update(w, m, v):
                adam = m / (1 - 0.9**time) / (jnp.sqrt(v / (1 - 0.999**time)) + 1e-8)
                return w - now * (adam + (w.ndim == 2) * settings["decay"] * w)

            return (jax.tree.map(update, parameters, means, squares), means, squares), None

        zeros = jax.tree.map(jnp.zeros_like, parameters)
        times = jnp.arange(1, len(draws) + 1, dtype="float32")
        return jax.lax.scan(step, (parameters, zeros, zeros), (times, draws))[0][0]

    given = jax.device_put(([(m[1:], m[0]) for m in layers], arrays["rows"], arrays["labels"]))
    train(*given)
    return lambda: [np.vstack([bias, weight]) for weight, bias in train(*given)]
