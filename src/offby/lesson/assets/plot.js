/* The plot of price against age that most figures share. createPlot draws the axes. */

const AGE_RANGE = [0, 7];

function createPlot(canvas, options = {}) {
  const { left = 0, right = canvas.width, top = 0, height = canvas.isNarrow ? 290 : 350 } = options;
  const { priceRange = [200, 1000], tickStep = 200, opacity = 1 } = options;
  const x = createScale(AGE_RANGE, [left + 52, right - 8]);
  const y = createScale(priceRange, [top + height - 38, top + 12]);

  for (let price = priceRange[0]; price <= priceRange[1]; price += tickStep) {
    const className = price === priceRange[0] ? "axis" : "grid";
    canvas.drawLine(x(AGE_RANGE[0]), y(price), x(AGE_RANGE[1]), y(price), className, { opacity });
    canvas.drawText(x(AGE_RANGE[0]) - 6, y(price), formatEuros(price), "tick end", { opacity });
  }
  for (let age = AGE_RANGE[0]; age <= AGE_RANGE[1]; age++) {
    canvas.drawText(x(age), y(priceRange[0]) + 13, age, "tick middle", { opacity });
  }
  canvas.drawText(x(AGE_RANGE[1] / 2), y(priceRange[0]) + 30, "age in years", "tick middle", {
    opacity,
  });

  return {
    x,
    y,
    bottom: top + height,

    /* Draw `line`, clipped to the axes. */
    drawLine(line, className = "predicted", attributes = {}) {
      const edgeAges = priceRange.map((price) => (price - line.intercept) / line.slope);
      const endAges = line.slope ? edgeAges.map((age) => clamp(age, ...AGE_RANGE)) : AGE_RANGE;
      const [from, to] = endAges.map((age) => [x(age), y(predictPrice(line, age))]);
      canvas.drawLine(...from, ...to, `model-line ${className}`, attributes);
    },

    drawError(row, className = "error", attributes = {}) {
      canvas.drawLine(
        x(row.age),
        y(row.price),
        x(row.age),
        y(row.predicted),
        `error-bar ${className}`,
        attributes,
      );
    },

    /* A square extends away from a line with negative slope, unless it would leave the plot. */
    drawSquare(row, className = "error", attributes = {}) {
      const [anchorX, from, to] = [x(row.age), y(row.price), y(row.predicted)];
      const side = Math.abs(to - from);
      const direction = (from < to && anchorX + side < right) || anchorX - side < left ? 1 : -1;
      canvas.drawSquare(anchorX, from, to, direction, className, attributes);
    },

    drawLaptop(row, attributes = {}) {
      drawLaptopMarker(canvas, x(row.age), y(row.price), row, attributes);
    },
  };
}

/* Draw a point and its id. The labels of B, E, H and J are on the left, to avoid overlaps. */
function drawLaptopMarker(canvas, x, y, row, attributes = {}) {
  canvas.drawCircle(x, y, 5, row.isTest ? "actual hollow" : "actual", attributes);
  if ("BEHJ".includes(row.id)) canvas.drawText(x - 9, y + 8, row.id, "label end", attributes);
  else canvas.drawText(x + 9, y - 8, row.id, "label", attributes);
}

/* Return a scale from the index of each of `count` equal columns to its centre. */
const createColumnScale = (count, from, to) => createScale([-0.5, count - 0.5], [from, to]);
