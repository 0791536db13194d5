"""How a project is tested, as far as its files tell."""

import json
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct

from bantou_tx.config import virtualenv
from bantou_tx.config.places import Environ
from bantou_tx.missions.tree import Tree


class DetectedCheck(Struct, frozen=True):
    command: str
    setup: tuple[str, ...] = ()
    """What a fresh worktree needs first."""
    env: dict[str, str] = {}


NODE_INSTALLS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "bun.lockb": "bun install --frozen-lockfile",
    "package-lock.json": "npm ci",
}
PYTHON_SETTINGS = (
    *("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "noxfile.py", "Pipfile"),
    *("requirements.txt", "requirements-dev.txt", "requirements-test.txt"),
)
SCRIPTS = ("script/test", "scripts/test", "scripts/test.sh", "test.sh", "run_tests.sh")
_PYTHON_TEST = re.compile(r"(?:(tests?)/)?(?:test_?\w*|\w+_test)\.py")

Finder = Callable[[Tree], DetectedCheck | None]


def detect(tree: Tree, languages: Sequence[str]) -> DetectedCheck | None:
    """The main language's own tool, then the project's own entry point, then any other tool."""
    own = [FINDERS[language] for language in languages if language in FINDERS]
    finders = [*own[:1], _entry_point, *own[1:], _cmake, _unittest]
    return next(filter(None, (find(tree) for find in dict.fromkeys(finders))), None)


def find_virtualenv(checkout: Path, environ: Environ) -> Path | None:
    """One in the checkout, and of those the active one. Otherwise the active one."""
    active = [Path(named)] if os.path.isabs(named := environ.get("VIRTUAL_ENV", "")) else []
    candidates = (
        *(path for path in active if path.resolve().is_relative_to(checkout)),
        *(checkout / name for name in virtualenv.NAMES),
        *active,
    )
    needed = ("pyvenv.cfg", "bin/python")
    return next((c for c in candidates if all(os.path.exists(c / n) for n in needed)), None)


def in_virtualenv(found: DetectedCheck, path: Path) -> DetectedCheck | None:
    """The check, run by the worktrees' copy of that virtualenv. None if it lacks the runner."""
    needs_pytest = found.command.endswith(" pytest")
    if needs_pytest and not any(path.glob("lib/*/site-packages/pytest")):
        return None
    python = f"{virtualenv.name_in_worktrees(path)}/bin/python"
    if needs_pytest:
        return DetectedCheck(f"{python} -m pytest")
    if found.command.startswith("python3 "):
        return DetectedCheck(found.command.replace("python3", python, 1))
    return found


def _entry_point(tree: Tree) -> DetectedCheck | None:
    makefile = tree.text("Makefile", "GNUmakefile", "makefile")
    for target in ("test", "check"):
        if re.search(rf"^{target} *:(?!=)", makefile, re.MULTILINE):
            return DetectedCheck(f"make {target}")
    if re.search(r"^test\b[^=\n]*:(?!=)", tree.text("justfile", "Justfile"), re.MULTILINE):
        return DetectedCheck("just test")
    script = tree.first(*SCRIPTS)
    return DetectedCheck(f"./{script}") if script else None


def _node(tree: Tree) -> DetectedCheck | None:
    try:
        package = json.loads(tree.text("package.json"))
        if "no test specified" in package["scripts"]["test"]:
            return None
    except (ValueError, LookupError, TypeError):
        return None
    lock = tree.first(*NODE_INSTALLS)
    install = NODE_INSTALLS[lock] if lock else "npm install --no-package-lock"
    tool = install.split()[0]
    needs_install = any(
        package.get(key) for key in ("dependencies", "devDependencies", "workspaces")
    )
    return DetectedCheck(
        "bun run test" if tool == "bun" else f"{tool} test", (install,) * needs_install
    )


def _pytest(tree: Tree) -> DetectedCheck | None:
    if "manage.py" in tree and "pytest" not in tree.text(*PYTHON_SETTINGS):
        return DetectedCheck("python3 manage.py test")
    if not (
        tree.first("pytest.ini", "conftest.py", "tests/conftest.py", "test/conftest.py")
        or "pytest" in tree.text(*PYTHON_SETTINGS)
    ):
        return None
    if "uv.lock" in tree:
        return DetectedCheck("uv run pytest")
    if "poetry.lock" in tree:
        return DetectedCheck("poetry run pytest", ("poetry install",))
    return DetectedCheck("python3 -m pytest", env=_import_path(tree))


def _unittest(tree: Tree) -> DetectedCheck | None:
    found = list(filter(None, map(_PYTHON_TEST.fullmatch, tree.paths)))
    if not found:
        return None
    # Plain functions are pytest's: unittest would find nothing to run, and might pass.
    if "unittest" not in tree.text(*(match[0] for match in found[:5])):
        return DetectedCheck("python3 -m pytest", env=_import_path(tree))
    directory = next((match[1] for match in found if match[1]), None)
    start = f" -s {directory}" if directory and f"{directory}/__init__.py" not in tree else ""
    return DetectedCheck(f"python3 -m unittest discover{start}", env=_import_path(tree))


def _import_path(tree: Tree) -> dict[str, str]:
    """Otherwise the tests would import an installed copy, and not the worktree's."""
    return {"PYTHONPATH": "src"} if any(path.startswith("src/") for path in tree.paths) else {}


def _cargo(tree: Tree) -> DetectedCheck | None:
    if "Cargo.toml" not in tree:
        return None
    return DetectedCheck("cargo test" + " --workspace" * ("[workspace]" in tree.text("Cargo.toml")))


def _jvm(tree: Tree) -> DetectedCheck | None:
    if "pom.xml" in tree:
        return DetectedCheck("./mvnw test" if "mvnw" in tree else "mvn test")
    if tree.first("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"):
        return DetectedCheck("./gradlew test" if "gradlew" in tree else "gradle test")
    return DetectedCheck("sbt test") if "build.sbt" in tree else None


def _ruby(tree: Tree) -> DetectedCheck | None:
    if "Gemfile" not in tree:
        return None
    runner = "rspec" if tree.first(".rspec", "spec/spec_helper.rb") else "rake test"
    return DetectedCheck(f"bundle exec {runner}", ("bundle install",))


def _dotnet(tree: Tree) -> DetectedCheck | None:
    projects = (path for path in tree.paths if path.endswith((".sln", ".slnx", ".csproj")))
    return DetectedCheck("dotnet test") if any("/" not in path for path in projects) else None


def _cmake(tree: Tree) -> DetectedCheck | None:
    if not re.search("enable_testing|CTest", tree.text("CMakeLists.txt")):
        return None
    return DetectedCheck("cmake -B build && cmake --build build && ctest --test-dir build")


def _given(manifest: str, command: str, *setup: str) -> Finder:
    return lambda tree: DetectedCheck(command, setup) if manifest in tree else None


FINDERS: dict[str, Finder] = {
    "Python": _pytest,
    "JavaScript": _node,
    "TypeScript": _node,
    "Rust": _cargo,
    "Go": _given("go.mod", "go test ./..."),
    "Java": _jvm,
    "Kotlin": _jvm,
    "Scala": _jvm,
    "Ruby": _ruby,
    "C#": _dotnet,
    "PHP": _given("composer.json", "vendor/bin/phpunit", "composer install"),
    "Elixir": _given("mix.exs", "mix test", "mix deps.get"),
    "Swift": _given("Package.swift", "swift test"),
    "Dart": _given("pubspec.yaml", "dart test", "dart pub get"),
    "Zig": _given("build.zig", "zig build test"),
    "C": _entry_point,
    "C++": _entry_point,
}
