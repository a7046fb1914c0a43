/* MAE as the mean length of bars, which does not depend on their variance. */
createFigure("mae", (controls) => {
  const getSelectedRows = () => testRows.filter((row) => controls.isChecked(row.id));
  const computeMae = () => (getSelectedRows().length ? scoreRows(getSelectedRows()).mae : 0);
  const getBarLength = (row) =>
    controls.isChecked("equalize") && controls.isChecked(row.id)
      ? computeMae()
      : Math.abs(row.error);

  // Equalizing an empty selection has no visible effect, so select all rows.
  controls.getControl("equalize").addEventListener("input", () => {
    if (!controls.isChecked("equalize") || getSelectedRows().length) return;
    for (const row of testRows) controls.getControl(row.id).checked = true;
  });

  function describeMean(rows) {
    if (!rows.length) return "Nothing is counted yet.";
    const sum = rows.map((row) => formatNumber(getBarLength(row), 4)).join(" + ");
    const calculation = `(${sum}) ÷ ${rows.length} = ${formatNumber(computeMae(), 4)}.`;
    if (controls.isChecked("equalize") && rows.length > 1)
      return `${calculation} Different misses, the same mean.`;
    return rows.length === testRows.length ? `${calculation} That is the MAE.` : calculation;
  }

  return {
    getState: () => ({
      mean: computeMae(),
      ...Object.fromEntries(testRows.map((row) => [row.id, getBarLength(row)])),
    }),

    draw(canvas, state) {
      const baseY = 250;
      const y = createScale([0, -laptopById.J.error], [baseY, 26]);
      const columnX = createColumnScale(testRows.length, 50, canvas.width);
      const halfWidth = (columnX(1) - columnX(0)) / 2;
      // Drawn first, because a hovered area is opaque.
      testRows.forEach((row, index) => {
        const x = columnX(index);
        canvas.drawRect(x - halfWidth + 2, 0, x + halfWidth - 2, baseY + 26, "hit-area", {
          "data-select": row.id,
        });
      });
      if (getSelectedRows().length) {
        canvas.drawLine(0, y(state.mean), canvas.width, y(state.mean), "dashed foreground");
        canvas.drawText(0, y(state.mean) - 28, "mean", "strong");
        canvas.drawText(0, y(state.mean) - 12, formatEuros(computeMae(), 4), "strong");
      }
      testRows.forEach((row, index) => {
        const [x, top] = [columnX(index), y(state[row.id])];
        canvas.drawRect(
          x - 18,
          top,
          x + 18,
          baseY,
          controls.isChecked(row.id) ? "error" : "outline error",
        );
        canvas.drawText(x, top - 12, formatNumber(getBarLength(row), 4), "error strong middle");
        canvas.drawText(x, baseY + 15, row.id, "label middle");
      });
      canvas.drawLine(0, baseY, canvas.width, baseY, "axis");
      return baseY + 28;
    },

    getReadout() {
      const rows = getSelectedRows();
      return {
        sum: formatEuros(computeMae() * rows.length),
        count: rows.length,
        mean: rows.length ? formatEuros(computeMae(), 4) : "?",
        message: describeMean(rows),
      };
    },
  };
});
