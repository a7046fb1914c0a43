import pytest

import offby

COLUMNS = {"y": [1, 2, 3, 4], "p": [2, 2, 5, 4], "tier": ["CORE", "Core", " Core", "Plus"]}


def test_evaluate_reports_labels_that_differ_in_case():
    report = offby.evaluate("y", "p", data=COLUMNS, by="tier")
    [finding] = [each for each in report.findings if each.code == "similar_labels"]
    assert (finding.columns, finding.values["labels"]) == (("tier",), ("CORE", "Core"))


def test_score_by_warns_and_keeps_groups_apart():
    with pytest.warns(offby.InputWarning, match='"CORE" and "Core"'):
        groups = offby.score_by("y", "p", data=COLUMNS, by="tier")
    assert groups.select("tier", "n").rows() == [("CORE", 1), ("Core", 2), ("Plus", 1)]


def test_label_repeated_across_combinations_is_not_reported():
    columns = COLUMNS | {"tier": list("aabb"), "shop": list("xyxy")}
    report = offby.evaluate("y", "p", data=columns, by=["tier", "shop"])
    assert "similar_labels" not in [finding.code for finding in report.findings]
