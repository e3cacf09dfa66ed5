"""The layer for PyTorch."""

import copy
import gc
import io
import subprocess
import sys

import numpy as np
import pytest
from projectors import CASES, jacobians, mixed_rows, small_polytope

import ontonet as on

torch = pytest.importorskip("torch")
func, Repair, close = torch.func, on.torch.Repair, torch.testing.assert_close

PROJECTOR, *ARRAYS = small_polytope()
X, B, H = map(torch.tensor, ARRAYS)
Y = torch.tensor(PROJECTOR(X, b=B, h=H).positions)
JACOBIANS = torch.tensor(jacobians(PROJECTOR, ARRAYS[0], b=B, h=H))
G = torch.tensor(np.random.default_rng(2).normal(size=X.shape))
PULLED = torch.einsum("ri,rij->rj", G, JACOBIANS)  # a projection's Jacobian is symmetric
LAYER = Repair(PROJECTOR)
BALL = Repair(on.Projector([on.NormBound()], (6,)))
SECOND_ORDERS = [(a, b) for a in (func.jacrev, func.jacfwd) for b in (func.jacrev, func.jacfwd)]


def repaired(x, b=B, h=H):
    return LAYER(x, b=b, h=h)


def leaves(*tensors):
    return [tensor.clone().requires_grad_() for tensor in tensors]


def as_function(name, seed):
    projector, x, values = CASES[name](np.random.default_rng(seed))
    layer, used = Repair(projector), {key: torch.tensor(values[key] != 0) for key in values}

    def call(x, *given):  # a ball's size must stay 0
        return layer(x, **{key: one * used[key] for key, one in zip(used, given, strict=True)})

    return projector, call, leaves(*map(torch.tensor, (x, *values.values())))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", CASES)
def test_gradcheck(name, seed):
    projector, call, inputs = as_function(name, seed)
    options = {"atol": 2e-6, "rtol": 1e-5, "fast_mode": inputs[0].numel() > 20 or seed > 0}
    assert torch.autograd.gradcheck(
        call, inputs, check_forward_ad=True, check_batched_grad=True, **options
    )
    if projector._core.is_affine:
        assert torch.autograd.gradgradcheck(call, inputs, check_fwd_over_rev=True, fast_mode=True)


@pytest.mark.parametrize(
    "rules",
    [
        [on.Within([0, 0], on.Parameter("top")), on.NoOverlap(0.1)],
        [on.Within([0, 0], on.Parameter("top")), on.NoOverlap(weight=3), on.LeftOf(0, 1)],
    ],
    ids=["hard", "soft"],
)
def test_boxes_have_second_derivatives_by_their_sizes(rules):
    layer = Repair(on.Projector(rules, (3, 2), sizes=on.Parameter("sizes"), yaw=[0, 30, 0]))
    rng = np.random.default_rng(0)
    given = rng.normal(1.5, 0.5, (2, 3, 2)), rng.uniform(0.7, 1.2, (3, 2)), np.array([3.0, 3.1])
    # A slope by a size is rounded at about 1e-11, which the default step would magnify to 1e-5.
    assert torch.autograd.gradgradcheck(
        lambda x, sizes, top: layer(x, sizes=sizes, top=top),
        leaves(*map(torch.tensor, given)),
        eps=1e-4,
    )


def test_a_shared_parameter_sums_its_gradients():
    assert torch.autograd.gradcheck(repaired, leaves(X, B, H), check_forward_ad=True)
    assert torch.autograd.gradcheck(repaired, leaves(X, B[0], H[0]), check_forward_ad=True)
    assert torch.autograd.gradcheck(repaired, leaves(X[0], B, H), check_forward_ad=True)


def test_any_axes_and_layouts():
    close(repaired(X.expand(2, 3, 5, 6)), Y.expand(2, 3, 5, 6))
    close(repaired(X[1], B[1]), Y[1])
    close(repaired(X.T.contiguous().T, B.numpy(), H.tolist()), Y)
    x, h = leaves(X[:0], H)
    repaired(x, B[0], h).sum().backward()
    assert x.grad.shape == (0, 6) and not h.grad.any()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_answers_have_at_least_single_precision(dtype):
    (x,) = leaves(X.to(dtype))
    y = repaired(x)
    close(y, repaired(x.double()).float(), rtol=0, atol=0)
    y.backward(G.float())
    close(x.grad, PULLED.to(dtype), atol=0.02, rtol=0)


def test_autocast():
    linear = torch.nn.Linear(6, 6)
    with torch.autocast("cpu"):
        x = linear(X.float())
        y = repaired(x, B.half(), H.bfloat16())
    assert (x.dtype, y.dtype) == (torch.bfloat16, torch.float32)
    y.square().sum().backward()
    assert linear.weight.grad.any()


def test_tensors_come_back_on_their_device():
    """The device is simulated, so that this runs anywhere."""
    with torch._subclasses.FakeTensorMode(allow_non_fake_inputs=True):
        x, b = torch.empty(5, 6, device="meta"), torch.empty(5, 2, device="meta")
        y, legal = LAYER.attempt(x, b=b, h=H)
    assert y.device == legal.device == x.device


def test_transforms():
    close(torch.vmap(repaired)(X, B), Y)
    close(torch.vmap(repaired, (1, 0), 1)(X.T, B), Y.T)
    close(torch.vmap(repaired, (None, 0))(X[0], B), repaired(X[0]))
    close(torch.vmap(torch.vmap(repaired, (0, None)), (None, 0))(X, B), repaired(X, B[:, None]))
    close(func.grad(lambda x: (repaired(x) * G).sum())(X), PULLED)
    close(torch.vmap(func.grad(lambda x, b, g: repaired(x, b) @ g))(X, B, G), PULLED)
    close(func.jvp(repaired, (X,), (G,))[1], PULLED)
    close(func.linearize(repaired, X)[1](G), PULLED)
    for jacobian in func.jacrev, func.jacfwd:
        close(torch.vmap(jacobian(repaired))(X, B), JACOBIANS)
    close(func.jacrev(repaired, 2)(X, B, H), func.jacfwd(repaired, 2)(X, B, H))


@pytest.mark.parametrize(("outer", "inner"), SECOND_ORDERS)
def test_second_derivatives_are_right_or_refused(outer, inner):
    hessian = outer(inner(lambda x: repaired(x, B[0]).square().sum() / 2))(X[0])
    close(hessian, JACOBIANS[0])
    with pytest.raises(NotImplementedError, match="second derivatives need straight rules"):
        outer(inner(BALL))(X[0])


def test_a_gradient_is_linear_in_the_loss_under_curved_rules_too():
    close(torch.autograd.functional.jvp(BALL, X, G)[1], func.jvp(BALL, (X,), (G,))[1])
    (x,) = leaves(X)
    (gradient,) = torch.autograd.grad(BALL(x), x, G, create_graph=True)
    with pytest.raises(NotImplementedError):
        gradient.sum().backward()


@pytest.mark.parametrize("dynamic", [False, True])
def test_compile(dynamic):
    torch.compiler.reset()
    compiled = torch.compile(LAYER, fullgraph=True, dynamic=dynamic, backend="aot_eager")
    for count in 5, 3:
        x, h = leaves(X[:count], H)
        y = compiled(x, b=B[:count], h=h)
        y.backward(G[:count])
        close((y, x.grad), (Y[:count], PULLED[:count]))
        close(h.grad, func.vjp(repaired, x, B[:count], H)[1](G[:count])[2])
    with pytest.raises(on.InputError, match="no legal answer for rows 0, 1"):
        compiled(X[:2] * 1e20, b=[1, 1], h=ARRAYS[2])


def test_transforms_compile():
    def work(x):
        gradient = func.grad(lambda x: (repaired(x) * G).sum())(x)
        return torch.vmap(repaired)(x, B), gradient, func.jvp(repaired, (x,), (G,))[1]

    close(torch.compile(work, fullgraph=True, backend="aot_eager")(X), (Y, PULLED, PULLED))


def test_an_exported_layer_keeps_its_gradient():
    (x,) = leaves(X)
    torch.export.export(LAYER, (-X,), {"b": B, "h": H}).module()(x, b=B, h=H).backward(G)
    close(x.grad, PULLED)


def test_the_operators_describe_themselves_truly():
    solved = LAYER._handle.key, X.float(), torch.cat([B[0], H])[None]
    torch.library.opcheck(torch.ops.ontonet.solve, (*solved, PROJECTOR._core.tape_width, True))
    solved += torch.ops.ontonet.solve(*solved, PROJECTOR._core.tape_width, True)[1:]
    torch.library.opcheck(torch.ops.ontonet.pull_back, (*solved, G.float()))
    torch.library.opcheck(torch.ops.ontonet.push_forward, (*solved, *solved[1:3]))


def test_copies_and_checkpoints():
    def network():
        return torch.nn.Sequential(torch.nn.Linear(6, 6), Repair(BALL.projector, pull=0.5))

    first, fresh, file, x = network(), network(), io.BytesIO(), 9 * X.float()
    expected, twin = first(x), copy.deepcopy(first)
    assert list(first.state_dict()) == ["0.weight", "0.bias"]
    fresh.load_state_dict(first.state_dict())
    torch.save(first, file)
    del first
    gc.collect()
    expected.sum().backward()  # a graph keeps its rules
    loaded = torch.load(io.BytesIO(file.getvalue()), weights_only=False)
    for other in twin, fresh, loaded:
        assert torch.equal(other(x), expected)
        assert "pull=0.5" in repr(other)


def test_a_layer_lets_its_rules_go():
    gc.collect()
    before = len(on.torch._OPERATIONS)
    Repair(PROJECTOR)(X, b=B, h=H)
    gc.collect()
    assert len(on.torch._OPERATIONS) == before


def test_each_row_has_its_own_fate():
    projector, *arrays = mixed_rows()
    layer, (x, b) = Repair(projector), leaves(*map(torch.tensor, arrays))
    with pytest.raises(on.InputError, match=r"for row 2: these cannot all hold: rule 0 \(linear"):
        layer(x, b=b)
    with pytest.raises(on.InputError, match=r"for rows \(0, 2\), \(1, 2\): in the first"):
        torch.vmap(lambda x: layer(x, b=b))(x.expand(2, 4, 2))
    assert layer(x[:2], b=1)[1].isnan().all()
    assert layer(torch.tensor([torch.inf, 0]), b=1).isnan().all()

    y, status = layer.solve(x, b=b)
    assert status.tolist() == ["optimal", "unknown", "infeasible", "optimal"]
    y[:, 0].square().sum().backward()
    close(x.grad, torch.tensor([[0.5, -0.5], [0, 0], [0, 0], [0.6, -0.6]]).double())
    close(b.grad[:, 0], torch.tensor([0.5, 0, 0, 0.6]).double())
    close(func.grad(lambda x: layer.solve(x, b=b)[0][:, 0].square().sum())(x), x.grad)
    legal = torch.vmap(lambda x, b: layer.attempt(x, b=b)[1])(x, b)
    assert legal.tolist() == [True, False, False, True]


def test_pull():
    layer = Repair(PROJECTOR, pull=0.25)

    def loss(x, b, g):
        return (layer(x, b=b, h=H) * g).square().sum()

    x, b = leaves(X, B)
    loss(x, b, G).backward()
    plain = func.grad(lambda x, b: (repaired(x, b) * G).square().sum(), (0, 1))(X, B)
    close((x.grad, b.grad), (plain[0] + 0.5 * (X - Y), plain[1]))
    close(torch.vmap(func.grad(loss))(X, B, G), x.grad)
    for refused in (
        lambda: func.jvp(loss, (X, B, G), (X, B, G)),
        lambda: func.jacrev(lambda x: layer(x, b=B[0], h=H))(X[0]),
        lambda: func.grad(lambda x: func.grad(loss)(x, B, G).sum())(X),
    ):
        with pytest.raises(NotImplementedError, match="pull"):
            refused()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Repair([on.NoOverlap()]), "needs a Projector"),
        (lambda: Repair(PROJECTOR, pull=-1), "pull must be from 0"),
        (lambda: repaired(X.T), "x must end in the shape"),
        (lambda: repaired(X, B[:2]), "b must broadcast"),
        (lambda: repaired(X * 1j), "x must be real"),
        (lambda: LAYER(X, b=B), "'h' needs a value"),
        (
            lambda: Repair(on.Projector([], (1, 1), sizes=on.Parameter("s")))(X[:1, :1], s=-2),
            "for x: s must be from 0 to 1e.15, and is -2",
        ),
    ],
)
def test_bad_calls_name_their_cause(call, message):
    with pytest.raises(on.InputError, match=message):
        call()


def test_importing_ontonet_imports_no_framework():
    code = "import sys, ontonet; assert not {'torch', 'jax'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
