"""Installs the table readers that the image lacks, beside train.py, which needs neither root nor a writable image."""

import importlib.util
import subprocess
import sys
from pathlib import Path

READERS = {"pandas": "pandas==2.3.3", "pyarrow": "pyarrow==22.0.0"}

missing = [requirement for module, requirement in READERS.items() if importlib.util.find_spec(module) is None]
if missing:
    target = str(Path(__file__).parent)
    sys.exit(subprocess.call([sys.executable, "-m", "pip", "install", "--no-cache-dir", "--target", target, *missing]))
