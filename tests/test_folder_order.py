"""The check of the order of folders notices an include that points the wrong way."""

import subprocess
import sys

import pytest

from harness import ROOT


@pytest.mark.parametrize(
    ("folder", "header", "complaint"),
    [
        ("ops", "ir/ir.h", ""),
        ("ir", "ops/window.h", "a.c:1: ir may not include ops/"),
        ("ir", "../ops/window.h", "ir may not include ../"),
        ("misc", "ir/ir.h", "misc has no place"),
    ],
)
def test_folder_order(tmp_path, folder, header, complaint):
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "a.c").write_text(f'#include "{header}"\n')
    command = [sys.executable, ROOT / "tools/folder_order.py", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == bool(complaint)
    assert complaint in done.stderr
