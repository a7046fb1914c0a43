"""Seeded tables of predictions, in memory or as cached files."""

from dataclasses import astuple, dataclass

import numpy as np
import polars as pl
import pyarrow.parquet

from benchmarks.speed.harness import CACHE_DIRECTORY

_CHUNK_ROW_COUNT = 1_000_000
_LEVELS = pl.Series([f"kind {letter}" for letter in "ABCDEFGHIJKL"])
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_WORDS = pl.Series([first + second for first in _SYLLABLES for second in _SYLLABLES])


@dataclass(frozen=True)
class SyntheticTable:
    """Columns actual, predicted, numbers x0…, categories c0…, text t0…, baselines r0…, and id.

    Predictions are too high where c0 is "kind A", so that there is a lead to confirm.
    """

    row_count: int
    numeric_count: int = 2
    category_count: int = 1
    text_count: int = 0
    baseline_count: int = 0
    has_id: bool = True

    def build_frame(self):
        return pl.concat(self._iter_chunks(), rechunk=True)

    def get_path(self, suffix):
        """Return the path of the table as a file of this type, and write it if it is not cached."""
        stem = "-".join(str(int(value)) for value in astuple(self))
        path = CACHE_DIRECTORY / "tables" / f"{stem}.{suffix}"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._write_file(temporary_path := path.with_name("incomplete"), suffix)
            temporary_path.rename(path)
        return path

    def _write_file(self, path, suffix):
        if suffix == "parquet":
            schema = self._generate_chunk(0, 1).to_arrow().schema
            with pyarrow.parquet.ParquetWriter(path, schema) as writer:
                for chunk in self._iter_chunks():
                    writer.write_table(chunk.to_arrow())
        else:
            _WRITERS[suffix](self.build_frame(), path)

    def _iter_chunks(self):
        for start in range(0, self.row_count, _CHUNK_ROW_COUNT):
            yield self._generate_chunk(start, min(_CHUNK_ROW_COUNT, self.row_count - start))

    def _generate_chunk(self, start, row_count):
        rng = np.random.default_rng(start)
        numbers = rng.normal(50, 10, (self.numeric_count, row_count)).round(2)
        codes = rng.integers(len(_LEVELS), size=(self.category_count, row_count))
        signal = 200 + np.linspace(6, 1, self.numeric_count) @ numbers
        error = rng.normal(0, 20, row_count) - 25 * (codes[:1] == 0).sum(axis=0)
        columns = {"actual": (signal + error).round(2), "predicted": signal.round(4)}
        columns |= {f"x{index}": values for index, values in enumerate(numbers)}
        columns |= {f"c{index}": _LEVELS.gather(values) for index, values in enumerate(codes)}
        columns |= {
            f"t{index}": _generate_sentences(rng, row_count) for index in range(self.text_count)
        }
        columns |= {
            f"r{index}": rng.normal(signal, 5).round(4) for index in range(self.baseline_count)
        }
        return pl.DataFrame(
            columns | ({"id": np.arange(start, start + row_count)} if self.has_id else {})
        )


def _generate_sentences(rng, row_count, word_count=20):
    """Draw words by Zipf's law, as in real text."""
    words = _WORDS.gather(rng.zipf(1.2, row_count * word_count) % len(_WORDS))
    return words.reshape((row_count, word_count)).arr.join(" ")


def _write_workbook(frame, path):
    with path.open("wb") as file:
        frame.write_excel(file)


_WRITERS = {
    "csv": pl.DataFrame.write_csv,
    "semicolon.csv": lambda frame, path: frame.write_csv(path, separator=";", decimal_comma=True),
    "csv.gz": lambda frame, path: frame.write_csv(path, compression="gzip", check_extension=False),
    "arrow": pl.DataFrame.write_ipc,
    "jsonl": pl.DataFrame.write_ndjson,
    "xlsx": _write_workbook,
}
