"""Installs the NAME==VERSION arguments that the image lacks, beside train.py: that needs no root or writable image."""

import importlib.util
import subprocess
import sys
from pathlib import Path

missing = [wanted for wanted in sys.argv[1:] if importlib.util.find_spec(wanted.partition("==")[0]) is None]
if missing:
    target = str(Path(__file__).parent)
    sys.exit(subprocess.call([sys.executable, "-m", "pip", "install", "--no-cache-dir", "--target", target, *missing]))
