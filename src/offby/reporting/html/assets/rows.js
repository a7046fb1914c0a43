/* The table of worst rows: sorting, selection, and the scores without the excluded rows. */
"use strict";

(() => {
  const table = document.getElementById("worst");
  if (!table) return;
  const moments = JSON.parse(document.getElementById("row-moments").textContent);
  const body = table.tBodies[0];
  const rows = [...body.rows]; // indexed by rank, whatever the sort order

  /* Buttons are created here, so that a page without scripts has no dead controls. */
  function replaceWithButton(span, handleClick) {
    const button = document.createElement("button");
    button.append(...span.childNodes);
    button.addEventListener("click", () => handleClick(button));
    span.replaceWith(button);
    return button;
  }

  function updateScores() {
    const isIncluded = rows.map((row) => row.querySelector("input").checked);
    const excludedRows = rows.filter((_, rank) => !isIncluded[rank]);
    const scores = offby.computeScores(moments.rows.filter((_, rank) => isIncluded[rank]), moments.remainder);
    const scoresRow = document.getElementById("live-scores");
    const name = excludedRows[0]?.querySelector(".name").textContent;
    const subject = excludedRows.length === 1 && name.length <= 20 ? name : offby.formatCount(excludedRows.length);
    const title = excludedRows.length ? `What if: without ${subject}` : "What if: no row is off";
    scoresRow.classList.toggle("active", excludedRows.length > 0);
    scoresRow.cells[0].textContent = title;
    const announcements = [...scoresRow.querySelectorAll("[data-metric]")].map((cell) => {
      const text = offby.formatScore(cell.dataset.metric, scores[cell.dataset.metric]);
      cell.textContent = excludedRows.length ? text : "–";
      return `${cell.dataset.label} ${text}`;
    });
    document.getElementById("announcement").textContent = `${title}. ${announcements.join(", ")}.`;
  }

  function toggleSelection(button) {
    button.ariaPressed = button.ariaPressed !== "true";
    const ranks = rows.flatMap((row, rank) => (row.querySelector("[aria-pressed=true]") ? [rank] : []));
    offby.chartsReady.then((annotateRows) => annotateRows(ranks));
  }

  function sortRows(button) {
    const heading = button.closest("th");
    const sign = heading.ariaSort === "descending" ? 1 : -1;
    for (const cell of heading.parentElement.cells) cell.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";

    // In a column of numbers or dates, a cell without a value sorts last, as an empty one does.
    const getCell = (row) => row.cells[heading.cellIndex];
    const isNumeric = rows.some((row) => getCell(row).dataset.value);
    const removeDigitGrouping = (text) => text.replace(/(\d),(?=\d{3})/g, "$1");
    const getKey = (row) =>
      isNumeric ? getCell(row).dataset.value ?? "" : removeDigitGrouping(getCell(row).textContent);
    const compareKeys = isNumeric ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
    const compareEmptyLast = (a, b) => (a === "") - (b === "") || sign * compareKeys(a, b);
    body.append(...rows.toSorted((a, b) => compareEmptyLast(getKey(a), getKey(b))));
  }

  /* Make `buttons` one Tab stop, within which the arrow keys move. */
  function shareTabStop(buttons) {
    const setTabStop = (target) => buttons.forEach((button) => (button.tabIndex = button === target ? 0 : -1));
    buttons.forEach((button, index) => {
      button.addEventListener("focus", () => setTabStop(button));
      button.addEventListener("keydown", (event) => {
        const target = buttons[index + { ArrowLeft: -1, ArrowRight: 1 }[event.key]];
        if (!target) return;
        event.preventDefault();
        target.focus();
      });
    });
    setTabStop(buttons[0]);
  }

  shareTabStop([...table.querySelectorAll(".sortable")].map((span) => replaceWithButton(span, sortRows)));
  for (const span of table.querySelectorAll(".selectable")) replaceWithButton(span, toggleSelection).ariaPressed = false;
  body.addEventListener("change", updateScores);
})();
