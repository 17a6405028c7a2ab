"""Diffs, secrets and cuts: what is shown of a text is true to it."""

import json
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.report.evidence import KEY, enormous_evidence, evidence_of, turn_of
from turnspec.harness.outcome import Evidence, Failure, Outcome, StepResult
from turnspec.harness.secrets import Secrets
from turnspec.report._diff import word_diff
from turnspec.report._excerpt import excerpts_of, failure_excerpt
from turnspec.report.text import CUT_MARK, Censor

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
phrases = st.lists(st.sampled_from(["the", "train", " ", "  ", "\n", ".", "é", "🚂"])).map("".join)


def excerpt_of(evidence):
    return excerpts_of([Outcome(status="passed", evidence=evidence)], Censor(Secrets(KEY)))[0]


def marked(spans):
    return [span.text for span in spans if span.differs]


@seeded
@given(phrases, phrases)
def test_a_diff_gives_both_texts_back_and_marks_only_texts_that_differ(expected, seen):
    left, right = word_diff(expected, seen)
    assert ["".join(span.text for span in side) for side in (left, right)] == [expected, seen]
    assert bool(marked(left + right)) == (expected != seen)


def test_a_diff_marks_whole_words():
    left, right = word_diff("It leaves at nine today.", "It leaves by ninety today.")
    assert (marked(left), marked(right)) == (["at nine"], ["by ninety"])


def test_one_wrong_word_in_a_huge_answer_survives_the_cut():
    padding = "word " * 100_000
    failure = Failure(message="Differs.", expected=f"{padding}nine {padding}", seen=f"{padding}ten {padding}")
    shown = failure_excerpt(failure, Censor())
    assert len(shown.seen) < 1000
    assert list(map(marked, word_diff(shown.expected, shown.seen))) == [["nine"], ["ten"]]


@seeded
@given(st.lists(st.integers(1, 400), min_size=1, max_size=150))
def test_the_replay_is_the_start_of_what_streamed_and_counts_the_rest(lengths):
    deltas = [chr(ord("a") + number % 26) * length for number, length in enumerate(lengths)]
    whole = "".join(deltas)
    pieces = excerpt_of(Evidence(turns=[turn_of(whole, deltas=deltas)])).turns[0].text
    shown, *cut = CUT_MARK.split("".join(piece.text for piece in pieces))
    assert whole.startswith(shown)
    assert len(shown) + (int("".join(filter(str.isdigit, cut[0]))) if cut else 0) == len(whole)


def test_in_a_long_run_a_short_scenario_is_whole_and_a_failure_gets_more_room():
    def played(evidence, **more):
        return Outcome(**{"status": "passed", "steps": [StepResult()], "evidence": evidence} | more)

    short = evidence_of("one two three four five")
    short.turns *= 8
    failed = played(enormous_evidence(), status="failed", failure=Failure(message="Differs."))
    outcomes = [played(short), played(enormous_evidence()), failed, *[played(Evidence())] * 1000]
    of_short, of_large, of_failed, *_ = excerpts_of(outcomes, Censor())
    assert "cut" not in of_short.model_dump_json()
    assert of_short.turns[4].frames == short.turns[4].frames
    assert [each.label for each in of_large.timeline[:-1] if each.kind == "fault"] == ["Redis is stopped"]
    assert 2 * len(of_large.model_dump_json()) < min(150_000, len(of_failed.model_dump_json()))


@pytest.mark.parametrize("spell", [str, lambda key: quote(key, safe=""), lambda key: json.dumps(key)[1:-1]])
def test_a_key_is_hidden_in_urls_and_json_too(spell):
    key = 'prod:team|ab/c"d+e=='
    assert Censor(Secrets(key)).hide(f"Bearer {spell(key)}.") == "Bearer [hidden]."


def test_a_key_that_the_cut_would_halve_is_hidden():
    assert "sk-" not in Censor(Secrets(KEY)).excerpt("x" * 65 + KEY + "x" * 1000, 100)


def test_a_key_that_streamed_in_pieces_is_not_replayed():
    pieces = excerpt_of(evidence_of(f"Use {KEY} now")).turns[0].text
    assert "".join(piece.text for piece in pieces) == "Use [hidden] now"


def test_a_placeholder_key_spoils_no_words():
    assert Censor(Secrets("x", " ")).hide("The next is x, key=x") == "The next is x, key=[hidden]"


def test_a_secret_that_is_streamed_in_small_pieces_cannot_be_read_from_the_frames():
    deltas = [KEY[at : at + 4] for at in range(0, len(KEY), 4)]
    shown = excerpt_of(Evidence(turns=[turn_of(KEY, deltas=deltas)])).turns[0].model_dump_json()
    assert [delta for delta in deltas[1:-1] if delta in shown] == []
