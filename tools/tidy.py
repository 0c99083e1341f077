"""Runs clang-tidy on C files in parallel, with the flags that a build compiles them with."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def one_command_for_each_file(build: Path) -> list[dict[str, str]]:
    """A kernel is compiled for each instruction set, and clang-tidy would check every copy."""
    commands = json.loads((build / "compile_commands.json").read_text())
    return list({command["file"]: command for command in commands}.values())


def check(source: Path, database: str) -> bool:
    command = ["clang-tidy", "--quiet", "-p", database, str(source)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout or done.stderr, end="", flush=True)
    return done.returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("sources", type=Path, nargs="+")
    arguments = parser.parse_args()
    processors = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(processors) as pool:
        commands = one_command_for_each_file(arguments.build)
        Path(database, "compile_commands.json").write_text(json.dumps(commands))
        passed = list(pool.map(lambda source: check(source, database), arguments.sources))
    if not all(passed):
        sys.exit(f"clang-tidy refuses {passed.count(False)} of {len(passed)} files")


if __name__ == "__main__":
    main()
