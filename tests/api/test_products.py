"""What the libraries offer to a linker, and the headers to a compiler."""

import re
import subprocess

import pytest

from harness import BUILD_DIR, ROOT

HEADERS = sorted((ROOT / "include").rglob("*.h"))


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def declared_functions():
    text = "".join(header.read_text() for header in HEADERS)
    return set(re.findall(r"^(?:TF_CAPI_EXPORT|TENON_API)\b[^(;]*?(\w+)\(", text, re.MULTILINE))


def defined_symbols(library, *options):
    listing = output_of("nm", "--defined-only", "--just-symbols", *options, BUILD_DIR / library)
    return set(listing.split()) - {"VERS_1.0"}


@pytest.mark.parametrize("library", ["libtenon.so", "compat/libtensorflow.so.2"])
def test_shared_libraries_export_just_what_the_headers_declare(library):
    expected = {f"{name}@@VERS_1.0" for name in declared_functions()}
    assert defined_symbols(library, "--dynamic") == expected


def test_the_static_library_keeps_other_names_to_itself():
    assert defined_symbols("libtenon.a", "--extern-only") == declared_functions()


def test_the_drop_in_library_has_tensorflows_name():
    dynamic = output_of("readelf", "--dynamic", BUILD_DIR / "compat/libtensorflow.so.2")
    assert re.search(r"SONAME.*\[libtensorflow\.so\.2\]", dynamic)


@pytest.mark.parametrize(("language", "standard"), [("c", "c99"), ("c++", "c++11")])
def test_each_header_stands_alone(language, standard, tmp_path):
    sources = [tmp_path / header.stem for header in HEADERS]
    for source, header in zip(sources, HEADERS, strict=True):
        source.write_text(f"#include <{header.relative_to(ROOT / 'include')}>\nint used;\n")
    options = [f"-std={standard}", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only"]
    assert output_of("cc", "-I", ROOT / "include", *options, "-x", language, *sources) == ""
