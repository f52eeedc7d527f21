"""Where the checkout, the binary under test and the installed components are."""

import os
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[3]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", REPOSITORY / "target")).resolve()
CORPUS = Path(os.environ.get("INTEROP_CORPUS", REPOSITORY.parent / "shared/corpus")).resolve()
COMPONENTS = Path(os.environ.get("INTEROP_DIR", REPOSITORY / ".interop")).resolve()


def binary() -> Path:
    path = Path(os.environ.get("INTEROP_BINARY", TARGET / "debug/strait")).resolve()
    if not path.is_file():
        pytest.fail(f"{path} is missing: run `cargo build`, or set INTEROP_BINARY", pytrace=False)
    return path


def installed(component: str, relative: str) -> Path:
    """A file of a component. A missing one fails the test: a skip would let CI pass without it."""
    path = COMPONENTS / component / relative
    if not path.exists():
        pytest.fail(f"{path} is missing: run `.ci/install {component}`", pytrace=False)
    return path


def debian_libraries(usr: Path) -> dict[str, str]:
    """The environment in which an unpacked Debian package finds the libraries beside it."""
    folders = usr.parent.glob("**/lib/*-linux-gnu")
    return {"LD_LIBRARY_PATH": os.pathsep.join(map(str, folders))}
