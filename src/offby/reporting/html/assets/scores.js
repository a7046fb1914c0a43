/* The metrics that a page recomputes, and number formats that match offby.formatting. */
"use strict";

globalThis.offby = (() => {
  const sumBy = (items, getValue) => items.reduce((total, item) => total + getValue(item), 0);
  const getExponent = (value) => Math.floor(Math.log10(Math.abs(value)));

  /* A power of two near the largest magnitude: dividing by it is exact, and no square overflows. */
  function computeScale(values) {
    const maxMagnitude = values.reduce((max, value) => Math.max(max, Math.abs(value)), 0);
    return maxMagnitude ? 2 ** Math.floor(Math.log2(maxMagnitude)) : 1;
  }

  function computeRowMoments({ actual, predicted, weight = 1 }) {
    const bias = actual - predicted;
    const mae = Math.abs(bias);
    return { count: 1, weight, bias, mae, rmse: mae, anchor: actual, offset: 0, standardDeviation: 0 };
  }

  /* Score `rows` of {actual, predicted, weight = 1}. An undefined score is NaN.
     `remainder` holds the moments of further rows, in the form that computeRowMoments returns.
     The mean of their actual values is anchor + offset. */
  function computeScores(rows, remainder) {
    const allParts = rows.map(computeRowMoments).concat(remainder ?? []);
    const parts = allParts.filter((part) => part.weight > 0);
    const totalWeight = sumBy(parts, (part) => part.weight);
    const computeMean = (getValue) => sumBy(parts, (part) => part.weight * getValue(part)) / totalWeight;

    const errorScale = computeScale(parts.map((part) => part.rmse));
    const meanSquare = computeMean((part) => (part.rmse / errorScale) ** 2);

    // Centring on the part with the largest weight avoids cancellation for values near 10¹².
    const anchor = parts.reduce((a, b) => (b.weight > a.weight ? b : a), parts[0])?.anchor;
    const getOffset = (part) => part.anchor - anchor + part.offset;
    const offset = computeMean(getOffset);
    const actualScale = computeScale(parts.flatMap((part) => [part.standardDeviation, getOffset(part)]));
    const variance = computeMean(
      (part) => (part.standardDeviation / actualScale) ** 2 + ((getOffset(part) - offset) / actualScale) ** 2,
    );
    return {
      n: sumBy(allParts, (part) => part.count),
      mae: computeMean((part) => part.mae),
      mse: meanSquare * errorScale * errorScale,
      rmse: Math.sqrt(meanSquare) * errorScale,
      r2: variance > 0 ? 1 - (meanSquare / variance) * (errorScale / actualScale) ** 2 : NaN,
      bias: computeMean((part) => part.bias),
      mean: anchor + offset,
      variance: variance * actualScale * actualScale,
    };
  }

  /* Python rounds the exact binary value, ties to even. Passing all its digits does the same. */
  const formatRounded = (value, options) =>
    new Intl.NumberFormat("en-US", { roundingMode: "halfEven", ...options }).format(
      value.toExponential(100),
    );

  /* Python's "g" presentation type. */
  function formatGeneral(value, digits) {
    const options = { maximumSignificantDigits: digits, useGrouping: false };
    const [mantissa, exponent] = formatRounded(value, { ...options, notation: "scientific" }).split("E");
    if (+exponent >= -4 && +exponent < digits) return formatRounded(value, options);
    return `${mantissa}e${exponent < 0 ? "-" : "+"}${String(Math.abs(exponent)).padStart(2, "0")}`;
  }

  function formatNumber(value, digits = 3) {
    if (Number.isNaN(value)) return "undefined";
    if (!Number.isFinite(value)) return "out of range";
    if (value === 0) return "0";
    if (Math.abs(value) < 1e-4 || Math.abs(value) >= 1e15) return formatGeneral(value, digits);
    return formatRounded(value, { maximumFractionDigits: Math.max(0, digits - 1 - getExponent(value)) });
  }

  const formatR2 = (value) =>
    value > 0.999 && value < 1 ? formatNumber(value, -getExponent(1 - value)) : formatNumber(value);

  function formatPercent(fraction) {
    if (!Number.isFinite(fraction)) return formatNumber(fraction);
    if (fraction >= 0.995 && fraction < 1 - 1e-12) return ">99%";
    if (fraction > 0 && fraction < 0.001) return "<0.1%";
    return `${formatNumber(100 * fraction, 2)}%`;
  }

  function formatSquare(value) {
    const magnitudes = Object.entries({ trillion: 1e12, billion: 1e9, million: 1e6 });
    const [name, magnitude] = magnitudes.find(([, size]) => size <= Math.abs(value) && Math.abs(value) < 1000 * size) ?? [];
    return name ? `${formatNumber(value / magnitude)} ${name}` : formatNumber(value);
  }

  const formatCount = (count, noun = "row") =>
    `${formatRounded(count, { maximumFractionDigits: 0 })} ${noun}${count === 1 ? "" : "s"}`;

  /* `name` is mae, mse, rmse, r2 or bias. */
  const formatScore = (name, value) => ({ r2: formatR2, mse: formatSquare })[name]?.(value) ?? formatNumber(value);

  return { computeScores, formatNumber, formatR2, formatPercent, formatCount, formatScore };
})();
