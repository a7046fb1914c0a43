"""Stream a new table through a model."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from offby.array_types import FloatArray
from offby.batch import ROW_LOCATOR, Batch
from offby.io.parsing.columns import ColumnParser
from offby.io.parsing.inference import infer_column_format
from offby.io.table import Table
from offby.models.encoding.features import require_parsed
from offby.models.encoding.imputation import ImputationCounter
from offby.models.encoding.spelling import match_levels
from offby.models.estimators import EstimatorModel, FrameEncoder
from offby.models.results import Imputation
from offby.models.splits import FINAL_MODEL
from offby.models.training import FittedModel, require_finite


class TablePredictor:
    """Predicts one table, which may spell names, numbers and dates unlike the training data."""

    def __init__(self, model: FittedModel, table: Table) -> None:
        self.model, self.table = model, table
        self._columns = {
            feature.parser: table.resolve_column(feature.column) for feature in model.features
        }
        self._counter = ImputationCounter(model.design)
        terms = model.design.terms
        self._levels = {term.feature.parser: term.levels for term in terms if term.levels}
        self._table_parsers: dict[ColumnParser, ColumnParser] = {}

    def iter_predictions(self, columns: list[str]) -> Iterator[tuple[pl.DataFrame, FloatArray]]:
        """Yield batches of `columns`, each with its predictions."""
        required_columns = list(dict.fromkeys([*columns, *self._columns.values()]))
        with self.table.translate_row_errors():
            for frame in self.table.iter_indexed_frames(required_columns, ()):
                yield frame[columns], self._predict_frame(self._parse_features(frame))

    def list_imputations(self) -> tuple[Imputation, ...]:
        """Describe the imputations in the rows predicted so far."""
        is_pipeline = isinstance(self.model, EstimatorModel) and isinstance(
            self.model.encoder, FrameEncoder
        )
        return () if is_pipeline else self._counter.list_imputations()

    def _parse_features(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Return the feature columns under the model's names, with numbers and dates parsed."""
        columns: dict[str, pl.Series] = {}
        for model_parser, name in self._columns.items():
            if model_parser.kind == "label":
                levels = self._levels.get(model_parser, ())
                columns.setdefault(model_parser.column, match_levels(frame[name], levels))
                continue
            parser = self._infer_parser(model_parser, frame[name])
            values = parser.parse_column(frame)
            require_parsed(parser, frame, values, model_parser.kind)
            if parser.kind == "date" and not frame[name].dtype.is_temporal():
                values = parser.standardize_cells(frame[name])  # keeps the local hour
            columns[model_parser.column] = values
        return pl.DataFrame({**columns, ROW_LOCATOR: frame[ROW_LOCATOR]})

    def _infer_parser(self, model_parser: ColumnParser, cells: pl.Series) -> ColumnParser:
        if model_parser not in self._table_parsers:
            options = self.table.inference_options
            parser = infer_column_format(model_parser.kind, cells, options).require_unambiguous()
            if not (parser.decimal or parser.date_order):  # this batch needs no format
                return parser
            self._table_parsers[model_parser] = parser
        return self._table_parsers[model_parser]

    def _predict_frame(self, frame: pl.DataFrame) -> FloatArray:
        batch, design = Batch(frame), self.model.design
        self._counter.count_missing(design.encode_batch(batch))
        is_observed = np.isin(np.arange(design.parameter_count), design.column_parameters)
        self._counter.count_unseen(batch, is_observed[None], FINAL_MODEL)
        return require_finite(self.model.predict(batch), frame)
