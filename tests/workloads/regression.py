"""A deterministic DDP script that knows nothing of mlt but the checkpoint folder, and can save in each usual way.

However it is interrupted, its last line shows the digest of an undisturbed run with the same world size.
"""

import argparse
import hashlib
import io
import os
import shutil
import signal
import sys
import time
from pathlib import Path

import torch
import torch.distributed as dist

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=100)
parser.add_argument("--stop-file", help="go on until this file exists and names a last step")
parser.add_argument("--save-every", type=int, default=10)
parser.add_argument("--pause", type=float, default=0.02)
parser.add_argument("--layout", choices=["rename", "in-place", "folders", "shards"], default="rename")
parser.add_argument("--save-seconds", type=float, default=0, help="how long each file stays half written")
parser.add_argument("--save-on-term", action="store_true")
options = parser.parse_args()

torch.set_num_threads(1)
dist.init_process_group("gloo")
rank = dist.get_rank()
folder = Path(os.environ.get("MLT_CHECKPOINT_DIR", "."))
torch.manual_seed(7)
network = torch.nn.Sequential(torch.nn.Linear(24, 48), torch.nn.Tanh(), torch.nn.Linear(48, 2))
optimizer = torch.optim.SGD(network.parameters(), lr=0.02, momentum=0.8)


def write(path, state):
    data = io.BytesIO()
    torch.save(state, data)
    path.parent.mkdir(exist_ok=True)
    with path.open("wb", buffering=0) as file:
        file.write(data.getvalue()[:1000])
        time.sleep(options.save_seconds)
        file.write(data.getvalue()[1000:])


def save(step):
    state = {"step": step, "network": network.state_dict(), "optimizer": optimizer.state_dict()}
    if options.layout == "shards":
        write(folder / f"shard-{rank}.pt", state)
    elif rank == 0 and options.layout == "rename":
        write(folder / "state.pt.tmp", state)
        (folder / "state.pt.tmp").replace(folder / "state.pt")
    elif rank == 0 and options.layout == "in-place":
        write(folder / "state.pt", state)
    elif rank == 0:
        write(folder / f"step-{step}" / "a.pt", state)
        write(folder / f"step-{step}" / "b.pt", state)
        for old in folder.glob("step-*"):
            if old.name != f"step-{step}":
                shutil.rmtree(old)


def load():
    """Every rank reads every file, and refuses a checkpoint that is torn or that mixes two saves."""
    states = [torch.load(path) for path in sorted(folder.rglob("*.pt"))] if "MLT_CHECKPOINT_DIR" in os.environ else []
    if not states:
        return 0
    expected = {"shards": dist.get_world_size(), "folders": 2}.get(options.layout, 1)
    if len(states) != expected or len({state["step"] for state in states}) != 1:
        sys.exit(f"TORN CHECKPOINT: {[state['step'] for state in states]}")
    network.load_state_dict(states[0]["network"])
    optimizer.load_state_dict(states[0]["optimizer"])
    return states[0]["step"]


def last_step():
    if not options.stop_file:
        return options.steps
    return int(Path(options.stop_file).read_text()) if os.path.exists(options.stop_file) else 10**9


asked_to_stop = torch.zeros(1)
if options.save_on_term:
    signal.signal(signal.SIGTERM, lambda *_: asked_to_stop.fill_(1))
step = load()
parallel = torch.nn.parallel.DistributedDataParallel(network)
while step < last_step():
    step += 1
    inputs = torch.rand(32, 24, generator=torch.Generator().manual_seed(step * 64 + rank))
    loss = torch.nn.functional.mse_loss(parallel(inputs), inputs[:, :2] * inputs[:, 2:4])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(f"rank={rank} pid={os.getpid()} time={time.time():.4f} step={step} loss={loss.item():.6f}", flush=True)
    stopping = asked_to_stop.clone()
    if options.save_on_term:
        dist.all_reduce(stopping)
    if stopping.item() or step % options.save_every == 0:
        save(step)
    if stopping.item():
        print(f"saved on request at {step}", flush=True)
        sys.exit(0)
    time.sleep(options.pause)

weights = b"".join(parameter.detach().numpy().tobytes() for parameter in network.parameters())
print(f"rank={rank} digest={hashlib.sha256(weights).hexdigest()[:16]}", flush=True)
dist.barrier()
dist.destroy_process_group()
