"""A repository whose releases are tagged, and the commands that an operator types in it."""

import re
import shlex

from tests.support.project import git, write

BY_BUILD = "--baseline-ref=release-{build}"


class Releases:
    """`project.root / build` holds each release's files, for its workers."""

    def __init__(self, project):
        self._project, self.folder = project, project.root / "repository"
        self.folder.mkdir()
        git(self.folder, "init")

    def tag(self, build):
        write(self.folder, {each.name: each.read_text() for each in (self._project.root / build).glob("*.py")})
        git(self.folder, "add", "*.py")
        git(self.folder, "commit", "--allow-empty", f"--message={build}")
        git(self.folder, "tag", f"release-{build}")

    def cli(self, *arguments):
        return self._project.cli(*arguments, folder=self.folder)

    def check(self, build, *flags):
        """It saves the report, and returns it as JSON and as text."""
        accepted = ["--accept=upgrade-check.accept.toml"] * (self.folder / "upgrade-check.accept.toml").exists()
        given = ["--app=app", *self._project.where, BY_BUILD, f"--build-id={build}", "--jobs=1", *accepted, *flags]
        result = self.cli(*given, "--format=json")
        (self._project.root / "report.json").write_text(result.out)
        return result, self.cli("report", "../report.json").out

    def accept_as_printed(self, text):
        commands = re.findall(r"upgrade-check (accept .*)", text)
        assert commands, text
        for each in commands:
            assert self.cli(*shlex.split(each.replace("...", "it is meant"))).code == 0

    def plan(self, *flags):
        (self._project.root / "plan").write_text(script := self.cli("plan", "../report.json", *flags).out)
        return " ".join(script.replace("#", "").split())
