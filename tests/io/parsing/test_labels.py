import polars as pl

from offby.io.parsing.labels import convert_to_text, match_phrase, parse_labels


def test_parse_labels_normalizes_whitespace_and_unicode():
    cells = pl.Series(["é", " e\u0301\t", "a\u00a0b", " ", "É"])
    assert parse_labels(cells).to_list() == ["é", "é", "a b", None, "É"]


def test_convert_to_text_formats_integral_floats_as_integers():
    assert convert_to_text(pl.Series([7.0, 7.5, float("nan")])).to_list() == ["7", "7.5", None]


def test_match_phrase_requires_whole_words():
    cells = pl.Series(["Screen, CRACKED!", "screen uncracked", None])
    assert match_phrase(cells, "screen cracked").to_list() == [True, False, False]
