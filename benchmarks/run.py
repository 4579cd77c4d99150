"""Run the named benchmarks, or all, one after the other. Each prints Markdown tables."""

import subprocess
import sys
from pathlib import Path

NAMES = (
    "yardstick",
    "sweep",
    "flags",
    "history",
    "selection",
    "false_alarms",
    "power",
    "assess",
    "deployed",
    "scaling",
    "replay",
    "features",
    "scans",
    "large_files",
    "nested",
    "warehouse",
)

scripts = [Path(__file__).with_name(f"{name}.py") for name in sys.argv[1:] or NAMES]
sys.exit(max(subprocess.call([sys.executable, script]) for script in scripts))
