"""An ordinary DDP script. All that it knows of mlt comes through its arguments."""

import argparse
from pathlib import Path

import torch
import torch.distributed as dist

STEPS = 500

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, required=True)
parser.add_argument("--resume", type=Path)
parser.add_argument("--checkpoints", type=Path, required=True)
parser.add_argument("--output", type=Path, required=True)
args = parser.parse_args()

dist.init_process_group("gloo")
torch.manual_seed(0)
model = torch.nn.Linear(8, 1)
done = 0
if args.resume:
    state = torch.load(args.resume)
    model.load_state_dict(state["model"])
    done = state["step"]
parallel = torch.nn.parallel.DistributedDataParallel(model)
optimizer = torch.optim.SGD(model.parameters(), lr=args.lr)

for step in range(done + 1, STEPS + 1):
    torch.manual_seed(step * dist.get_world_size() + dist.get_rank())
    inputs = torch.randn(32, 8)
    loss = (parallel(inputs) - inputs.sum(1, keepdim=True)).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if dist.get_rank() == 0 and step % 10 == 0:
        print(f"step={step}/{STEPS} loss={loss.item():.3g}")
    if dist.get_rank() == 0 and step % 100 == 0:
        torch.save({"model": model.state_dict(), "step": step}, args.checkpoints / "last.pt")

if dist.get_rank() == 0:
    torch.save(model.state_dict(), args.output / "model.pt")
dist.barrier()
dist.destroy_process_group()
