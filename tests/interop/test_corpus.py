"""Every operation of every document in the corpus, as a tool that is listed and called."""

import csv
import os
from concurrent.futures import ProcessPoolExecutor

import pytest

from corpus.report import summary
from corpus.survey import survey
from harness import paths

if not paths.CORPUS.is_dir():
    pytest.skip(f"there is no corpus at {paths.CORPUS}", allow_module_level=True)

# The share of operations that become tools.
TOOLS_FLOOR = 0.995
# A definition cannot show all that its document says, so some generated calls are rightly
# refused. These keep such refusals from emptying the check.
CHECKED_CALLS_FLOOR = 0.95
CHECKED_TOOLS_FLOOR = 0.995

pytestmark = [pytest.mark.corpus, pytest.mark.timeout(900)]


def operation_counts(manifest: str) -> dict[str, int]:
    with (paths.CORPUS / manifest).open() as file:
        return {row["name"]: int(row["operations"]) for row in csv.DictReader(file, delimiter="\t")}


PUBLISHED = operation_counts("MANIFEST.tsv")
EXAMPLES = operation_counts("examples/MANIFEST.tsv")


@pytest.fixture(scope="module")
def surveys(request):
    """Starts on every document that the chosen tests need, one to a core."""
    needed = {}
    for item in request.session.items:
        if "published_reports" in item.fixturenames:
            needed |= PUBLISHED
        elif "report" in item.fixturenames:
            needed[item.callspec.params["name"]] = None
    # The largest go first, so that none is left to run alone at the end.
    names = sorted(needed, key=lambda name: (paths.CORPUS / name).stat().st_size, reverse=True)
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        yield {name: pool.submit(survey, paths.binary(), paths.CORPUS / name) for name in names}
        pool.shutdown(cancel_futures=True)


@pytest.fixture
def report(surveys, name):
    return surveys[name].result()


@pytest.fixture
def published_reports(surveys):
    return [surveys[name].result() for name in PUBLISHED]


def assert_no_faults(report):
    if faults := f"{report.definition_faults}\n{report.request_faults}".strip():
        pytest.fail(faults, pytrace=False)


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_published_document_is_mapped_exactly(report, name):
    assert not report.stopped, report.stopped
    assert report.operations == PUBLISHED[name]
    assert all(reason.strip() for reason in report.unsupported.values())
    assert_no_faults(report)


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_is_mapped_exactly_or_refused(report):
    # Only the document itself may be refused: what `ops` offers, the later commands must take.
    assert not report.stopped or report.operations == 0, report.stopped
    assert_no_faults(report)


def test_nearly_every_operation_becomes_a_tool_that_is_checked(published_reports, capsys):
    with capsys.disabled():
        print(f"\n{summary(published_reports)}")

    tools, tools_checked, calls, calls_checked = (
        sum(getattr(report, name) for report in published_reports)
        for name in ("tools", "tools_checked", "calls", "calls_checked")
    )
    assert tools >= TOOLS_FLOOR * sum(PUBLISHED.values())
    assert tools_checked >= CHECKED_TOOLS_FLOOR * tools
    assert calls_checked >= CHECKED_CALLS_FLOOR * calls
