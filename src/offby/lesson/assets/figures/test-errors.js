/* The four test errors, on the fitted line or on a horizontal axis. */
createFigure("test-errors", (controls) => ({
  transitionMs: 1500,
  getState: () => ({ progress: +controls.isChecked("flat") }),

  draw(canvas, { progress }) {
    // The first half of the animation rotates the line, and the second translates the errors.
    const [rotation, translation] = [clamp(2 * progress), clamp(2 * progress - 1)];
    const axes = createPlot(canvas, {
      priceRange: [350, 750],
      tickStep: 100,
      opacity: 1 - rotation,
    });
    const flatPrice = 640;
    const columnX = createColumnScale(testRows.length, 0, canvas.width);
    const interpolateTerm = (key) =>
      interpolate(lessonData.roundedLine[key], createConstantLine(flatPrice)[key], rotation);
    const line = { intercept: interpolateTerm("intercept"), slope: interpolateTerm("slope") };
    const attributes = { opacity: translation };
    axes.drawLine(line, "predicted", { opacity: 1 - translation ** 4 });
    canvas.drawLine(
      0,
      axes.y(flatPrice),
      canvas.width,
      axes.y(flatPrice),
      "model-line predicted",
      attributes,
    );
    testRows.forEach((row, index) => {
      const age = interpolate(row.age, axes.x.invert(columnX(index)), translation);
      const predicted = predictPrice(line, age);
      const movedRow = { ...row, age, predicted, price: predicted + row.error };
      axes.drawError(movedRow);
      axes.drawLaptop(movedRow, { opacity: 1 - translation });
      canvas.drawCircle(axes.x(age), axes.y(movedRow.price), 4, "actual hollow", attributes);
      canvas.drawText(columnX(index), axes.y(flatPrice) - 56, row.id, "label middle", attributes);
      canvas.drawText(
        columnX(index),
        axes.y(flatPrice) - 32,
        formatSigned(row.error),
        "error large middle",
        attributes,
      );
    });
    canvas.drawText(0, axes.y(flatPrice) + 60, "Below the line:", "tick", attributes);
    canvas.drawText(0, axes.y(flatPrice) + 76, "the rule asked too much", "tick", attributes);
    return axes.bottom;
  },

  getReadout() {
    if (!controls.isChecked("flat")) return { message: "Each error runs from the rule to a sale." };
    const errors = testRows.map((row) => `${formatError(row.error)} on ${row.id}`);
    return { message: `The rule is ${errors.slice(0, -1).join(", ")} and ${errors.at(-1)}.` };
  },
}));
