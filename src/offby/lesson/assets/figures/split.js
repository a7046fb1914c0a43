/* The training and test rows, as a table linked to the plot. */
createFigure("split", (controls) => ({
  getState: () => ({}),

  draw(canvas) {
    const axes = createPlot(canvas, { height: 290 });
    const selected = laptopById[controls.getSelection("laptop")];
    canvas.drawCircle(axes.x(selected.age), axes.y(selected.price), 16, "highlight");
    axes.drawLine(lessonData.roundedLine);
    axes.drawError(selected);
    for (const row of laptops) axes.drawLaptop(row, { "data-select": row.id });
    return axes.bottom;
  },

  getReadout() {
    const { id, isTest, predicted, price } = laptopById[controls.getSelection("laptop")];
    const role = isTest
      ? `${id} is held back: the rule never saw it.`
      : `${id} is a training row: it helped to place the line.`;
    return {
      message: `${role} The rule says ${formatEuros(predicted)}; it sold for ${formatEuros(price)}.`,
    };
  },
}));
