/* The sum of squared errors as a function of the slope. */
createFigure("least-squares", (controls) => {
  const { centroid, exactLine } = lessonData;
  const HANDLE_AGE = 5.5;
  const EXACT_DIGITS = 6;
  let showsExactFit = false;
  controls.getControl("slope").addEventListener("input", () => (showsExactFit = false));
  controls.onClick("fit", () => {
    showsExactFit = true;
    controls.getControl("slope").value = exactLine.slope;
  });
  const getLine = () =>
    showsExactFit ? exactLine : createLineThrough(centroid, controls.getNumber("slope"));
  const computeSumOfSquares = (line) =>
    scoreRows(addPredictions(line, trainingRows)).mse * trainingRows.length;

  function describeFit(line) {
    if (showsExactFit) {
      const equation = `price = ${formatLine(line, EXACT_DIGITS)}`;
      return `The exact fit is ${equation}. Turn it either way and the total area grows.`;
    }
    const ratio = computeSumOfSquares(line) / computeSumOfSquares(exactLine);
    if (ratio < 1.05) return "Very close. The button finds the last decimals.";
    return `These squares cover ${formatNumber(ratio, 2)} times the least possible area.`;
  }

  return {
    getState: () => ({ slope: getLine().slope }),

    draw(canvas, { slope }) {
      const axes = createPlot(canvas);
      const line = createLineThrough(centroid, slope);
      const rows = addPredictions(line, trainingRows);
      rows.forEach((row) => axes.drawSquare(row));
      rows.forEach((row) => axes.drawError(row));
      axes.drawLine(line);
      rows.forEach((row) => axes.drawLaptop(row));
      canvas.drawCircle(axes.x(centroid.age), axes.y(centroid.price), 3.5, "mean");
      canvas.drawText(axes.x(centroid.age) + 6, axes.y(centroid.price) - 13, "pivot", "tick");
      const [x, y] = [axes.x(HANDLE_AGE), axes.y(predictPrice(line, HANDLE_AGE))];
      canvas.drawCircle(x, y, 8, "predicted");
      const convertToSlope = (pixel) =>
        (axes.y.invert(pixel) - centroid.price) / (HANDLE_AGE - centroid.age);
      controls.drawHandle(x, y, "slope", convertToSlope);
      return axes.bottom;
    },

    getReadout() {
      const line = getLine();
      const digits = showsExactFit ? EXACT_DIGITS : 3;
      return {
        intercept: formatNumber(line.intercept, digits),
        slope: formatNumber(line.slope, digits),
        sumOfSquares: formatNumber(computeSumOfSquares(line)),
        message: describeFit(line),
      };
    },
  };
});
