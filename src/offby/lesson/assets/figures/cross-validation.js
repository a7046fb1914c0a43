/* The distribution of test MAE over all splits, and leave-one-out cross-validation. */
createFigure("cross-validation", (controls) => {
  function evaluateSplit(testIds) {
    const rows = laptops.map((row) => ({ ...row, isTest: testIds.includes(row.id) }));
    const line = fitLeastSquares(rows.filter((row) => !row.isTest));
    const predictions = addPredictions(
      line,
      rows.filter((row) => row.isTest),
    );
    return { testIds, rows, line, predictions, scores: scoreRows(predictions) };
  }
  const splits = lessonData.splits.map(evaluateSplit);
  const folds = laptops.map((row) => evaluateSplit(row.id));
  const pooledScores = scoreRows(folds.flatMap((fold) => fold.predictions));
  const BIN_WIDTH = 5;
  const getBinIndex = (split) => Math.floor(split.scores.mae / BIN_WIDTH);
  const binCount = Math.max(...splits.map(getBinIndex)) + 1;

  let [splitIndex, evaluatedCount, isCrossValidating] = [0, 1, false];
  controls.onClick("next-split", () => {
    [splitIndex, isCrossValidating] = [(splitIndex + 1) % splits.length, false];
    evaluatedCount = Math.max(evaluatedCount, splitIndex + 1);
    return 0;
  });
  controls.onClick("all-splits", () => {
    [evaluatedCount, isCrossValidating] = [splits.length, false];
    return 0;
  });
  controls.onClick("cross-validate", () => {
    isCrossValidating = true;
    controls.resetState({ progress: 0 });
    return 600 * folds.length;
  });

  function drawFolds(canvas, axes, progress) {
    const completedFolds = folds.slice(0, Math.floor(progress * folds.length) + 1);
    if (progress < 1) axes.drawLine(completedFolds.at(-1).line);
    for (const row of completedFolds.flatMap((fold) => fold.predictions)) {
      const [x, y] = [axes.x(row.age), axes.y(row.predicted)];
      axes.drawError(row);
      canvas.drawLine(x - 9, y, x + 9, y, "model-line predicted");
    }
    const rows =
      progress < 1 ? completedFolds.at(-1).rows : laptops.map((row) => ({ ...row, isTest: true }));
    rows.forEach((row) => axes.drawLaptop(row));
  }

  function drawHistogram(canvas, baseY, progress) {
    const x = createScale([0, binCount * BIN_WIDTH], [52, canvas.width - 8]);
    const counts = new Array(binCount).fill(0);
    const maxCount = Math.max(
      ...splits.slice(0, evaluatedCount).map((split) => ++counts[getBinIndex(split)]),
    );
    const cellHeight = Math.min(10, 70 / maxCount);
    counts.fill(0);
    for (const split of splits.slice(0, evaluatedCount)) {
      const [bin, y] = [getBinIndex(split), baseY - cellHeight * counts[getBinIndex(split)]++];
      canvas.drawRect(
        x(bin * BIN_WIDTH) + 0.5,
        y,
        x((bin + 1) * BIN_WIDTH) - 0.5,
        y - cellHeight,
        "histogram-cell error",
      );
    }
    canvas.drawLine(x(0), baseY, x(binCount * BIN_WIDTH), baseY, "axis");
    for (let mae = 0; mae < binCount * BIN_WIDTH; mae += 25)
      canvas.drawText(x(mae), baseY + 13, mae, "tick middle");
    canvas.drawText(
      x((binCount * BIN_WIDTH) / 2),
      baseY + 30,
      "held-back MAE in euros",
      "tick middle",
    );
    if (isCrossValidating && progress < 1) return;
    const markerX = x((isCrossValidating ? pooledScores : splits[splitIndex].scores).mae);
    canvas.drawLine(markerX, baseY, markerX, baseY - 78, "dashed foreground");
    const label = isCrossValidating ? "cross-validated" : "this split";
    canvas.drawText(clamp(markerX, 60, canvas.width - 60), baseY - 88, label, "strong middle");
  }

  return {
    getState: () => ({ progress: +isCrossValidating }),

    draw(canvas, { progress }) {
      const axes = createPlot(canvas, { height: canvas.isNarrow ? 220 : 270 });
      if (isCrossValidating) drawFolds(canvas, axes, progress);
      else {
        const { line, predictions, rows } = splits[splitIndex];
        axes.drawLine(line);
        predictions.forEach((row) => axes.drawError(row));
        rows.forEach((row) => axes.drawLaptop(row));
      }
      drawHistogram(canvas, axes.bottom + 104, progress);
      return axes.bottom + 144;
    },

    getReadout() {
      if (isCrossValidating) {
        const message = "Each laptop in turn is priced by a line fitted to the other nine.";
        return { ...formatScores(pooledScores), testIds: "All ten", message };
      }
      const evaluatedScores = splits.slice(0, evaluatedCount).map((split) => split.scores);
      const formatRange = (key, format) => {
        const values = evaluatedScores.map((scores) => scores[key]);
        return `${format(Math.min(...values))} to ${format(Math.max(...values))}`;
      };
      const message =
        evaluatedCount === 1
          ? "This is the split that we have used so far."
          : `Over ${evaluatedCount} splits, MAE runs from ${formatRange("mae", formatEuros)}, ` +
            `and R² from ${formatRange("r2", formatR2)}.`;
      const { testIds, scores } = splits[splitIndex];
      return { ...formatScores(scores), testIds: [...testIds].join(" "), message };
    },
  };
});
