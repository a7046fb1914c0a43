"""The outputs that every result with a page shares."""

import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, overload

from offby.io.output import PAGE_FORMAT, write_text
from offby.reporting.document import Block, expand_details, render_markdown, render_text
from offby.reporting.html.subject import PageSubject


class RenderedResult(ABC):
    """A result that prints as text, displays in a notebook, and exports Markdown and HTML."""

    @abstractmethod
    def _build_outline(self) -> list[Block]:
        """Return the blocks of the text and of the Markdown."""

    @abstractmethod
    def _get_page_subject(self) -> PageSubject:
        """Return what the page, the notebook summary and the charts show."""

    @abstractmethod
    def _get_input_paths(self) -> tuple[Path, ...]:
        """Return the files that no output may replace."""

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        from offby.reporting.html.page import render_summary

        return render_summary(self._get_page_subject())

    def to_text(self, *, verbose: bool = False) -> str:
        """Return the result as it prints, or with all details if `verbose`."""
        return render_text(expand_details(self._build_outline(), verbose=verbose))

    def to_markdown(self, *, verbose: bool = False) -> str:
        """Return the result as escaped Markdown, with the details folded unless `verbose`."""
        return render_markdown(expand_details(self._build_outline(), verbose=verbose))

    @overload
    def to_html(self, path: None = None) -> str: ...

    @overload
    def to_html(self, path: str | os.PathLike[str]) -> None: ...

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str | None:
        """Write or return one self-contained page, which holds only the cells that it shows.

        Parameters
        ----------
        path
            The output file, which is replaced atomically.

        Returns
        -------
        str or None
            The page, if `path` is None.

        Raises
        ------
        InputError
            If `path` is not writable, or is one of the input files.
        """
        from offby.reporting.html.page import render_page

        page = render_page(self._get_page_subject())
        if path is None:
            return page
        write_text(path, page, self._get_input_paths(), PAGE_FORMAT)
        return None

    def plot(self, name: str) -> Any:
        """Return one of the page's charts.

        Parameters
        ----------
        name
            ``"mae"``, ``"rmse"``, ``"actual"``, ``"errors"`` or ``"distribution"``; or a chart
            that only some results have, such as ``"groups"``, ``"time"`` or ``"lead_1"``.

        Returns
        -------
        plotly.graph_objects.Figure

        Raises
        ------
        InputError
            If the page has no such chart. The message lists the valid names.

        Examples
        --------
        >>> import offby
        >>> report = offby.evaluate([410, 600, 620, 470], [401, 625, 625, 737])
        >>> report.plot("mae").data[0].x
        (76.5, 85.0)
        """
        from offby.reporting.html.charts import build_figure

        return build_figure(name, self._get_page_subject())
