"""PyTorch with FSDP, a DataLoader with workers, and sharded checkpoints that are written in the background."""

import argparse
import os
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint.state_dict import (
    StateDictOptions,
    get_model_state_dict,
    get_state_dict,
    set_state_dict,
)
from torch.distributed.fsdp import fully_shard
from torch.utils.data import DataLoader, TensorDataset

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=400)
parser.add_argument("--save", choices=["async", "sync"], default="async")
parser.add_argument("--resume", type=Path)
parser.add_argument("--checkpoints", type=Path, required=True)
parser.add_argument("--output", type=Path, required=True)
args = parser.parse_args()

if torch.cuda.is_available():
    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
device = "cuda" if torch.cuda.is_available() else "cpu"
dist.init_process_group("cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo")
rank, world = dist.get_rank(), dist.get_world_size()
# A save in the background must not share a group with the training's collectives.
saving_group = dist.new_group(backend="gloo")

torch.manual_seed(0)
inputs = torch.randn(4096, 64)
data = TensorDataset(inputs, inputs.sin().sum(1, keepdim=True))
model = torch.nn.Sequential(torch.nn.Linear(64, 512), torch.nn.ReLU(), torch.nn.Linear(512, 1)).to(device)
fully_shard(model)
optimizer = torch.optim.Adam(model.parameters())


def state(step: int) -> dict[str, Any]:
    weights, moments = get_state_dict(model, optimizer)
    return {"model": weights, "optimizer": moments, "step": step}


done = 0
if args.resume:
    saved = state(0)
    dcp.load(saved, checkpoint_id=args.resume)
    set_state_dict(model, optimizer, model_state_dict=saved["model"], optim_state_dict=saved["optimizer"])
    done = saved["step"]

batches = torch.randint(len(data), (args.steps, world, 32))[done:, rank].tolist()
saving: Any = None
for step, (x, y) in enumerate(DataLoader(data, batch_sampler=batches, num_workers=2), done + 1):
    loss = torch.nn.functional.mse_loss(model(x.to(device)), y.to(device))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if rank == 0 and step % 10 == 0:
        print(f"step={step}/{args.steps} loss={loss.item():.4g}")
    if step % 100 == 0:
        if saving:
            saving.result()
        folder = args.checkpoints / f"step-{step}"
        if args.save == "async":
            saving = dcp.async_save(state(step), checkpoint_id=folder, process_group=saving_group)
        else:
            dcp.save(state(step), checkpoint_id=folder)

if saving:
    saving.result()
weights = get_model_state_dict(model, options=StateDictOptions(full_state_dict=True, cpu_offload=True))
if rank == 0:
    torch.save(weights, args.output / "model.pt")
dist.destroy_process_group()
