#!/usr/bin/env python3
"""Injects each kind of violation into a valid tree, and expects check_layers to report it."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import check_layers

# Written independently of check_layers.LIBRARY_LAYERS, so that a change to either fails a test.
LAYER_ORDER = """include base alloc/pages alloc/malloc gc/threads gc/heap gc/mark gc/barrier
    gc/roots gc/pacer gc runtime/sched runtime/sync profile compat cli""".split()


class CheckLayersTest(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for directory in check_layers.ALLOWED_INCLUDES:
            self.write_file(f"{directory}/leaf.h")

    def write_file(self, path: str, *included_paths: str) -> None:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text("".join(f'#include "{name}"\n' for name in included_paths))

    def assert_violations(self, *expected: str) -> None:
        self.assertEqual(check_layers.check_tree(self.root), list(expected))

    def assert_include_allowed(self, source: str, target: str, is_allowed: bool) -> None:
        with self.subTest(source=source, target=target):
            self.write_file(f"{target}/target.h")
            self.write_file(f"{source}/source.c", f"{target}/target.h")
            violations = check_layers.check_tree(self.root)
            (self.root / source / "source.c").unlink()
            message = f"layer order: {source}/source.c:1 includes {target}/target.h"
            self.assertEqual(violations, [] if is_allowed else [message])

    def test_a_layer_includes_only_lower_layers(self) -> None:
        for lower, higher in zip(LAYER_ORDER, LAYER_ORDER[1:]):
            self.assert_include_allowed(higher, lower, True)
            self.assert_include_allowed(lower, higher, False)

    def test_directories_of_one_layer_include_each_other(self) -> None:
        for first, second in (("gc/roots", "gc/weak"), ("runtime/sync", "runtime/containers"),
                              ("base", "base/trace"), ("gc", "gc/debug")):
            self.assert_include_allowed(first, second, True)
            self.assert_include_allowed(second, first, True)

    def test_workloads_and_examples_use_only_the_public_api(self) -> None:
        for directory in ("bench/gc", "examples", "lib"):
            self.assert_include_allowed(directory, "include/dusk", True)
            self.assert_include_allowed(directory, "base", False)

    def test_the_command_and_the_workloads_are_independent(self) -> None:
        self.assert_include_allowed("cli/bench", "bench", False)
        self.assert_include_allowed("bench", "cli/bench", False)

    def test_no_layer_includes_the_tests(self) -> None:
        self.assert_include_allowed("cli", "tests/support", False)

    def test_every_spelling_of_an_include_is_resolved(self) -> None:
        (self.root / "base/source.c").write_text(
            '#include <stdio.h>\n # include <gc/leaf.h>\n#include "../gc/leaf.h"\n'
            '#include "base/../gc/leaf.h"\n#include "leaf.h"\n'
        )
        self.assert_violations(
            *(f"layer order: base/source.c:{line} includes gc/leaf.h" for line in (2, 3, 4))
        )

    def test_a_cycle_through_source_files_is_reported_once(self) -> None:
        for name, successor in (("a", "b"), ("b", "c"), ("c", "a")):
            self.write_file(f"base/{name}.h")
            self.write_file(f"base/{name}.c", f"{name}.h", f"{successor}.h")
        self.assert_violations("include cycle: base/c.c:2 includes base/a.h; "
                               "base/a.c:2 includes base/b.h; base/b.c:2 includes base/c.h")

    def test_a_diamond_is_no_cycle(self) -> None:
        self.write_file("base/left.h", "leaf.h")
        self.write_file("base/right.h", "leaf.h")
        self.write_file("base/top.c", "left.h", "right.h")
        self.assert_violations()

    def test_a_library_directory_holds_at_most_40_files(self) -> None:
        for index in range(39):
            self.write_file(f"gc/heap/file{index}.c")
        self.assert_violations()
        self.write_file("gc/heap/meson.build")
        self.assert_violations("directory size: gc/heap has 41 files, above 40")

    def test_a_directory_without_a_layer_is_reported(self) -> None:
        self.write_file("gc/new/file.c")
        self.assert_violations(
            "no layer: gc/new/file.c is in a directory that LIBRARY_LAYERS does not list"
        )

    def test_a_missing_directory_fails_the_script(self) -> None:
        command = [sys.executable, check_layers.__file__, str(self.root)]
        self.assertEqual(subprocess.run(command).returncode, 0)
        (self.root / "profile/leaf.h").unlink()
        (self.root / "profile").rmdir()
        result = subprocess.run(command, capture_output=True, text=True)
        self.assertEqual((result.returncode, result.stdout), (1, "missing directory: profile\n"))


if __name__ == "__main__":
    unittest.main()
