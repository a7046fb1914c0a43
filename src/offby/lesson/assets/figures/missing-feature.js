/* Test errors with and without the feature "screen", which needs cracked training rows. */
createFigure("missing-feature", (controls) => {
  const getResults = () => lessonData.screenResults[controls.getSelection("table")];

  function describeResults({ crackedTrainingCount, crackedIndices, before, after }) {
    const testCount = offby.formatCount(before.scores.n, "held-back row");
    if (!controls.isChecked("use-screen")) {
      return `Of ${testCount}, ${crackedIndices.length} sold for far less than the rule said.`;
    }
    if (!crackedTrainingCount) {
      return "J is cracked! But no training row is, so the fit learns nothing and no score moves.";
    }
    const [from, to] = [before, after].map((fit) => formatEuros(fit.scores.rmse));
    return `${crackedTrainingCount} cracked training rows teach the cost, and RMSE falls from ${from} to ${to}.`;
  }

  return {
    getState: () => ({ progress: +controls.isChecked("use-screen") }),

    draw(canvas, { progress }) {
      const { before, after, crackedIndices } = getResults();
      const isSmallTable = before.errors.length === testRows.length;
      const y = createScale([-300, 100], [270, 14]);
      const columnX = createColumnScale(before.errors.length, 50, canvas.width - 8);
      for (let error = -300; error <= 100; error += 100) {
        canvas.drawLine(
          44,
          y(error),
          canvas.width,
          y(error),
          error ? "grid" : "model-line predicted",
        );
        canvas.drawText(38, y(error), formatSigned(error), "tick end");
      }
      const errors = before.errors.map((error, index) =>
        interpolate(error, after.errors[index], progress),
      );
      errors.forEach((error, index) => {
        const x = columnX(index);
        canvas.drawLine(x, y(0), x, y(error), isSmallTable ? "error-bar error" : "hairline error");
        if (isSmallTable) drawLaptopMarker(canvas, x, y(error), testRows[index]);
        else canvas.drawCircle(x, y(error), canvas.isNarrow ? 1.5 : 2, "actual");
      });
      const attributes = { opacity: progress };
      const drawCross = (x, y) => {
        for (const offset of [-6, 6])
          canvas.drawLine(
            x - 6,
            y - offset,
            x + 6,
            y + offset,
            "model-line foreground",
            attributes,
          );
      };
      for (const index of crackedIndices) {
        canvas.drawCircle(columnX(index), y(before.errors[index]), 2, "mean", {
          opacity: isSmallTable ? 0 : progress,
        });
        canvas.drawLine(
          columnX(index),
          y(before.errors[index]),
          columnX(index),
          y(errors[index]),
          "guide",
        );
        drawCross(columnX(index), y(errors[index]));
      }
      canvas.drawText(44, 292, "error in euros", "tick");
      drawCross(canvas.width - 116, 292);
      canvas.drawText(canvas.width - 104, 292, "cracked screen", "", attributes);
      return 304;
    },

    getReadout() {
      const fit = controls.isChecked("use-screen") ? getResults().after : getResults().before;
      const learnedCost = getResults().crackedTrainingCount ? formatEuros(fit.cost) : "None";
      const cost = controls.isChecked("use-screen") ? learnedCost : "Not used";
      return { ...formatScores(fit.scores), cost, message: describeResults(getResults()) };
    },
  };
});
