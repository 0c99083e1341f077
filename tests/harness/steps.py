"""Reads the steps of a plan from the profile that `tenon bench` prints."""

import re
import tempfile
from pathlib import Path

import numpy as np

from harness.build import run_program

# A row of the table of steps starts with the time, share, GFLOP/s, calls and op.
STEP = re.compile(r"% +\S+ +\S+ +(\S+)")


def profiled_steps(trace):
    arguments = ["bench", "graph.pb", "--profile", "--seconds", "0"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "graph.pb").write_bytes(trace.frozen().SerializeToString())
        for name, array in trace.feeds.items():
            # The command makes up the inputs that a .npy file cannot hold.
            if array.dtype.kind in "biufc":
                key = name.removesuffix(":0")
                np.save(Path(folder, key), array)
                arguments += ["--input", f"{key}={key}.npy"]
        done = run_program("tenon", *arguments, cwd=folder)
    assert done.returncode == 0, done.stderr
    _, table = done.stdout.split("Totals by op")[0].split("Steps")
    return STEP.findall(table)
