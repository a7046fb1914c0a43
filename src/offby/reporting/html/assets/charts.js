/* Draws the charts in the current color scheme, and annotates the selected rows in them. */
"use strict";

/* Resolves to `annotateRows(ranks)` when the charts are drawn. */
offby.chartsReady = (async () => {
  const [plotlySource, chartsJson] = await Promise.all(["plotly", "charts"].map(offby.unpackText));
  document.head.append(Object.assign(document.createElement("script"), { textContent: plotlySource }));
  const { colors, charts, pointLabels } = JSON.parse(chartsJson);
  for (const trace of Object.values(charts).flatMap((chart) => chart.data)) {
    if (Number.isInteger(trace.text)) trace.text = pointLabels[trace.text];
  }

  const CHARACTER_WIDTH = 7; // pixels, at the font size of tick labels
  const root = document.documentElement;
  const darkQuery = matchMedia("(prefers-color-scheme: dark)");
  const touchQuery = matchMedia("(pointer: coarse)");
  const plots = [...document.querySelectorAll("[data-chart]")];
  const getChart = (plot) => charts[plot.dataset.chart];
  let selectedRanks = [];

  /* Copy `spec`, replacing each light color with the style sheet's current one. */
  function applyTheme(spec) {
    const style = getComputedStyle(root);
    const replacements = new Map();
    for (const [name, lightColor] of Object.entries(colors)) {
      if (!root.classList.contains("printing")) replacements.set(lightColor, style.getPropertyValue(`--${name}`));
    }
    const replaceColor = (color) =>
      Array.isArray(color) ? color.map(replaceColor) : replacements.get(color) ?? color;
    return JSON.parse(JSON.stringify(spec), (key, value) => (key.endsWith("color") ? replaceColor(value) : value));
  }

  /* Draw the labels on their points to measure them, then move them apart. */
  function annotatePlot(plot) {
    const { layout, rowAnnotations } = getChart(plot);
    if (!Object.keys(rowAnnotations).length) return;
    const selected = applyTheme(selectedRanks.flatMap((rank) => rowAnnotations[rank] ?? []));
    const annotations = [...selected, ...applyTheme(layout.annotations ?? [])];
    Plotly.relayout(plot, { annotations });
    // A point outside the zoomed range has no label.
    const elements = selected.map((_, index) => plot.querySelector(`.annotation[data-index="${index}"] .bg`));
    const boxes = elements.flatMap((element) => element?.getBoundingClientRect() ?? []);
    const offsets = offby.computeLabelOffsets(boxes, plot.getBoundingClientRect());
    selected.filter((_, index) => elements[index]).forEach((label, index) => Object.assign(label, offsets[index]));
    // Distant labels go underneath, so that their lines do not cross the text of nearer ones.
    const getDistance = ({ ax = 0, ay = 0 }) => Math.hypot(ax, ay);
    annotations.sort((a, b) => getDistance(b) - getDistance(a));
    Plotly.relayout(plot, { annotations });
  }

  /* Set the height from `aspectRatio`, and rotate the tick labels if they would overlap. */
  function fitToWidth(layout, aspectRatio) {
    const { margin, xaxis } = layout;
    const plotHeight = Math.min(layout.height - margin.t - margin.b, layout.width / aspectRatio);
    const labelLengths = xaxis.ticktext.map((label) => label.replace(/&[^;]+;/g, "&").length);
    const maxLabelWidth = CHARACTER_WIDTH * Math.max(...labelLengths);
    const tickGaps = xaxis.tickvals.slice(1).map((value, index) => value - xaxis.tickvals[index]);
    // The last label is short, so the last gap is ignored.
    xaxis.tickangle = maxLabelWidth > plotHeight * Math.min(...tickGaps.slice(0, -1)) + 4 ? -90 : 0;
    xaxis.automargin = false;
    if (xaxis.tickangle) margin.b = maxLabelWidth + 12;
    layout.height = margin.t + plotHeight + margin.b;
  }

  function drawPlot(plot) {
    const chart = getChart(plot);
    const { data, layout } = applyTheme({ data: chart.data, layout: chart.layout });
    layout.width = plot.clientWidth;
    if (chart.aspectRatio) fitToWidth(layout, chart.aspectRatio);
    // On a touch screen, dragging must scroll the page.
    if (touchQuery.matches) layout.dragmode = false;
    plot.style.height = `${layout.height}px`;
    Plotly.react(plot, data, layout, { displayModeBar: false, showTips: false });
    if (selectedRanks.length) annotatePlot(plot);
  }

  const drawAllPlots = () => plots.forEach(drawPlot);
  const drawResizedPlots = () => plots.filter((plot) => plot.clientWidth !== plot.layout.width).forEach(drawPlot);
  function setPrinting(isPrinting) {
    root.classList.toggle("printing", isPrinting);
    drawAllPlots();
  }

  drawAllPlots();
  darkQuery.addEventListener("change", drawAllPlots);
  addEventListener("beforeprint", () => setPrinting(true));
  addEventListener("afterprint", () => setPrinting(false));
  new ResizeObserver(() => requestAnimationFrame(drawResizedPlots)).observe(document.body);

  for (const plot of plots) {
    plot.on("plotly_relayout", (changes) => !changes.annotations && selectedRanks.length && annotatePlot(plot));
    plot.ariaBusy = false;
  }

  return (ranks) => {
    selectedRanks = ranks;
    plots.forEach(annotatePlot);
  };
})();
