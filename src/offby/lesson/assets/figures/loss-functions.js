/* Least squares and least absolute error fits, as one price changes. */
createFigure("loss-functions", (controls) => {
  const getPrice = (row) => row.price;
  const getMovedRow = () => ({ ...laptopById.J, price: controls.getNumber("price") });
  const getRows = () =>
    laptops.map((row) => ({ ...(row === laptopById.J ? getMovedRow() : row), isTest: false }));
  const fitLines = () =>
    controls.isChecked("intercept-only")
      ? [
          createConstantLine(meanBy(getRows(), getPrice)),
          createConstantLine(medianBy(getRows(), getPrice)),
        ]
      : [fitLeastSquares(getRows()), fitLeastAbsolute(getRows())];

  return {
    getState() {
      const [squared, absolute] = fitLines();
      return {
        squaredIntercept: squared.intercept,
        squaredSlope: squared.slope,
        absoluteIntercept: absolute.intercept,
        absoluteSlope: absolute.slope,
      };
    },

    draw(canvas, { squaredIntercept, squaredSlope, absoluteIntercept, absoluteSlope }) {
      const axes = createPlot(canvas, {
        priceRange: [0, +controls.getControl("price").max],
        tickStep: 400,
      });
      const [x, y] = [axes.x(laptopById.J.age), axes.y(getMovedRow().price)];
      const labels = controls.isChecked("intercept-only")
        ? ["mean", "median"]
        : ["squared error", "absolute error"];
      canvas.drawLine(x, axes.y(0), x, 12, "guide");
      [
        [squaredIntercept, squaredSlope, "predicted"],
        [absoluteIntercept, absoluteSlope, "foreground dashed"],
      ].forEach(([intercept, slope, className], index) => {
        const legendY = 30 + 20 * index;
        axes.drawLine({ intercept, slope }, className);
        canvas.drawLine(
          canvas.width - 142,
          legendY,
          canvas.width - 112,
          legendY,
          `model-line ${className}`,
        );
        canvas.drawText(canvas.width - 106, legendY, labels[index]);
      });
      for (const row of laptops) {
        if (row !== laptopById.J)
          canvas.drawCircle(axes.x(row.age), axes.y(row.price), 4.5, "actual");
      }
      canvas.drawCircle(x, y, 8, "actual");
      canvas.drawText(x - 22, y, "J", "actual large end");
      controls.drawHandle(x, y, "price", axes.y.invert);
      return axes.bottom;
    },

    getReadout() {
      const isInterceptOnly = controls.isChecked("intercept-only");
      const [squared, absolute] = fitLines().map((line) =>
        isInterceptOnly ? formatEuros(line.intercept) : formatLine(line),
      );
      const [squaredPrice, absolutePrice] = fitLines().map((line) =>
        formatEuros(predictPrice(line, laptopById.J.age)),
      );
      const message = isInterceptOnly
        ? `The mean price is ${squaredPrice}, and the median is ${absolutePrice}.`
        : `At J's age, the solid line says ${squaredPrice} and the dashed line ${absolutePrice}.`;
      return {
        squared,
        absolute,
        message: `J sells for ${formatEuros(getMovedRow().price)}. ${message}`,
      };
    },
  };
});
