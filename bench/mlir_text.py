"""Times parsing, canonicalising and printing MLIR text, in `tenon opt` and in TensorFlow.

Tenon's time includes starting its process and piping the text in and out. TensorFlow's is that of
one call to run_pass_pipeline. Each figure is the best of several runs, taken in turn.
"""

import argparse
import random
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import tensorflow as tf

TYPE = "tensor<?x64xf32>"
UNARY_OPS = ["Neg", "Tanh", "Exp", "Relu", "Square", "Sigmoid", "Identity"]
BINARY_OPS = ["Add", "AddV2", "Sub", "Mul", "Maximum", "RealDiv"]


def make_function(op_count: int) -> str:
    """One function of elementwise ops and constants, each of which the result depends on."""
    rng = random.Random(0)
    lines = [f"func.func @main(%0: {TYPE}) -> {TYPE} {{"]
    last = 0
    while len(lines) <= op_count:
        kind = rng.random()
        if kind < 0.4:
            op = f'"tf.{rng.choice(UNARY_OPS)}"(%{last}) : ({TYPE})'
        elif kind < 0.9:
            other = max(0, last - rng.randint(1, 20))
            op = f'"tf.{rng.choice(BINARY_OPS)}"(%{last}, %{other}) : ({TYPE}, {TYPE})'
        else:
            value = f"dense<{rng.random():.6e}> : tensor<f32>"
            lines.append(f'  %c{last} = "tf.Const"() <{{value = {value}}}> : () -> tensor<f32>')
            op = f'"tf.Mul"(%{last}, %c{last}) : ({TYPE}, tensor<f32>)'
        last += 1
        lines.append(f"  %{last} = {op} -> {TYPE}")
    return "\n".join([*lines, f"  return %{last} : {TYPE}", "}\n"])


def run_tenon(command: Path, text: bytes) -> None:
    arguments = [str(command), "opt", "--passes", "canonicalize"]
    subprocess.run(arguments, input=text, stdout=subprocess.PIPE, check=True)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenon", type=Path, default=Path("build/tenon"))
    parser.add_argument("--ops", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(f"{'ops':>9} {'tenon_ms':>9} {'tensorflow_ms':>14} {'lead':>6}")
    for op_count in options.ops:
        text = make_function(op_count)
        ours = partial(run_tenon, options.tenon, text.encode())
        theirs = partial(tf.mlir.experimental.run_pass_pipeline, text, "canonicalize")
        rounds = [(seconds(ours), seconds(theirs)) for _ in range(options.rounds)]
        tenon, tensorflow = map(min, zip(*rounds, strict=True))
        print(f"{op_count:9} {tenon * 1e3:9.1f} {tensorflow * 1e3:14.1f} {tensorflow / tenon:6.1f}")


if __name__ == "__main__":
    main()
