"""TensorFlow's MultiWorkerMirroredStrategy, with a training loop of its own."""

import argparse
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=600)
parser.add_argument("--checkpoints", type=Path, required=True)
parser.add_argument("--output", type=Path, required=True)
args = parser.parse_args()

strategy = tf.distribute.MultiWorkerMirroredStrategy()
is_chief = not strategy.cluster_resolver.task_id
keras.utils.set_random_seed(0)
with strategy.scope():
    model = keras.Sequential([keras.Input([64]), keras.layers.Dense(512, "relu"), keras.layers.Dense(1)])
    optimizer = keras.optimizers.Adam()
    optimizer.build(model.trainable_variables)


@tf.function
def train_step(step: tf.Tensor) -> tf.Tensor:
    def on_replica() -> tf.Tensor:
        replica = tf.distribute.get_replica_context().replica_id_in_sync_group
        inputs = tf.random.stateless_normal([32, 64], seed=[step, replica])
        with tf.GradientTape() as tape:
            errors = model(inputs)[:, 0] - tf.reduce_sum(tf.sin(inputs), 1)
            loss = tf.nn.compute_average_loss(tf.square(errors))
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return loss

    return strategy.reduce("SUM", strategy.run(on_replica), axis=None)


# Every worker takes part in a save, and only the chief's files are kept.
done = tf.Variable(0)
checkpoint = tf.train.Checkpoint(model=model, optimizer=optimizer, done=done)
folder = args.checkpoints if is_chief else args.checkpoints / f"workertemp_{strategy.cluster_resolver.task_id}"
manager = tf.train.CheckpointManager(checkpoint, folder, max_to_keep=1)
checkpoint.restore(tf.train.latest_checkpoint(args.checkpoints))

for step in range(int(done) + 1, args.steps + 1):
    loss = train_step(tf.constant(step))
    if is_chief and step % 10 == 0:
        print(f"step={step}/{args.steps} loss={float(loss):.4g}")
    if step % 100 == 0:
        done.assign(step)
        manager.save()

weights = model.get_weights()
if is_chief:
    np.savez(args.output / "model.npz", *weights)
