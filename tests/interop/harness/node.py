"""Scripts that import the pinned npm packages."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import process
from harness.paths import installed


@contextmanager
def node_script(script: Path) -> Iterator[tuple[process.Command, dict[str, str]]]:
    """The command that runs a script, and its environment."""
    with tempfile.TemporaryDirectory() as name:
        # Node looks for packages beside the script that imports them.
        folder = Path(name)
        (folder / "node_modules").symlink_to(installed("node", "packages/node_modules"))
        command = [installed("node", "bin/node"), shutil.copy(script, folder)]
        yield command, process.environment(folder)
