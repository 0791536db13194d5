"""What a repository is, and what it seems to need."""

import re
from collections import Counter
from pathlib import Path

from msgspec import Struct

from bantou_tx.config.places import Environ
from bantou_tx.git.repository import Repository
from bantou_tx.missions import check_detection
from bantou_tx.missions.check_detection import DetectedCheck
from bantou_tx.missions.tree import Tree
from bantou_tx.processes.runner import blocking_runner

EXTENSIONS = {
    "Python": "py",
    "JavaScript": "js jsx mjs cjs vue svelte",
    "TypeScript": "ts tsx mts",
    "Rust": "rs",
    "Go": "go",
    "Java": "java",
    "Kotlin": "kt",
    "Scala": "scala",
    "Ruby": "rb",
    "C#": "cs",
    "PHP": "php",
    "Elixir": "ex exs",
    "Swift": "swift",
    "Dart": "dart",
    "Zig": "zig",
    "C": "c",
    "C++": "cc cpp cxx hpp",
    "Shell": "sh bash",
}
CI = {
    ".github/workflows/": "GitHub Actions",
    ".gitlab-ci.yml": "GitLab CI",
    ".circleci/": "CircleCI",
    ".buildkite/": "Buildkite",
    ".travis.yml": "Travis CI",
    "azure-pipelines.yml": "Azure Pipelines",
    "Jenkinsfile": "Jenkins",
    ".ci/": ".ci/",
}
GUIDES = ("readme", "roadmap", "todo", "agents", "claude", "contributing", "architecture")
"""The documents to read first, in that order."""
MOST_ITEMS = 5
LEAST_SHARE = 0.05

_GUIDE = re.compile(rf"(?:docs?/|\.github/)?({'|'.join(GUIDES)})(?:\.(?:md|rst|txt|adoc))?", re.I)
_UNCHECKED = re.compile(r"^\s*[-*+] \[ \] +(.+)", re.MULTILINE)
_BULLET = re.compile(r"^(?:[-*+]|\d+\.) +(?!\[[xX]\]|~~)(.+)", re.MULTILINE)
_PLANS = re.compile(r"^#+ *(?:roadmap|to-?do)\b.*?(?=^#|\Z)", re.I | re.MULTILINE | re.DOTALL)


class Survey(Struct, frozen=True):
    root: Path
    branches: list[str]
    remotes: list[str]
    files: int
    languages: list[str]
    testing: DetectedCheck | None
    virtualenv: Path | None
    ci: list[str]
    guides: list[str]
    has_docs: bool
    roadmap: list[str]
    """Its first open items."""

    @property
    def traits(self) -> set[str]:
        """What a role's `when` can ask for."""
        found = {"ci": self.ci, "docs": self.has_docs, "tests": self.testing}
        return {trait for trait, is_there in found.items() if is_there}

    def facts(self) -> dict[str, str]:
        return {
            "Languages": ", ".join(self.languages) or "none found",
            "CI": ", ".join(self.ci) or "none found",
            "Documents": ", ".join(self.guides) or "none found",
        }

    def goal(self) -> str:
        tests = "Make sure that its tests pass" if self.testing else "Give it a first few tests"
        if self.roadmap:
            work = f"carry out these open items of its roadmap: {'; '.join(self.roadmap)}"
        else:
            work = (
                "find and make the three most valuable small improvements: bugs, untested"
                " behaviour, or documentation that no longer matches the code"
            )
        name = self.root.name.encode(errors="replace").decode()
        return f"Move {name} forward. {tests}, and then {work}. Keep its public interface."


def survey(path: Path, environ: Environ, only_folder: bool = False) -> Survey:
    """Of the repository that contains `path`. It blocks, and may raise NoCommit."""
    with blocking_runner() as runner:
        return _survey(Tree(Repository(runner, lambda: environ, path), only_folder), environ)


def _survey(tree: Tree, environ: Environ) -> Survey:
    languages = _languages(tree.paths)
    testing, virtualenv = _testing(tree, languages, environ)
    guides = sorted(
        (GUIDES.index(match[1].lower()), len(match[0]), match[0])
        for match in filter(None, map(_GUIDE.fullmatch, tree.paths))
    )
    starts = tuple(CI)
    of_ci = [path for path in tree.paths if path.startswith(starts)]
    return Survey(
        root=tree.root,
        branches=tree.lines("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"),
        remotes=tree.lines("remote"),
        files=len(tree.paths),
        languages=languages,
        testing=testing,
        virtualenv=virtualenv,
        ci=[name for start, name in CI.items() if any(path.startswith(start) for path in of_ci)],
        guides=[path for *_, path in guides],
        has_docs=any(path.startswith(("docs/", "doc/")) for path in tree.paths),
        roadmap=_open_items(tree, [(GUIDES[rank], path) for rank, _, path in guides]),
    )


def _testing(
    tree: Tree, languages: list[str], environ: Environ
) -> tuple[DetectedCheck | None, Path | None]:
    """The check, and the user's virtualenv if that can run it."""
    found = check_detection.detect(tree, languages)
    path = check_detection.find_virtualenv(tree.root, environ) if "Python" in languages else None
    if not (found and path):
        return found, path
    inside = check_detection.in_virtualenv(found, path)
    return (inside, path) if inside else (found, None)


def _languages(paths: list[str]) -> list[str]:
    """The most used first."""
    endings = Counter(path.rpartition(".")[2] for path in paths)
    counts = Counter(
        {name: sum(endings[each] for each in known.split()) for name, known in EXTENSIONS.items()}
    )
    return [name for name, count in counts.most_common() if count > counts.total() * LEAST_SHARE]


def _open_items(tree: Tree, guides: list[tuple[str, str]]) -> list[str]:
    plans = tree.text(*(path for kind, path in guides if kind in ("roadmap", "todo")))
    readme = tree.text(*(path for kind, path in guides if kind == "readme"))
    plans += "\n".join(["", *_PLANS.findall(readme)])
    items = _UNCHECKED.findall(plans) or _BULLET.findall(plans)
    return [item.strip().rstrip(".")[:200] for item in items[:MOST_ITEMS]]
