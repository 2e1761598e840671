"""The Gradient Boosting runtime: XGBoost's trees on a table, of which each rank takes a share of the rows."""

from __future__ import annotations

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas  # noqa: F401 (a warm start stops at `tables`, which imports it)
import xgboost
from tables import Table, TableError, read_table
from xgboost.tracker import RabitTracker

SECONDS_BETWEEN_CHECKPOINTS = 2

RANK, WORLD = int(os.environ["DMLC_TASK_ID"]), int(os.environ["DMLC_NUM_WORKER"])
CHECKPOINT = Path(os.environ["MLT_CHECKPOINT_DIR"], "last.ubj")


def held_out_score(name: str, value: float) -> dict[str, float]:
    return {"rmse": value} if name == "rmse" else {"accuracy": 1 - value}


class Reporter(xgboost.callback.TrainingCallback):
    """Prints each round's score and saves checkpoints."""

    def __init__(self, total: int) -> None:
        self.total, self.saved_at = total, 0.0

    def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        if RANK != 0:
            return False
        ((metric, values),) = evals_log["held_out"].items()
        ((name, score),) = held_out_score(metric, values[-1]).items()
        step = model.num_boosted_rounds()
        print(f"step={step}/{self.total} {name}={score:.4g}")
        if step == self.total or time.monotonic() - self.saved_at > SECONDS_BETWEEN_CHECKPOINTS:
            CHECKPOINT.with_suffix(".tmp").write_bytes(model.save_raw())
            CHECKPOINT.with_suffix(".tmp").replace(CHECKPOINT)
            self.saved_at = time.monotonic()
        return False


def parameters_for(table: Table, settings: dict[str, Any]) -> dict[str, Any]:
    if table.classes is None:
        task: dict[str, Any] = {"objective": "reg:squarederror", "eval_metric": "rmse"}
    elif len(table.classes) == 2:
        task = {"objective": "binary:logistic", "eval_metric": "error"}
    else:
        task = {"objective": "multi:softprob", "eval_metric": "merror", "num_class": len(table.classes)}
    return task | {
        "eta": settings["learningRate"],
        "max_depth": settings["maxDepth"],
        "subsample": settings["subsample"],
        "seed": settings["seed"],
        "seed_per_iteration": True,  # so that a resumed job draws the same rows as an undisturbed one
        "device": f"cuda:{os.environ['LOCAL_RANK']}" if settings["device"] == "cuda" else "cpu",
    }


def fit(table: Table, settings: dict[str, Any]) -> tuple[xgboost.Booster, dict[str, float]]:
    order = np.random.default_rng(settings["seed"]).permutation(len(table.target))
    held_out, train = (
        xgboost.DMatrix(table.features.to_numpy()[rows[RANK::WORLD]], table.target.to_numpy()[rows[RANK::WORLD]])
        for rows in np.split(order, [len(order) // 5])
    )
    parameters = parameters_for(table, settings)
    resumed = xgboost.Booster(model_file=CHECKPOINT) if CHECKPOINT.exists() else None
    booster = xgboost.train(
        parameters,
        train,
        settings["rounds"] - (resumed.num_boosted_rounds() if resumed else 0),
        evals=[(held_out, "held_out")],
        verbose_eval=False,
        xgb_model=resumed,
        callbacks=[Reporter(settings["rounds"])],
    )
    return booster, held_out_score(parameters["eval_metric"], float(booster.eval(held_out).rpartition(":")[2]))


def main() -> None:
    settings = json.loads(os.environ["MLT_HYPERPARAMETERS"])
    table = read_table(Path(os.environ["MLT_DATA_DIR"]), settings.get("target"), settings["task"])
    host, port = os.environ["DMLC_TRACKER_URI"], int(os.environ["DMLC_TRACKER_PORT"])
    if RANK == 0:
        print(f"Predicting the column {table.target.name!r} from {len(table.target)} rows")
        tracker = RabitTracker(n_workers=WORLD, host_ip=host, port=port, sortby="task")
        tracker.start()
    # The tracker sorts the ids as text.
    with xgboost.collective.CommunicatorContext(
        dmlc_tracker_uri=host, dmlc_tracker_port=port, dmlc_task_id=f"{RANK:08}"
    ):
        booster, scores = fit(table, settings)
    if RANK == 0:
        tracker.wait_for()
        output = Path(os.environ["MLT_OUTPUT_DIR"])
        booster.save_model(output / "model.ubj")
        (output / "model.json").write_text(json.dumps(table.describe(scores), indent=1) + "\n")
        print(*(f"Held-out {name}: {value:.4f}" for name, value in scores.items()), f"({len(table.target) // 5} rows)")


if __name__ == "__main__":
    try:
        main()
    except TableError as error:
        sys.exit(f"TableError: {error}")
