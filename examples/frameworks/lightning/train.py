"""Lightning, with its own progress bar and ModelCheckpoint."""

import argparse
from pathlib import Path

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from torch.utils.data import DataLoader, TensorDataset


class Regressor(lightning.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Linear(64, 512), torch.nn.ReLU(), torch.nn.Linear(512, 1))

    def training_step(self, batch: list[torch.Tensor]) -> torch.Tensor:
        loss = torch.nn.functional.mse_loss(self.layers(batch[0]), batch[1])
        self.log("loss", loss, prog_bar=True)
        return loss

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters())


parser = argparse.ArgumentParser()
parser.add_argument("--epochs", type=int, default=6)
parser.add_argument("--nodes", type=int, default=1)
parser.add_argument("--resume", type=Path)
parser.add_argument("--checkpoints", type=Path, required=True)
parser.add_argument("--output", type=Path, required=True)
args = parser.parse_args()

lightning.seed_everything(0)
inputs = torch.randn(16384, 64)
data = DataLoader(TensorDataset(inputs, inputs.sin().sum(1, keepdim=True)), batch_size=32, shuffle=True)
model = Regressor()
trainer = lightning.Trainer(
    max_epochs=args.epochs,
    strategy="ddp",
    num_nodes=args.nodes,
    logger=CSVLogger(args.checkpoints),
    callbacks=[ModelCheckpoint(dirpath=args.checkpoints, save_last=True)],
)
trainer.fit(model, data, ckpt_path=args.resume)
if trainer.is_global_zero:
    torch.save(model.state_dict(), args.output / "model.pt")
