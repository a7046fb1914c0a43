/* MSE is the area of the average square, and RMSE is its side. */
createFigure("mse", (controls) => {
  const scores = scoreRows(testRows);
  const maxError = -laptopById.J.error;
  const getUnitFactor = () => (controls.isChecked("cents") ? 100 : 1);
  const formatLength = (value) =>
    controls.isChecked("cents") ? `${formatNumber(value * 100)}c` : formatEuros(value);
  const formatArea = (value) => formatNumber(value * getUnitFactor() ** 2);

  return {
    getState: () => ({ step: +controls.getSelection("mse-step") }),

    draw(canvas, { step }) {
      const [squareProgress, meanProgress, rootProgress] = [1, 2, 3].map((number) =>
        clamp(step - number + 1),
      );
      const columnWidth = canvas.isNarrow ? 34 : 62;
      const gap = canvas.isNarrow ? 20 : 36;
      const pixelsPerEuro = Math.min(
        1,
        (canvas.width - 3 * columnWidth - gap - 6) / (maxError + scores.rmse),
      );
      const baseY = maxError * pixelsPerEuro + 26;

      testRows.forEach((row, index) => {
        const absoluteError = Math.abs(row.error);
        const [x, side] = [4 + index * columnWidth, absoluteError * pixelsPerEuro];
        const label =
          squareProgress < 0.5
            ? formatNumber(absoluteError * getUnitFactor())
            : formatArea(absoluteError ** 2);
        canvas.drawRect(x, baseY - side, x + side * squareProgress, baseY, "square error");
        canvas.drawLine(x, baseY - side, x, baseY, "error-bar error", {
          opacity: 1 - squareProgress,
        });
        // In cents, the labels of the three small squares would overlap.
        if (row === laptopById.J || !controls.isChecked("cents")) {
          canvas.drawText(x - 2, baseY - side - 11, label, "error strong");
        }
        canvas.drawText(x - 2, baseY + 15, row.id, "label");
      });

      const side = scores.rmse * pixelsPerEuro;
      const x = 4 + 3 * columnWidth + maxError * pixelsPerEuro + gap;
      const attributes = { opacity: meanProgress };
      canvas.drawSquare(x, baseY, baseY - side * meanProgress, 1, "error average", attributes);
      canvas.drawText(x + side / 2, baseY + 15, "average", "label middle", attributes);
      const labelY = baseY - side - 13;
      if (rootProgress < 0.5)
        canvas.drawText(x + side, labelY, formatArea(scores.mse), "error strong end", attributes);
      else canvas.drawText(x + side / 2, labelY, formatLength(scores.rmse), "strong middle");
      canvas.drawLine(
        x,
        baseY - side,
        x + side * rootProgress,
        baseY - side,
        "error-bar foreground",
      );
      canvas.drawLine(0, baseY, canvas.width, baseY, "axis");
      return baseY + 28;
    },

    getReadout() {
      const step = +controls.getSelection("mse-step");
      const { n, mae, mse, rmse } = scores;
      const unitName = controls.isChecked("cents") ? "cents" : "euros";
      const message = [
        `The same four misses, as lengths in ${unitName}.`,
        `The four areas add up to ${formatArea(mse * n)} square ${unitName}, nearly all of it J's.`,
        `${formatArea(mse * n)} ÷ ${n} = ${formatArea(mse)} square ${unitName}. That is the MSE.`,
        `√${formatArea(mse)} = ${formatNumber(rmse * getUnitFactor())} ${unitName}. That is the RMSE.`,
      ][step];
      return {
        share: offby.formatPercent(step ? maxError ** 2 / (mse * n) : maxError / (mae * n)),
        mae: formatLength(mae),
        mse: step >= 2 ? formatArea(mse) : "?",
        rmse: step >= 3 ? formatLength(rmse) : "?",
        message,
      };
    },
  };
});
