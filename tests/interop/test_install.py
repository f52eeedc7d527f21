"""`cargo install --git` gives a binary that needs nothing from the checkout."""

import os
import shutil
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


@pytest.mark.builds
@pytest.mark.usefixtures("_keep_debug_binary")
@pytest.mark.timeout(1200)
def test_demo_runs_from_an_installed_binary(tmp_path):
    # Cargo builds the last commit, in a checkout of its own that is named after the URL. A URL
    # that no one else uses makes that checkout this test's to remove.
    origin = tmp_path / f"strait-install-{os.getpid()}"
    origin.symlink_to(REPOSITORY)
    root = tmp_path / "installed"
    # A debug build in the usual target folder reuses the dependencies that are already built.
    flags = ["--debug", "--locked", f"--target-dir={TARGET}", f"--root={root}"]
    process.run(["cargo", "install", f"--git={origin.as_uri()}", *flags, "strait"], cwd=tmp_path)

    # Without the sources, a path that was compiled in leads nowhere.
    cargo_home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
    copies = list(cargo_home.glob(f"git/*/{origin.name}-*"))
    assert copies
    for copy in copies:
        shutil.rmtree(copy)

    strait = Strait.in_empty_folder(root / "bin/strait", tmp_path)
    assert "order" in strait.run("demo")
    assert list(strait.folder.iterdir()) == []
