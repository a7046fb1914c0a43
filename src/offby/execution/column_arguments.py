"""The column arguments of one call, each of which is a column name or an array."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from offby.io.column_names import find_matching_names, make_unique_names
from offby.io.formats.frames import IN_MEMORY_TITLE
from offby.roles import ColumnRoles

BASELINE_ROLE = "rival"  # also the name that the output gives to an unnamed array


@dataclass
class ColumnArgument:
    """A column name or an array (`value`), its `role`, and its `name` in the output."""

    role: str
    name: str
    value: Any
    has_explicit_name: bool = False  # whether `name` is a key of the caller's mapping

    @property
    def is_scored(self) -> bool:
        """Whether the role is actual or predicted."""
        return self.role in ("actual", "predicted")


class ColumnArguments:
    """All column arguments of one call. `single_columns` maps roles to one column each."""

    def __init__(
        self, single_columns: Mapping[str, Any], against: Any, by: Any, *, has_table: bool
    ) -> None:
        self._arguments = [
            ColumnArgument(role, role, value)
            for role, value in single_columns.items()
            if value is not None
        ]
        self._arguments += _split_argument(against, BASELINE_ROLE)
        # Without a table, a list of strings holds group keys, not column names.
        if not has_table and isinstance(by, list | tuple) and any(isinstance(k, str) for k in by):
            self._arguments.append(ColumnArgument("by", "by", by))
        else:
            self._arguments += _split_argument(by, "by")

    @property
    def references(self) -> list[ColumnArgument]:
        """The arguments that are column names."""
        return [argument for argument in self._arguments if isinstance(argument.value, str)]

    @property
    def arrays(self) -> list[ColumnArgument]:
        """The arguments that are arrays."""
        return [argument for argument in self._arguments if not isinstance(argument.value, str)]

    @property
    def names_by_role(self) -> dict[str, str]:
        """The name of the last column of each role that has one."""
        return {argument.role: argument.name for argument in self._arguments}

    def add_reference(self, role: str, column: str) -> None:
        """Give `column` of the table this `role`."""
        self._arguments.append(ColumnArgument(role, column, column))

    def remove_baselines(self, names: Sequence[str]) -> tuple[str, ...]:
        """Remove the baseline models that are given by one of `names`, and return those names."""
        removed = [a for a in self.references if a.role == BASELINE_ROLE and a.value in names]
        self._arguments = [a for a in self._arguments if not any(a is each for each in removed)]
        return tuple(dict.fromkeys(argument.value for argument in removed))

    def list_header_names(self) -> list[str]:
        """Return the names that identify a header line: the scored columns, or else all."""
        scored = [argument for argument in self.references if argument.is_scored]
        return [argument.value for argument in scored or self.references]

    def set_scored_columns(self, actual: str, predicted: str) -> None:
        """Use the columns `actual` and `predicted` for those two roles."""
        self._arguments = [
            *(argument for argument in self._arguments if not argument.is_scored),
            ColumnArgument("actual", actual, actual),
            ColumnArgument("predicted", predicted, predicted),
        ]

    def add_id_list(self, texts: Sequence[str], *, are_names: bool) -> None:
        """Add a list of strings as the id: either names of its columns, or one id for each row."""
        values = texts if are_names else [texts]
        self._arguments += [ColumnArgument("id", "id", value) for value in values]

    def assign_array_names(
        self, features: Sequence[str], table_columns: Sequence[str]
    ) -> dict[str, Any]:
        """Give each array a name that no other argument has, and return the arrays by name.

        A Series keeps its name, and therefore replaces the table column that it came from.
        """
        used_names = {*features, *(argument.name for argument in self.references)}
        arrays: dict[str, Any] = {}
        for argument in self.arrays:
            name = None if argument.has_explicit_name else getattr(argument.value, "name", None)
            if (
                isinstance(name, str)
                and name.strip()
                and not find_matching_names(name, [*used_names, *arrays])
            ):
                [argument.name] = make_unique_names([name], IN_MEMORY_TITLE)
            else:
                [argument.name] = make_unique_names([argument.name], IN_MEMORY_TITLE)
                while find_matching_names(argument.name, [*table_columns, *arrays]):
                    argument.name += " (given)"
            arrays[argument.name] = argument.value
        return arrays

    def build_roles(self) -> ColumnRoles:
        """Return the column name for each role."""
        names = self.names_by_role
        return ColumnRoles(
            actual=names["actual"],
            predicted=names.get("predicted"),
            weight=names.get("sample_weight"),
            baselines=self._list_names(BASELINE_ROLE),
            id_columns=self._list_names("id"),
            by=self._list_names("by"),
            group=names.get("group"),
            time=names.get("time"),
            series=names.get("series"),
            cutoff=names.get("cutoff"),
        )

    def _list_names(self, role: str) -> tuple[str, ...]:
        names = (argument.name for argument in self._arguments if argument.role == role)
        return tuple(dict.fromkeys(names))


def _split_argument(value: Any, role: str) -> list[ColumnArgument]:
    """Return one argument per column of `value`: a column, or a list or mapping of columns."""
    if value is None:
        return []
    if isinstance(value, Mapping):
        return [
            ColumnArgument(role, str(name), column, has_explicit_name=True)
            for name, column in value.items()
        ]
    if isinstance(value, list | tuple) and all(isinstance(item, Iterable) for item in value):
        return [
            ColumnArgument(role, f"{role} {number}", column)
            for number, column in enumerate(value, 1)
        ]
    return [ColumnArgument(role, role, value)]
