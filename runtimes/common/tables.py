"""Reads the CSV and Parquet files of a folder as one table of numbers."""

from __future__ import annotations

import csv
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

MOST_CATEGORIES = 100
MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL"]


class TableError(Exception):
    """The data cannot be used; the message says why."""


@dataclass
class Table:
    features: pd.DataFrame  # numbers, with NaN where a cell is missing
    target: pd.Series  # numbers, or positions in `classes`
    classes: list[Any] | None

    def describe(self, scores: dict[str, float]) -> dict[str, Any]:
        """What a user needs beside the model, to feed it and to read its answers."""
        return {
            "task": "regression" if self.classes is None else "classification",
            "features": list(self.features.columns),
            "target": self.target.name,
            "classes": self.classes,
            "heldOut": scores,
        }


def as_numbers(cells: pd.Series) -> pd.Series:
    return pd.to_numeric(cells, errors="coerce")


def read_csv(path: Path) -> pd.DataFrame:
    """Read every cell as text, so that types are decided once, over all files."""
    with path.open(encoding="utf-8-sig") as text:
        header = next((line for line in text if line.strip(" ,;\t\n")), "")
    declared = re.fullmatch(r"sep=(.)\n", header)  # Excel's own way to name it
    separator = (
        declared[1] if declared else max(",;\t|", key=lambda mark: len(next(csv.reader([header], delimiter=mark), [])))
    )
    cells = pd.read_csv(
        path,
        sep=separator,
        skiprows=int(bool(declared)),
        header=None,
        dtype=str,
        encoding="utf-8-sig",
        keep_default_na=False,
        skipinitialspace=True,
    )
    cells = cells.apply(lambda column: column.str.strip().str.normalize("NFC"))
    cells = cells.mask(cells.isin(MISSING)).dropna(how="all").dropna(how="all", axis="columns")
    if separator == ";":
        cells = cells.replace(r"^([-+]?\d+),(\d+([eE][-+]?\d+)?)$", r"\1.\2", regex=True)
    names = cells.iloc[0]
    if as_numbers(names).notna().all():
        raise TableError(f"{path.name} starts with a row of numbers; its first row must name the columns")
    if names.dropna().duplicated().any():
        raise TableError(f"{path.name} has two columns named {names[names.duplicated()].iloc[0]!r}")
    # Unnamed columns at the left are a saved row index.
    if (names.isna() & names.notna().cummax()).any():
        raise TableError(f"the first row of {path.name} does not name every column; remove any title above the header")
    return cells.iloc[1:].set_axis(list(names), axis="columns").loc[:, names.notna().to_numpy()]


def read_file(path: Path) -> pd.DataFrame:
    try:
        return pd.read_parquet(path).rename(columns=str) if path.suffix.lower() == ".parquet" else read_csv(path)
    except UnicodeDecodeError as error:
        raise TableError(f"{path.name} is not UTF-8 text; save it as CSV UTF-8") from error
    except IndexError as error:
        raise TableError(f"{path.name} is empty") from error
    except ValueError as error:
        raise TableError(
            f"{path.name} is not a table with one header row and nothing above it: {str(error).strip()}"
        ) from error


def read_folder(folder: Path) -> pd.DataFrame:
    paths = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and path.suffix.lower() in (".csv", ".tsv", ".parquet") and path.name[0] not in "._"
    ]
    if not paths:
        raise TableError("trainingData has no .csv, .tsv or .parquet file")
    frames = [read_file(path) for path in paths]
    for index, frame in enumerate(frames):
        odd = set(frame.columns) ^ set(frames[0].columns)
        if odd:
            raise TableError(f"only one of {paths[0].name} and {paths[index].name} has the column {min(odd)!r}")
    return pd.concat(frames, ignore_index=True)


def typed(column: pd.Series) -> pd.Series:
    """Numbers if every cell is one, text if most are not. Anything between is more likely a slip than a category."""
    numbers = as_numbers(column).astype("float64")
    others = column[numbers.isna() & column.notna()]
    if numbers.abs().eq(float("inf")).any():
        raise TableError(f"the column {column.name!r} has an infinite value")
    if others.empty:
        return numbers
    if len(others) < numbers.count():
        raise TableError(f"the column {column.name!r} holds numbers, but also {others.iloc[0]!r}")
    words = pd.Series([word for word in column.dropna().astype(str).unique() if len(word) > 1], dtype=object)
    twins = words[words.str.casefold().duplicated(keep=False)].sort_values(key=lambda twin: twin.str.casefold())
    if not twins.empty:
        raise TableError(
            f"the column {column.name!r} has both {twins.iloc[0]!r} and {twins.iloc[1]!r}; spell them alike"
        )
    return column.astype(str).where(column.notna())


def encoded(column: pd.Series) -> pd.DataFrame:
    if column.dtype == "float64":
        return column.to_frame()
    if column.nunique() > min(MOST_CATEGORIES, max(column.count() // 2, 2)):
        raise TableError(
            f"the column {column.name!r} has {column.nunique()} different texts, such as {column.dropna().iloc[0]!r}; "
            "write plain numbers there, or remove it"
        )
    return pd.get_dummies(column, prefix=column.name, prefix_sep="=").astype("float64")


def looks_like_classes(target: pd.Series) -> bool:
    return target.dtype != "float64" or bool(
        (target % 1 == 0).all() and target.nunique() <= min(MOST_CATEGORIES, max(2, len(target) ** 0.5))
    )


def with_target(features: pd.DataFrame, target: pd.Series, task: str) -> Table:
    if target.nunique() == 1:
        raise TableError(f"the column {target.name!r} has the same value in every row; name another as target")
    if task == "classification" or (task == "auto" and looks_like_classes(target)):
        codes, classes = pd.factorize(target, sort=True)
        if len(classes) > max(MOST_CATEGORIES, len(target) // 2):
            raise TableError(
                f"the column {target.name!r} has {len(classes)} different values, such as {target.iloc[0]!r}, "
                "which are too many for classes; write plain numbers there, or name another as target"
            )
        return Table(features, pd.Series(codes, name=target.name), classes.tolist())
    if target.dtype != "float64":
        raise TableError(f"regression needs numbers, and the column {target.name!r} holds text")
    return Table(features, target, None)


def read_table(folder: Path, target: str | None, task: str) -> Table:
    frame = read_folder(folder)
    usual = [name for name in frame.columns if name.lower() in ("target", "label", "class")]
    target = target or (usual or frame.columns)[-1]
    if target not in frame.columns:
        raise TableError(f"there is no column {target!r}; the columns are {', '.join(frame.columns[:50])}")
    frame = frame[frame[target].notna()]
    if len(frame) < 5 or len(frame.columns) < 2:
        raise TableError(f"training needs 5 rows and 2 columns, and there are {len(frame)} and {len(frame.columns)}")
    features = [encoded(typed(frame[name])) for name in frame.columns if name != target]
    return with_target(pd.concat(features, axis="columns"), typed(frame[target]), task)
