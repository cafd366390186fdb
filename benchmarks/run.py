"""Time oddsmith beside its peers: `python -m benchmarks.run [SUITE ...]`."""

import sys
from importlib import import_module

if __name__ == "__main__":
    for suite in sys.argv[1:]:
        for row in import_module(f"benchmarks.{suite}").cases():
            print(row, flush=True)
