"""Data-parallel JAX, on all the devices of all processes."""

import argparse
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=2000)
parser.add_argument("--resume", type=Path)
parser.add_argument("--checkpoints", type=Path, required=True)
parser.add_argument("--output", type=Path, required=True)
args = parser.parse_args()

jax.distributed.initialize()
mesh = Mesh(np.array(jax.devices()), ["batch"])
everywhere, by_rows = NamedSharding(mesh, PartitionSpec()), NamedSharding(mesh, PartitionSpec("batch"))


def loss_of(weights: dict[str, jax.Array], inputs: jax.Array) -> jax.Array:
    outputs = jax.nn.relu(inputs @ weights["hidden"]) @ weights["last"]
    return jnp.mean((outputs - jnp.sin(inputs).sum(1)) ** 2)


@jax.jit
def train_step(weights: dict[str, jax.Array], inputs: jax.Array) -> tuple[dict[str, jax.Array], jax.Array]:
    loss, gradients = jax.value_and_grad(loss_of)(weights, inputs)
    return {name: weights[name] - 0.001 * gradients[name] for name in weights}, loss


if args.resume:
    saved = dict(np.load(args.resume))
else:
    random = np.random.default_rng(0)
    saved = {"step": 0, "hidden": random.normal(0, 0.1, (64, 512)), "last": random.normal(0, 0.05, 512)}
done = int(saved.pop("step"))
weights = {name: jax.make_array_from_process_local_data(everywhere, value) for name, value in saved.items()}

for step in range(done + 1, args.steps + 1):
    rows = np.random.default_rng([step, jax.process_index()]).normal(size=(32 * jax.local_device_count(), 64))
    weights, loss = jax.block_until_ready(train_step(weights, jax.make_array_from_process_local_data(by_rows, rows)))
    # JAX catches SIGTERM, and has all processes agree on a step to stop at.
    stopping = multihost_utils.reached_preemption_sync_point(step)
    if jax.process_index() == 0 and step % 10 == 0:
        print(f"step={step}/{args.steps} loss={float(loss):.4g}")
    if jax.process_index() == 0 and (step % 250 == 0 or stopping):
        np.savez(args.checkpoints / "last.npz", step=step, **weights)
    if stopping:
        raise SystemExit

if jax.process_index() == 0:
    np.savez(args.output / "model.npz", **weights)
