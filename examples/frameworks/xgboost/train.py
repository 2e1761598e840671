"""Distributed XGBoost: rank 0 hosts the tracker, and each rank trains on its share of the rows."""

import argparse
import os
from pathlib import Path

import numpy as np
import xgboost
from xgboost.tracker import RabitTracker

parser = argparse.ArgumentParser()
parser.add_argument("--rounds", type=int, default=200)
parser.add_argument("--checkpoints", type=Path, required=True)
parser.add_argument("--output", type=Path, required=True)
args = parser.parse_args()

rank, world = int(os.environ["DMLC_TASK_ID"]), int(os.environ["DMLC_NUM_WORKER"])
host, port = os.environ["DMLC_TRACKER_URI"], int(os.environ["DMLC_TRACKER_PORT"])
if rank == 0:
    tracker = RabitTracker(n_workers=world, host_ip=host, port=port, sortby="task")
    tracker.start()

with xgboost.collective.CommunicatorContext(dmlc_tracker_uri=host, dmlc_tracker_port=port, dmlc_task_id=str(rank)):
    inputs = np.random.default_rng(rank).normal(size=(20000, 16))
    rows = xgboost.DMatrix(inputs, label=np.sin(inputs).sum(1))
    newest = max(args.checkpoints.glob("model_*.ubj"), key=os.path.getmtime, default=None)
    booster = xgboost.Booster(model_file=newest) if newest else None
    booster = xgboost.train(
        {"eta": 0.1},
        rows,
        args.rounds - (booster.num_boosted_rounds() if booster else 0),
        evals=[(rows, "train")],
        xgb_model=booster,
        callbacks=[xgboost.callback.TrainingCheckPoint(args.checkpoints, interval=50)],
    )

if rank == 0:
    booster.save_model(args.output / "model.ubj")
    tracker.wait_for()
