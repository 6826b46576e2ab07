#!/usr/bin/env python3
"""Checks the source tree against the layer order of docs/architecture.md.

Usage: check_layers.py [SOURCE_ROOT]

Prints one line for each violation, and exits with status 1 if there is any.
"""

import os
import re
import sys
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Iterator, NamedTuple, Optional

MAX_FILES_PER_DIRECTORY = 40

# Lowest first. A file may include its own layer and the layers before it. A directory's layer also
# holds its subdirectories, unless the directory is in PARENT_DIRECTORIES.
LIBRARY_LAYERS = (
    ("include",),
    ("base",),
    ("alloc/pages",),
    ("alloc/malloc",),
    ("gc/threads",),
    ("gc/heap",),
    ("gc/mark",),
    ("gc/barrier",),
    ("gc/roots", "gc/weak"),
    ("gc/pacer",),
    ("gc", "gc/client", "gc/debug"),
    ("runtime/sched",),
    ("runtime/sync", "runtime/containers"),
    ("profile",),
    ("compat",),
)
PARENT_DIRECTORIES = ("gc",)
LIBRARY_DIRECTORIES = tuple(directory for layer in LIBRARY_LAYERS for directory in layer)

# For each directory, the directories that its files may include.
ALLOWED_INCLUDES = {
    directory: {lower for layer in LIBRARY_LAYERS[: index + 1] for lower in layer}
    for index, directories in enumerate(LIBRARY_LAYERS)
    for directory in directories
} | {
    "lib": {"include", "lib"},
    "examples": {"include", "examples"},
    "cli": {*LIBRARY_DIRECTORIES, "cli"},
    "bench": {"include", "examples", "bench"},
}

SOURCE_SUFFIXES = (".c", ".h", ".cc", ".cpp", ".hpp", ".S", ".inc")
INCLUDE_DIRECTIVE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)[>"]')


class Include(NamedTuple):
    """An #include directive. Both paths are relative to the source root."""

    source: PurePosixPath
    line_number: int
    target: PurePosixPath

    def __str__(self) -> str:
        return f"{self.source}:{self.line_number} includes {self.target}"


ModuleGraph = dict[str, dict[str, Include]]


def list_files(root: Path) -> list[PurePosixPath]:
    """Lists the files under every top-level directory that holds a layer."""
    top_directories = {directory.split("/")[0] for directory in ALLOWED_INCLUDES}
    return sorted(
        PurePosixPath(path.relative_to(root))
        for directory in top_directories
        for path in (root / directory).rglob("*")
        if path.is_file()
    )


def find_layer_directory(path: PurePosixPath) -> Optional[str]:
    """Returns the key of ALLOWED_INCLUDES that holds path, or None."""
    for parent in map(str, path.parents):
        if parent in PARENT_DIRECTORIES and parent != str(path.parent):
            return None
        if parent in ALLOWED_INCLUDES:
            return parent
    return None


def parse_includes(root: Path, source: PurePosixPath) -> Iterator[Include]:
    """Yields the directives of source that name a file of the tree, under any #if."""
    for line_number, line in enumerate((root / source).read_text("utf-8").splitlines(), 1):
        match = INCLUDE_DIRECTIVE.match(line)
        if not match:
            continue
        search_path = [str(source.parent)] if match[1] == '"' else []
        for directory in search_path + [".", "include"]:
            target = os.path.normpath(os.path.join(directory, match[2]))
            if (root / target).is_file():
                yield Include(source, line_number, PurePosixPath(target))
                break


def check_layer_order(sources: list[PurePosixPath], includes: list[Include]) -> Iterator[str]:
    for source in sources:
        if not find_layer_directory(source):
            yield f"no layer: {source} is in a directory that LIBRARY_LAYERS does not list"
    for include in includes:
        directory = find_layer_directory(include.source)
        if directory and find_layer_directory(include.target) not in ALLOWED_INCLUDES[directory]:
            yield f"layer order: {include}"


def build_module_graph(includes: list[Include]) -> ModuleGraph:
    """A module is a path without its suffix, so a source file and its header are one node."""
    graph: ModuleGraph = {}
    for include in includes:
        source, target = (str(path.with_suffix("")) for path in (include.source, include.target))
        if source != target:
            graph.setdefault(source, {}).setdefault(target, include)
    return graph


def find_shortest_cycle(graph: ModuleGraph, start: str) -> list[Include]:
    """Searches breadth-first. Returns an empty list if start is in no cycle."""
    paths: dict[str, list[Include]] = {start: []}
    queue = [start]
    for module in queue:
        for target, include in graph.get(module, {}).items():
            if target == start:
                return paths[module] + [include]
            if target not in paths:
                paths[target] = paths[module] + [include]
                queue.append(target)
    return []


def check_cycles(includes: list[Include]) -> Iterator[str]:
    """Reports the shortest cycle through each module, each cycle once."""
    graph = build_module_graph(includes)
    cycles = {frozenset(cycle): cycle for module in graph
              if (cycle := find_shortest_cycle(graph, module))}
    for cycle in sorted(cycles.values(), key=len):
        yield "include cycle: " + "; ".join(map(str, cycle))


def check_directory_sizes(files: list[PurePosixPath]) -> Iterator[str]:
    file_counts = Counter(
        path.parent for path in files if find_layer_directory(path) in LIBRARY_DIRECTORIES
    )
    for directory, count in file_counts.items():
        if count > MAX_FILES_PER_DIRECTORY:
            yield f"directory size: {directory} has {count} files, above {MAX_FILES_PER_DIRECTORY}"


def check_tree(root: Path) -> list[str]:
    """Returns one message for each violation under root."""
    files = list_files(root)
    sources = [path for path in files if path.suffix in SOURCE_SUFFIXES]
    includes = [include for source in sources for include in parse_includes(root, source)]
    return [
        *(f"missing directory: {name}" for name in ALLOWED_INCLUDES if not (root / name).is_dir()),
        *check_layer_order(sources, includes),
        *check_cycles(includes),
        *check_directory_sizes(files),
    ]


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[2]
    violations = check_tree(root)
    for violation in violations:
        print(violation)
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main())
