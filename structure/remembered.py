"""A tree's manifest, kept until anything that it was made from changes."""

from collections.abc import Callable

from structure.common.hashing import digest
from structure.manifest import Manifest
from structure.source import cache
from structure.source.dependencies import Dependencies
from structure.source.tree import Tree


def remembered(tree: Tree, dependencies: Dependencies, make: Callable[[], Manifest]) -> Manifest:
    key = "manifest-" + digest(tree.roots, tree.folder.paths, list(map(tree.digest, tree.searched)))

    def inputs(paths: list[str], packages: list[str]) -> str:
        return digest(tree.folder.read(paths), list(map(dependencies.installed, packages)))

    if (kept := cache.get(key)) and inputs(*kept["inputs"]) == kept["digest"]:
        return Manifest.model_validate(kept["manifest"])
    manifest = make()
    used = sorted(tree.folder.asked.keys() - set(tree.searched)), list(dependencies.from_environment)
    cache.put(key, {"inputs": used, "digest": inputs(*used), "manifest": manifest.model_dump(exclude_defaults=True)})
    return manifest
