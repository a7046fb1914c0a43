/* R² as a comparison of the residual and the total sum of squares. */
createFigure("r2", (controls) => {
  function buildPanels() {
    const rows = controls.getSelection("rows") === "test" ? testRows : trainingRows;
    const mean = createConstantLine(meanBy(rows, (row) => row.price));
    const line = {
      fitted: lessonData.roundedLine,
      mean,
      constant: createConstantLine(lessonData.constantPrediction),
    }[controls.getSelection("predictor")];
    const modelRows = line
      ? addPredictions(line, rows)
      : rows.map((row) => ({ ...row, predicted: row.price }));
    const title = `Always the mean, ${formatEuros(mean.intercept)}`;
    return [
      { title, line: mean, rows: addPredictions(mean, rows) },
      { title: "Our predictions", line, rows: modelRows },
    ].map((panel) => ({ ...panel, sumOfSquares: scoreRows(panel.rows).mse * rows.length }));
  }

  function describeR2(r2) {
    if (r2 === 1) return "No squares are left.";
    if (r2 === 0) return "The same squares: no better than the mean.";
    if (r2 > 0) return `We got rid of ${offby.formatPercent(r2)} of the mean's area.`;
    return `Our area is ${formatNumber(1 - r2)} times the mean's: worse than guessing.`;
  }

  return {
    getState() {
      const [mean, model] = buildPanels();
      const maxSum = Math.max(mean.sumOfSquares, model.sumOfSquares);
      return { 0: mean.sumOfSquares / maxSum, 1: model.sumOfSquares / maxSum };
    },

    draw(canvas, barLengths) {
      const width = canvas.isNarrow ? canvas.width : canvas.width / 2 - 10;
      const height = canvas.isNarrow ? 180 : 230;
      let bottom;
      buildPanels().forEach(({ title, line, rows }, index) => {
        const className = index ? "error" : "mean";
        const left = canvas.isNarrow ? 0 : index * (width + 20);
        const top = canvas.isNarrow ? index * (height + 26) : 0;
        canvas.drawText(left, top + 10, title, `strong ${index ? "predicted" : "mean"}`);
        const frame = { left, right: left + width, top: top + 20, height };
        const axes = createPlot(canvas, { ...frame, priceRange: [300, 900] });
        rows.forEach((row) => axes.drawSquare(row, className));
        rows.forEach((row) => axes.drawError(row, className));
        if (line) axes.drawLine(line, index ? "predicted" : "mean");
        rows.forEach((row) => axes.drawLaptop(row));
        bottom = axes.bottom;
      });
      ["mean", "error"].forEach((className, index) => {
        const y = bottom + 8 + index * 22;
        canvas.drawText(46, y + 8, index ? "ours" : "mean", `strong end ${className}`);
        canvas.drawRect(
          52,
          y,
          52 + (canvas.width - 60) * barLengths[index],
          y + 16,
          `square bar ${className}`,
        );
      });
      return bottom + 50;
    },

    getReadout() {
      const [mean, model] = buildPanels();
      const r2 = 1 - model.sumOfSquares / mean.sumOfSquares;
      const [tss, rss] = [mean.sumOfSquares, model.sumOfSquares].map((sum) => formatNumber(sum));
      const message = `1 − ${rss} ÷ ${tss} = ${formatR2(r2)}. ${describeR2(r2)}`;
      return { tss, rss, r2: formatR2(r2), message };
    },
  };
});
