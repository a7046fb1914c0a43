/* Linear models of price against age, for the figures that refit on input. */

const sumBy = (rows, getValue) => rows.reduce((total, row) => total + getValue(row), 0);
const meanBy = (rows, getValue) => sumBy(rows, getValue) / rows.length;

const predictPrice = (line, age) => line.intercept + line.slope * age;
const createLineThrough = ({ age, price }, slope) => ({ intercept: price - slope * age, slope });
const createConstantLine = (price) => ({ intercept: price, slope: 0 });

const addPredictions = (line, rows) =>
  rows.map((row) => ({ ...row, predicted: predictPrice(line, row.age) }));
const scoreRows = (rows) =>
  offby.computeScores(rows.map(({ price, predicted }) => ({ actual: price, predicted })));

function fitLeastSquares(rows) {
  const age = meanBy(rows, (row) => row.age);
  const price = meanBy(rows, (row) => row.price);
  const crossProduct = sumBy(rows, (row) => (row.age - age) * (row.price - price));
  return createLineThrough(
    { age, price },
    crossProduct / sumBy(rows, (row) => (row.age - age) ** 2),
  );
}

/* An optimal line passes through two rows, so search all pairs. */
function fitLeastAbsolute(rows) {
  const lines = rows.flatMap((a) =>
    rows
      .filter((b) => b.age > a.age)
      .map((b) => createLineThrough(a, (b.price - a.price) / (b.age - a.age))),
  );
  const computeMae = (line) => scoreRows(addPredictions(line, rows)).mae;
  // The tolerance keeps rounding errors from switching between tied lines during a drag.
  return lines.reduce((best, line) => (computeMae(line) < computeMae(best) - 1e-9 ? line : best));
}

function medianBy(rows, getValue) {
  const sorted = rows.map(getValue).sort((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}
