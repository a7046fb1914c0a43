/* Number formats of the figures. They match offby.lesson.formatting, which formats the text. */

const formatNumber = (value, digits) => offby.formatNumber(value, digits).replace("-", "−");
const formatSigned = (value) => (value > 0 ? "+" : "") + formatNumber(value);
const formatEuros = (value, digits) =>
  `${value < 0 ? "−" : ""}€${formatNumber(Math.abs(value), digits)}`;
const formatR2 = (value) => value.toFixed(2).replace("-", "−");
const formatError = (error) => `${formatEuros(Math.abs(error))} too ${error < 0 ? "high" : "low"}`;
const formatLine = ({ intercept, slope }, digits) =>
  `${formatNumber(intercept, digits)} ${slope < 0 ? "−" : "+"} ` +
  `${formatNumber(Math.abs(slope), digits)} × age`;
const formatScores = ({ mae, mse, rmse, r2 }) => ({
  mae: formatEuros(mae),
  mse: formatNumber(mse),
  rmse: formatEuros(rmse),
  r2: formatR2(r2),
});
