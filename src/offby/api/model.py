"""A fitted model: prediction, saving and loading."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import polars as pl

from offby.array_types import FloatArray
from offby.errors import InputError, emit_warning
from offby.formatting import format_count, format_list, quote_text
from offby.io.column_names import find_matching_names
from offby.io.opening import open_table
from offby.io.options import ReadOptions
from offby.io.output import MODEL_FORMAT, open_atomic_path, write_text
from offby.io.writers import WRITERS_BY_SUFFIX
from offby.models.estimators import EstimatorModel
from offby.models.linear.serialization import load_linear_model, serialize_model
from offby.models.prediction import TablePredictor
from offby.models.training import FittedModel
from offby.reporting.sentences.fit import format_equation, format_imputations
from offby.reporting.sentences.notes import format_note


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A model that `fit` trained or `load_model` read.

    Examples
    --------
    >>> import offby
    >>> model = offby.fit("y", "x", data={"x": [0, 1, 2], "y": [1, 3, 5]}).model
    >>> model.predict({"x": [10]}).round(9).tolist()
    [21.0]
    """

    _model: FittedModel
    _input_paths: tuple[Path, ...] = ()

    def __repr__(self) -> str:
        if isinstance(self._model, EstimatorModel):
            return f"Model({self._model.estimator!r})"
        return f"Model({format_equation(self._model.describe_model())!r})"

    @property
    def estimator(self) -> Any:
        """The fitted clone of ``estimator=``, or None for a linear model."""
        return self._model.estimator if isinstance(self._model, EstimatorModel) else None

    def predict(
        self, data: Any, *, id: str | Sequence[str] | None = None, **options: Unpack[ReadOptions]
    ) -> FloatArray:
        """Predict each row of a table.

        Parameters
        ----------
        data
            A table with the feature columns, in any form that `score` accepts.
        id, **options
            As in `score`.

        Returns
        -------
        numpy.ndarray
            One prediction per row, in row order.

        Raises
        ------
        InputError
            If a feature column is absent or has an invalid cell.

        Warns
        -----
        InputWarning
            If rows are left out, or have a level or a missing value that training did not have.
        """
        predictor = self._create_predictor(data, id, options)
        parts = [predicted for _, predicted in predictor.iter_predictions([])]
        # Missing values are expected only where training had some.
        unexpected = [
            imputation
            for imputation in predictor.list_imputations()
            if imputation.unseen_count or imputation.missing_strategy == "mean"
        ]
        for message in (*map(format_note, predictor.table.notes), *format_imputations(unexpected)):
            emit_warning(message)
        return np.concatenate(parts) if parts else np.empty(0)

    def predict_to(
        self,
        out: str | os.PathLike[str],
        data: Any,
        *,
        name: str = "predicted",
        id: str | Sequence[str] | None = None,
        **options: Unpack[ReadOptions],
    ) -> list[str]:
        """Stream a table to a file, with a column of predictions appended.

        Parameters
        ----------
        out
            A ``.csv`` or ``.parquet`` path. It is replaced atomically.
        name
            The name of the new column. It gets the suffix ``_new`` if the table already has it.
        data, id, **options
            As in `predict`.

        Returns
        -------
        list of str
            Sentences on what was written, and on any missing values and unseen levels.

        Raises
        ------
        InputError
            As `predict` does, and if the table is empty or `out` is not writable or is an input.
        """
        if not (write_frames := WRITERS_BY_SUFFIX.get(Path(out).suffix.lower())):
            raise InputError(f"{out} must end in {format_list(WRITERS_BY_SUFFIX, 'or')}.")
        predictor = self._create_predictor(data, id, options)
        table, row_count = predictor.table, 0
        while find_matching_names(name, table.columns):
            name += "_new"

        def iter_frames() -> Iterator[pl.DataFrame]:
            nonlocal row_count
            for frame, predicted in predictor.iter_predictions(table.columns):
                row_count += frame.height
                yield frame.with_columns(pl.Series(name, predicted))
            if not row_count:
                raise InputError(f"{table.title} has no rows to predict.")

        stored_names = (table.stored_names.get(column, column) for column in table.columns)
        header = ["" if cell is None else str(cell) for cell in stored_names]
        with open_atomic_path(out, [*table.paths, *self._input_paths]) as temporary_path:
            write_frames(iter_frames(), [*header, name], temporary_path)
        return [
            f"Wrote {format_count(row_count)} to {out}, with predictions in {quote_text(name)}.",
            *map(format_note, table.notes),
            *format_imputations(predictor.list_imputations()),
        ]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a linear model as JSON, which every later version of offby reads.

        Parameters
        ----------
        path
            The output file. It is replaced atomically.

        Raises
        ------
        InputError
            If the model is an estimator, or `path` is not writable or is an input.
        """
        if isinstance(self._model, EstimatorModel):
            raise InputError(
                "Only linear models can be saved. Serialize Model.estimator with its own library."
            )
        write_text(path, serialize_model(self._model), self._input_paths, MODEL_FORMAT)

    def _create_predictor(
        self, data: Any, id: str | Sequence[str] | None, options: ReadOptions
    ) -> TablePredictor:
        columns = list(dict.fromkeys(feature.column for feature in self._model.features))
        table = open_table(data, [columns], id, options, drop_missing=False)
        table.keep_empty_rows()
        table.check_total_labels()
        return TablePredictor(self._model, table)


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a saved model.

    Parameters
    ----------
    path
        A file that `Model.save` or ``offby fit --save`` wrote.

    Returns
    -------
    Model

    Raises
    ------
    InputError
        If the file is unreadable, is not a valid model, or has a newer format version.

    Examples
    --------
    >>> import offby, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "model.json")
    ...     offby.fit("y", "x", data={"x": [0, 1, 2], "y": [1, 3, 5]}).model.save(path)
    ...     load_model(path)
    Model('y = 1 + 2 × x')
    """
    absolute_path = Path(path).expanduser().absolute()
    return Model(load_linear_model(absolute_path), (absolute_path,))
