"""The Neural Network runtime: a multilayer perceptron on a table, trained with DistributedDataParallel."""

from __future__ import annotations

import json
import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas  # noqa: F401 (a warm start stops at `tables`, which imports it)
import torch
import torch.distributed as dist
from tables import Table, TableError, read_table
from torch import nn

SECONDS_BETWEEN_REPORTS = 1
SECONDS_BETWEEN_CHECKPOINTS = 2


@dataclass
class Examples:
    """Standardized, with the means and scales that undo it."""

    inputs: torch.Tensor
    targets: torch.Tensor
    train: torch.Tensor
    held_out: torch.Tensor
    classes: list[Any] | None
    input_mean: torch.Tensor
    input_scale: torch.Tensor
    target_mean: float = 0
    target_scale: float = 1


def prepare(table: Table, seed: int) -> Examples:
    order = torch.randperm(len(table.target), generator=torch.Generator().manual_seed(seed))
    held_out, train = order[: len(order) // 5], order[len(order) // 5 :]
    known = table.features.iloc[train.numpy()]
    mean = torch.tensor(known.mean().fillna(0).to_numpy())
    scale = torch.tensor(known.std().fillna(1).replace(0, 1).to_numpy())
    inputs = ((torch.tensor(table.features.to_numpy()) - mean) / scale).nan_to_num().float()

    if table.classes is not None:
        return Examples(inputs, torch.tensor(table.target.to_numpy()), train, held_out, table.classes, mean, scale)
    values = torch.tensor(table.target.to_numpy())
    centre, spread = values[train].mean().item(), values[train].std().item() or 1
    return Examples(
        inputs, ((values - centre) / spread).float()[:, None], train, held_out, None, mean, scale, centre, spread
    )


def build_model(sizes: list[int]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for index in range(len(sizes) - 1):
        layers += [nn.Linear(sizes[index], sizes[index + 1]), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


@torch.no_grad()
def evaluate(model: nn.Module, data: Examples, device: torch.device) -> dict[str, float]:
    outputs = torch.cat([model(data.inputs[rows].to(device)).cpu() for rows in data.held_out.split(8192)])
    targets = data.targets[data.held_out]
    if data.classes is not None:
        return {"accuracy": (outputs.argmax(1) == targets).float().mean().item()}
    return {"rmse": (outputs - targets).square().mean().sqrt().item() * data.target_scale}


def fit(model: nn.Module, data: Examples, settings: dict[str, Any], device: torch.device) -> None:
    rank, world = dist.get_rank(), dist.get_world_size()
    optimizer = torch.optim.Adam(model.parameters(), lr=settings["learningRate"])
    checkpoint = Path(os.environ["MLT_CHECKPOINT_DIR"], "last.pt")
    step = 0
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location=device)
        model.load_state_dict(state["model"])
        optimizer.load_state_dict(state["optimizer"])
        optimizer.param_groups[0]["lr"] = settings["learningRate"]
        step = state["step"]
    parallel = nn.parallel.DistributedDataParallel(model)
    loss_of = nn.MSELoss(reduction="sum") if data.classes is None else nn.CrossEntropyLoss(reduction="sum")
    steps_per_epoch = -(-len(data.train) // settings["batchSize"])
    total = steps_per_epoch * settings["epochs"]
    reported_at, saved_at = time.monotonic(), 0.0

    for epoch in range(step // steps_per_epoch, settings["epochs"]):
        # Seeded by the epoch, so that a resumed job sees the same batches as an undisturbed one.
        shuffle = torch.randperm(len(data.train), generator=torch.Generator().manual_seed(settings["seed"] + epoch + 1))
        for batch in data.train[shuffle].split(settings["batchSize"])[step % steps_per_epoch :]:
            rows = batch[rank::world]
            loss = loss_of(parallel(data.inputs[rows].to(device)), data.targets[rows].to(device)) * world / len(batch)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            step += 1
            epoch_ends = step % steps_per_epoch == 0
            if rank == 0 and (epoch_ends or time.monotonic() - reported_at > SECONDS_BETWEEN_REPORTS):
                scores = {"loss": loss.item(), **(evaluate(model, data, device) if epoch_ends else {})}
                print(
                    f"step={step}/{total} epoch={epoch + 1}", *(f"{name}={value:.4g}" for name, value in scores.items())
                )
                reported_at = time.monotonic()
            if rank == 0 and (step == total or time.monotonic() - saved_at > SECONDS_BETWEEN_CHECKPOINTS):
                torch.save(
                    {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "step": step},
                    f"{checkpoint}.tmp",
                )
                os.replace(f"{checkpoint}.tmp", checkpoint)
                saved_at = time.monotonic()


def save(model: nn.Module, sizes: list[int], table: Table, data: Examples, scores: dict[str, float]) -> None:
    description = {**table.describe(scores), "layers": sizes}
    scaling = {name: getattr(data, name) for name in ("input_mean", "input_scale", "target_mean", "target_scale")}
    output = Path(os.environ["MLT_OUTPUT_DIR"])
    torch.save({**description, **scaling, "weights": model.cpu().state_dict()}, output / "model.pt")
    (output / "model.json").write_text(json.dumps(description, indent=1) + "\n")


def main() -> None:
    settings = json.loads(os.environ["MLT_HYPERPARAMETERS"])
    table = read_table(Path(os.environ["MLT_DATA_DIR"]), settings.get("target"), settings["task"])
    data = prepare(table, settings["seed"])

    # NCCL needs a GPU for each rank.
    on_gpu = torch.cuda.device_count() >= int(os.environ["LOCAL_WORLD_SIZE"])
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"])) if on_gpu else torch.device("cpu")
    if on_gpu:
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if on_gpu else "gloo")

    if dist.get_rank() == 0:
        print(f"Predicting the column {table.target.name!r} from {len(table.target)} rows")
    torch.manual_seed(settings["seed"])
    sizes = [data.inputs.shape[1], *settings["hiddenLayers"], 1 if data.classes is None else len(data.classes)]
    model = build_model(sizes).to(device)
    fit(model, data, settings, device)
    if not all(parameter.isfinite().all() for parameter in model.parameters()):
        sys.exit("ValueError: the weights are no longer finite numbers; lower learningRate")
    if dist.get_rank() == 0:
        scores = evaluate(model, data, device)
        save(model, sizes, table, data, scores)
        print(*(f"Held-out {name}: {value:.4f}" for name, value in scores.items()), f"({len(data.held_out)} rows)")
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    try:
        main()
    except TableError as error:
        sys.exit(f"TableError: {error}")
