from hypothesis import given
from hypothesis import strategies as st

from offby.reporting.abbreviation import abbreviate_names


@given(st.lists(st.lists(st.sampled_from("ab"), max_size=4).map(("-" * 30).join)))
def test_abbreviate_names_is_injective_and_short(names):
    labels = abbreviate_names(names, 20)
    assert len(set(labels)) == len(set(names)) == len(set(zip(names, labels, strict=True)))
    assert all(len(label) <= 24 for label in labels)


def test_abbreviate_names_shows_differing_part():
    names = [f"Northern Distribution Centre {code} Regional Operations" for code in ("A17", "B42")]
    first, second = abbreviate_names(names, 30)
    assert "A17" in first
    assert "B42" in second
