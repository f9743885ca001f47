"""Changed start-up code that the check did not run. It can set anything, a library's state included."""

import difflib
import posixpath
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from functools import cache, cached_property

from structure.common.graphs import closure
from structure.manifest import Manifest
from structure.source.file_parts import CALLED_LATER, MAIN, PLAIN_LISTS, TOP_LEVEL
from structure.source.tree import TEST_CODE
from upgrade_check.rules.wiring.facts import Difference
from upgrade_check.rules.wiring.start_up import GIVE_WORKER, StartUpChanges

Part = tuple[str, str]  # a file, and a function, a binding (`=name`), its top level or its main block
UNANSWERED = "it follows a refused connection, which --allow-connect would allow, or a call to the engine"


class NotRun:
    """Follows names from where a worker starts. It stops at workflows, steps and routes, which start-up only lists."""

    def __init__(self, start_up: StartUpChanges, manifests: tuple[Manifest, Manifest], engine: str) -> None:
        self._start_up, self._files, self._notes = start_up, start_up.files, start_up.notes
        self._launchers = {file for each in manifests for file in each.launchers(engine)}
        self._mentions = cache(self._files.new.mentions)
        self._of_worker_files = cache(self._find_for_worker_files)

    def by_a_command(self) -> list[Difference]:
        """The real worker ran it all, but for what follows a refusal, or an answer that was made up."""
        asking = self._notes.unanswered
        scope = closure([file for file, _ in asking], self._files.imports)
        names = {name for each in asking for name in self._names_on_skipped_lines(*each)}
        changed = [each for each in self._slice([], scope, names, asking) if self._has_changed(*each)]
        changed += [each for each in asking if self._has_changed(*each) and self._skipped_an_edit(each[0])]
        return [_difference(file, UNANSWERED) for file in sorted({file for file, _ in changed})]

    def by_an_import(self, workflow_file: str) -> list[Difference]:
        files = self.worker_files(workflow_file)
        groups = [files] if self._starters else [frozenset([each]) for each in sorted(files)]
        return list(dict.fromkeys(each for group in groups for each in self._of_worker_files(group)))

    def worker_files(self, workflow_file: str) -> frozenset[str]:
        """Those that may start the workflow's worker. Where source shows none, any that shares code with it may."""
        importers = self._files.importers.__getitem__
        users = closure([workflow_file], importers)
        if not (found := set().union(*([each for each in self._starters if each & users] or self._starters))):
            own = closure([workflow_file], self._files.imports)
            found = users | (closure(own, importers) - own)
        return frozenset(found & self._files.new.hashes.keys())

    @cached_property
    def _starters(self) -> list[set[str]]:
        """For each file that makes a worker: it, and those that import it."""
        launchers = (each for each in self._launchers if not TEST_CODE.search(each))
        return [closure([each], self._files.importers.__getitem__) for each in launchers]

    def _find_for_worker_files(self, workers: frozenset[str]) -> list[Difference]:
        scope = closure(workers, self._files.imports)
        loaded, named = self._notes.loaded, {name for file in scope for name in self._named_in(file)}
        entries = {(file, TOP_LEVEL) for file in scope if file not in loaded} | {(file, MAIN) for file in workers}
        for file in workers:
            # A console script is named by no code, and a lifespan or a hook only by what the top level hands it to.
            handed = self._mentions(file).get(TOP_LEVEL, set())
            may_be_a_script, entry = file in self._launchers or file not in loaded, self._files.new.get(file)
            values = (name for name in entry.bindings if file not in loaded and self._is_a_value(file, name))
            entries |= {(file, f"={name}") for name in values}
            entries |= {
                (file, name)
                for name in entry.functions or ()
                if name in handed or (may_be_a_script and name not in named and "." not in name)
                if not self._is_later(file, name) and not self._start_up.has_run(file, name)
            }
        parts = self._slice(entries, scope)
        changed = {file for file, part in parts if self._has_changed(file, part)}
        changed |= self._may_have_altered({(file, part[1:]) for file, part in parts if part.startswith("=")})
        changed |= {file for file in scope - loaded.keys() if self._files.parts(file).is_unread}
        changed |= {file for file in self._launchers - self._files.new.hashes.keys() if not TEST_CODE.search(file)}
        texts = {name for file, part in parts for name in self._mentions(file).get(part, ())}
        data = (each for each in self._files.paths if not each.endswith(".py"))
        changed |= {each for each in data if f"'{posixpath.basename(each)}" in texts}
        return [_difference(file, GIVE_WORKER) for file in sorted(changed)]

    def _may_have_altered(self, bindings: set[tuple[str, str]]) -> set[str]:
        """The files whose changed code ran, and names one of these values, as `WORKFLOWS.remove(Order)` does."""
        found = set()
        for path in self._files.paths & self._notes.loaded.keys():
            parts, near = self._files.parts(path), {path, *self._files.imports(path)}
            ran = [
                each for each in (*parts.functions, *[TOP_LEVEL] * parts.effects) if self._start_up.has_run(path, each)
            ]
            values = {name for file, name in bindings if file in near and self._is_a_value(file, name)}
            for side in (self._files.old, self._files.new) if ran and values else ():
                mentions = side.mentions(path)
                if (path in side.hashes and not mentions) or any(values & mentions.get(each, set()) for each in ran):
                    found.add(path)
        return found

    def _is_a_value(self, file: str, name: str) -> bool:
        entry = self._files.new.get(file)
        is_imported = any(name in each.split(".") for each in entry.imports)
        return name in entry.bindings and name not in entry.metadata and not is_imported

    def _named_in(self, file: str) -> set[str]:
        return {name for part, names in self._mentions(file).items() if part != CALLED_LATER for name in names}

    def _is_later(self, file: str, name: str) -> bool:
        later = self._mentions(file).get(CALLED_LATER, set())
        return name in later or name.partition(".")[0] in later

    def _slice(
        self, entries: Iterable[Part], scope: set[str], first: Iterable[str] = (), less: Container[Part] = ()
    ) -> list[Part]:
        """All that the entries and the `first` names lead to. A method needs its class, and a caller."""
        waiting = defaultdict[str, list[Part]](list)
        for file in scope:
            old, new = self._files.old.get(file), self._files.new.get(file)
            for name in {*new.bindings, *(new.functions or ()), *(old.bindings if file in self._files.paths else ())}:
                if not self._is_later(file, name):
                    parts = [(file, name)] if "." in name else [(file, name), (file, f"={name}")]
                    waiting[name.partition(".")[0]] += parts
        found, names = list(entries), set(first)

        def reach(name: str) -> Iterator[Part]:
            for file, part in (each for each in waiting.pop(name, ()) if each not in less):
                owner, _, method = part.rpartition(".")
                has_a_base = self._mentions(file).get(f"={owner}", set()) - {f"'{owner}"}
                if not owner or method in names or method.endswith("__") or has_a_base:
                    yield file, part
                else:
                    waiting[method].append((file, part))

        found += [each for name in list(names) for each in reach(name)]
        for file, part in found:
            for name in self._mentions(file).get(part, set()) - names:
                names.add(name)
                found += reach(name)
        return found

    def _has_changed(self, file: str, part: str) -> bool:
        if file not in self._files.paths:
            return False
        parts, name = self._files.parts(file), part.removeprefix("=")
        if part == TOP_LEVEL:
            return parts.is_unread or parts.effects or self._start_up.imports_other_effects(file)
        if name == part:
            return parts.is_unread or part in parts.functions
        return name in parts.bindings and name not in parts.members and not self._only_lists(file, name)

    def _only_lists(self, file: str, name: str) -> bool:
        """A plain list of workflows or steps, which the manifests follow."""
        mentions, near = self._mentions(file), [file, *self._files.imports(file)]
        later = {each.rpartition(".")[2] for path in near for each in self._mentions(path).get(CALLED_LATER, ())}
        modules = {each.rpartition(".")[2] for each in self._files.new.get(file).imports if self._files.files_of(each)}
        return name in mentions.get(PLAIN_LISTS, ()) and mentions[f"={name}"] <= {name, *later, *modules}

    def _skipped_an_edit(self, file: str) -> bool:
        old, new = (side.lines(file) for side in (self._files.old, self._files.new))
        if old is None or new is None:
            return True
        edits = (each for each in difflib.SequenceMatcher(None, old, new).get_opcodes() if each[0] != "equal")
        # Where lines were taken out, the lines on either side stand for them.
        lines = {line for *_, start, end in edits for line in (range(start + 1, end + 1) or (start, start + 1))}
        return not lines.isdisjoint(self._notes.skipped_lines.get(file, ()))

    def _names_on_skipped_lines(self, file: str, part: str) -> set[str]:
        """With those on the line that asked, such as the constant that holds a URL."""
        lines, mentioned = self._files.new.lines(file), self._mentions(file).get(part, set())
        if lines is None:
            return mentioned
        text = " ".join(lines[each - 1] for each in self._notes.skipped_lines.get(file, ()) if 0 < each <= len(lines))
        return mentioned.intersection(re.findall(r"\w+", text))


def _difference(file: str, advice: str) -> Difference:
    summary = f"start-up code in {file} changed" if file.endswith(".py") else f"{file} changed, start-up code names it"
    return Difference("wiring-changed", f"{summary}, and the check did not run it", advice, file, files=(file,))
