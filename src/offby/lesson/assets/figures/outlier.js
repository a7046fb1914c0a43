/* The scores with and without the outlier J. */
createFigure("outlier", (controls) => ({
  getState: () => ({ included: +controls.isChecked("include-outlier") }),

  draw(canvas, { included }) {
    const axes = createPlot(canvas, {
      priceRange: [300, 900],
      height: canvas.isNarrow ? 230 : 330,
    });
    const getOpacity = (row) => ({
      opacity: row === laptopById.J ? interpolate(0.12, 1, included) : 1,
    });
    testRows.forEach((row) => axes.drawSquare(row, "error", getOpacity(row)));
    testRows.forEach((row) => axes.drawError(row, "error", getOpacity(row)));
    axes.drawLine(lessonData.roundedLine);
    testRows.forEach((row) => axes.drawLaptop(row, getOpacity(row)));
    return axes.bottom;
  },

  getReadout() {
    const included = controls.isChecked("include-outlier");
    const rows = testRows.filter((row) => included || row !== laptopById.J);
    const message = included
      ? "With J, the rule is worse than guessing the mean."
      : "Without J, the same rule looks excellent.";
    return { ...formatScores(scoreRows(rows)), message };
  },
}));
