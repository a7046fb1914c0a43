/* One error as a signed, an absolute and a squared value. */
createFigure("single-error", (controls) => {
  const { price, predicted, error, age } = laptopById.H;
  const absoluteError = Math.abs(error);
  const { intercept, slope } = lessonData.roundedLine;
  const messages = [
    `H sold for ${formatEuros(price)}.`,
    `The rule says ${intercept} − ${-slope} × ${age} = ${formatEuros(predicted)}.`,
    `Error: ${price} − ${predicted} = ${formatSigned(error)}. Negative: the rule asked too much.`,
    `Absolute error: drop the sign, and a length of ${absoluteError} is left.`,
    `Squared error: ${absoluteError} × ${absoluteError} = ${formatNumber(absoluteError ** 2)} small cells.`,
    `A miss of ${2 * absoluteError} would make ${formatNumber((2 * absoluteError) ** 2)}: four of the same square.`,
  ];
  const lastStep = messages.length - 1;

  return {
    getState: () => ({ step: +controls.getSelection("step") }),

    draw(canvas, { step }) {
      const getStepProgress = (number) => clamp(step - number + 1);
      const pixelsPerEuro = Math.min(5, (canvas.width - 134) / (2 * absoluteError));
      const [side, x] = [
        absoluteError * pixelsPerEuro,
        Math.max(128, canvas.width / 2 - absoluteError * pixelsPerEuro),
      ];
      const baseY = 2 * side + 20;
      const y = (value) => baseY - (value - price) * pixelsPerEuro;
      const prediction = predicted + absoluteError * getStepProgress(lastStep);
      const top = y(prediction);

      const gridAttributes = { opacity: 1 - getStepProgress(4) };
      for (let value = price; value <= price + 2 * absoluteError; value += 10) {
        canvas.drawLine(x, y(value), x + 2 * side - 36, y(value), "grid", gridAttributes);
        canvas.drawText(x + 2 * side, y(value), formatEuros(value), "tick end", gridAttributes);
      }
      canvas.drawLine(x, y(price) + 16, x, y(price + 2 * absoluteError) - 16, "axis");
      if (getStepProgress(4)) {
        const right = x + (baseY - top) * getStepProgress(4);
        canvas.drawRect(x, top, right, baseY, "square error");
        for (let cell = 1; cell < prediction - price; cell++) {
          canvas.drawLine(
            x,
            baseY - cell * pixelsPerEuro,
            right,
            baseY - cell * pixelsPerEuro,
            "cell error",
          );
          const cellX = x + cell * pixelsPerEuro;
          if (cellX < right) canvas.drawLine(cellX, top, cellX, baseY, "cell error");
        }
        for (const [column, row] of [
          [0, 0],
          [1, 0],
          [0, 1],
          [1, 1],
        ]) {
          const opacity = getStepProgress(column + row ? lastStep : 4) ** 6;
          const [left, bottom] = [x + column * side, baseY - row * side];
          canvas.drawRect(left, bottom, left + side, bottom - side, "outline error", { opacity });
          canvas.drawText(left + side / 2, bottom - side / 2, absoluteError ** 2, "large middle", {
            opacity,
          });
        }
      }
      if (getStepProgress(2)) {
        canvas.drawLine(x, top, x, interpolate(top, baseY, getStepProgress(2)), "error-bar error");
        const label = step < 2.5 ? formatSigned(error) : Math.round(prediction - price);
        canvas.drawText(x - 14, (top + baseY) / 2, label, "error large end", {
          opacity: getStepProgress(2),
        });
      }
      const attributes = { opacity: getStepProgress(1) };
      canvas.drawCircle(x, top, 6, "predicted", attributes);
      canvas.drawText(
        x - 14,
        top,
        `predicted ${Math.round(prediction)}`,
        "predicted strong end",
        attributes,
      );
      canvas.drawCircle(x, baseY, 6, "actual hollow");
      canvas.drawText(x - 14, baseY, `actual ${price}`, "actual strong end");
      return baseY + 20;
    },

    getReadout() {
      const step = +controls.getSelection("step");
      const length = step === lastStep ? 2 * absoluteError : absoluteError;
      const area = length ** 2;
      const row = { actual: price, predicted: price + length, error: -length, length, area };
      const cells = Object.entries(row).map(([name, value], index) => [
        name,
        index <= step ? formatNumber(value) : "?",
      ]);
      return { ...Object.fromEntries(cells), message: messages[step] };
    },
  };
});
