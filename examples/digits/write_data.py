"""Writes scikit-learn's copy of the UCI handwritten digits (E. Alpaydin and C. Kaynak, 1998) as FOLDER/digits.csv."""

import sys
from pathlib import Path

from sklearn.datasets import load_digits

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
load_digits(as_frame=True).frame.to_csv(folder / "digits.csv", index=False)
