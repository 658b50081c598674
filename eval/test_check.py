"""Tests of the scorer and the baseline comparison."""

import unittest

from check import Results, list_degradations, list_unmet_expectations
from score import compute_recall, score_output


def build_results(*failing_ids: str, **metrics: float) -> Results:
    summary = {"cases": 10, "recall": 0.9, "all_gold_kept": 0.8, "net_tokens": 1000, **metrics}
    return {
        "content_types": {"diff": summary},
        "failing_regressions": {case_id: ["lacks 'FAIL'"] for case_id in failing_ids},
    }


class BaselineTest(unittest.TestCase):
    def test_accepts_equal_or_better_results(self) -> None:
        for results in (build_results("known"), build_results(recall=1, net_tokens=900)):
            self.assertEqual(list_degradations(build_results("known"), results), [])

    def test_reports_each_degraded_metric(self) -> None:
        degraded = {"recall": 0.89, "all_gold_kept": 0.7, "net_tokens": 1011, "cases": 9}
        for metric, value in degraded.items():
            [message] = list_degradations(build_results(), build_results(**{metric: value}))
            self.assertIn(f"diff: {metric} is {value}", message)

    def test_reports_a_new_failure_when_another_is_fixed(self) -> None:
        messages = list_degradations(build_results("known"), build_results("new"))
        self.assertEqual(messages, ["new: lacks 'FAIL'"])

    def test_lists_every_unmet_expectation(self) -> None:
        case = {"must_contain": ["FAIL"], "must_not_contain": ["PASS"], "max_tokens": 1}
        self.assertEqual(list_unmet_expectations(case, "FAIL"), [])
        self.assertEqual(len(list_unmet_expectations(case, "PASS PASS")), 3)


class ScoreTest(unittest.TestCase):
    def test_requires_indentation_only_for_file_reads(self) -> None:
        case = {"kind": "code", "text": "if ready {\n  start()\n}", "gold": [[1, 3]]}
        self.assertEqual(compute_recall(case | {"tool": "read"}, "if ready {\nstart()"), 0.5)
        self.assertEqual(compute_recall(case | {"tool": "bash"}, "if ready {\nstart()"), 1)

    def test_charges_a_miss_for_a_round_trip_and_the_input(self) -> None:
        case = {"id": "log", "kind": "log", "tool": "bash", "text": "ok\nFAIL", "gold": [[2, 2]]}
        self.assertEqual(score_output(case, "FAIL", len).net_tokens, 4)
        self.assertEqual(score_output(case, "ok", len).net_tokens, 2 + 2000 + 7)
