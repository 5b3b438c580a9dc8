"""Reports in pytest and in notebooks."""

from html.parser import HTMLParser

import pytest
from IPython.core.formatters import DisplayFormatter
from msgspec.structs import replace
from render.samples import sample

from fairtrial import FairtrialError, assert_outcome, format_report
from fairtrial.model.timing import SlowdownGate


@pytest.mark.parametrize(
    ("name", "outcomes", "first_line"),
    [
        ("block", (), "The outcome is block."),
        ("retire", (), "The outcome is retire."),
        ("invalid", (), "The outcome is invalid."),
        (
            "inconclusive",
            ("keep", "trim"),
            "The outcome is inconclusive, and the test asks for keep or trim.",
        ),
    ],
)
def test_the_helper_fails_with_the_readable_report(name, outcomes, first_line):
    with pytest.raises(AssertionError) as failure:
        assert_outcome(sample(name), *outcomes)
    assert str(failure.value) == f"{first_line}\n\n{format_report(sample(name))}"


def test_the_helper_passes_what_was_asked_for_unless_it_is_provisional():
    assert_outcome(sample("keep"), "keep", "trim")
    assert_outcome(sample("inconclusive"))
    with pytest.raises(AssertionError, match="provisional"):
        assert_outcome(sample("provisional"), sample("provisional").decision.outcome)


def test_a_missed_time_gate_fails_the_helper_and_junit():
    report = sample("timing")
    assert_outcome(report)
    slower = replace(
        report, timing=replace(report.timing, gate=SlowdownGate(percent=5, met=False, text="too slow"))
    )
    with pytest.raises(AssertionError, match="too slow"):
        assert_outcome(slower)
    assert "<failure" in format_report(slower, "junit")
    assert "<title>GATE MISSED" in format_report(slower, "html")
    assert "<failure" not in format_report(report, "junit")


def test_the_helper_explains_its_misuse():
    with pytest.raises(FairtrialError, match='Did you mean "keep"'):
        assert_outcome(sample("keep"), "kep")
    with pytest.raises(FairtrialError, match="takes a report"):
        assert_outcome("plan.yaml")


def test_a_notebook_shows_the_page_in_a_closed_frame():
    bundle, _ = DisplayFormatter().format(sample("hostile"))
    tags = {}

    class Tags(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags[tag] = dict(attributes)

    Tags().feed(bundle["text/html"])
    assert set(tags) == {"iframe", "details", "summary", "pre"}
    assert tags["iframe"]["srcdoc"] == format_report(sample("hostile"), "html")
    assert "allow-same-origin" not in tags["iframe"]["sandbox"]
    assert bundle["text/plain"] == format_report(sample("hostile"))


def test_a_notebook_shows_a_large_report_as_its_summary():
    bundle, _ = DisplayFormatter().format(sample("large"))
    assert set(bundle) == {"text/plain", "text/markdown"}
