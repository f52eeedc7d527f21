"""A binary installed from git or from the package needs nothing from the checkout."""

import os
import shutil
import tarfile
from pathlib import Path

import pytest

from harness import process
from harness.paths import REPOSITORY, TARGET
from harness.strait import Strait


@pytest.fixture
def _keep_debug_binary(tmp_path):
    """Cargo moves its own binary through `target/debug`, over the one that other tests run."""
    built = TARGET / "debug/strait"
    kept = shutil.copy2(built, tmp_path / "kept") if built.exists() else None
    yield
    if kept:
        built.unlink(missing_ok=True)
        shutil.move(kept, built)


pytestmark = [
    pytest.mark.builds,
    pytest.mark.usefixtures("_keep_debug_binary"),
    pytest.mark.timeout(1200),
]


def install(folder: Path, *source: str) -> None:
    # A debug build in the usual target folder reuses the dependencies that are already built.
    flags = ["--debug", "--locked", f"--target-dir={TARGET}", f"--root={folder / 'installed'}"]
    process.run(["cargo", "install", *flags, *source], cwd=folder)


def assert_demo_runs(folder: Path, sources: list[Path]) -> None:
    # Without the sources, a path that was compiled in leads nowhere.
    assert sources
    for copy in sources:
        shutil.rmtree(copy)
    strait = Strait.in_empty_folder(folder / "installed/bin/strait", folder)
    assert "order" in strait.run("demo")
    assert list(strait.folder.iterdir()) == []


def test_demo_runs_when_installed_from_git(tmp_path):
    # Cargo builds the last commit, in a checkout of its own that is named after the URL. A URL
    # that no one else uses makes that checkout this test's to remove.
    origin = tmp_path / f"strait-install-{os.getpid()}"
    origin.symlink_to(REPOSITORY)
    install(tmp_path, f"--git={origin.as_uri()}", "strait")
    cargo_home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
    assert_demo_runs(tmp_path, list(cargo_home.glob(f"git/*/{origin.name}-*")))


def test_demo_runs_when_installed_from_the_package(tmp_path):
    flags = ["--locked", "--no-verify", "--allow-dirty", f"--target-dir={tmp_path}"]
    process.run(["cargo", "package", *flags], cwd=REPOSITORY)
    [package] = tmp_path.glob("package/*.crate")
    with tarfile.open(package) as archive:
        archive.extractall(tmp_path / "unpacked")
    sources = list(tmp_path.glob("unpacked/*"))
    install(tmp_path, f"--path={sources[0]}")
    assert_demo_runs(tmp_path, sources)
