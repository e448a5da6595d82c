// Draws each .chart from the figure inside it, in the look that they share.

import { $, $$ } from "./page.js";

const AXIS = { gridcolor: "#edf1f1", linecolor: "#aebcbe", zeroline: false, showline: true, automargin: true };
const styled = (axis) => ({ ...AXIS, ...axis, title: { ...axis.title, font: { size: 13 } } });
const MARGIN = { l: 62, r: 12, t: 36, b: 44 };
const TOOLBAR_PX = 44; // a strip of its own, or it covers the legend
const isTouch = matchMedia("(hover: none)").matches;

const look = {
  font: { family: getComputedStyle(document.body).fontFamily, size: 13, color: "#17262a" },
  hovermode: "closest",
  hoverlabel: { namelength: -1 },
  dragmode: isTouch ? false : "zoom", // or a finger could not scroll past the chart
};
const LEGEND = { orientation: "h", x: 0, yanchor: "top", yref: "container", bgcolor: "rgba(0,0,0,0)" };
const config = {
  responsive: true,
  displaylogo: false,
  modeBarButtons: [["resetScale2d", "toImage"]],
  toImageButtonOptions: { format: "svg", filename: "wormcast" },
};

function offerEarlierDays(chart, figure) {
  const slider = $("#as-of");
  const isForecast = (trace) => trace.meta === "forecast";
  const observed = figure.data.filter((trace) => !isForecast(trace));
  const frames = [...figure.past, figure.data.filter(isForecast)];
  slider.addEventListener("input", () => {
    const at = slider.valueAsNumber;
    $$("[data-frame]").forEach((caption, index) => (caption.hidden = index !== at));
    Plotly.react(chart, [...observed, ...frames[at]], chart.layout, config);
  });
}

// The names beside the numbers at risk: whole where there is room, and never clipped.
function fitNames(chart, figure) {
  const { ticktext: whole, tickfont, ticklabelstandoff } = figure.layout.yaxis2;
  const ruler = document.createElement("canvas").getContext("2d");
  ruler.font = `${tickfont.size}px ${look.font.family}`;
  const room = (labels) =>
    Math.max(MARGIN.l, ...labels.slice(0, -1).map((label) => ruler.measureText(label).width + ticklabelstandoff + 6));
  let shown;
  new ResizeObserver(() => {
    const labels = room(whole) <= 0.3 * chart.clientWidth ? whole : figure.short_labels;
    if (labels !== shown) Plotly.relayout(chart, { "yaxis2.ticktext": labels, "margin.l": room(labels) });
    shown = labels;
  }).observe(chart);
}

for (const chart of $$(".chart")) {
  const figure = JSON.parse($("script", chart).textContent);
  const { xaxis, yaxis } = figure.layout;
  const height = figure.layout.height + TOOLBAR_PX;
  const margin = { ...MARGIN, t: MARGIN.t + TOOLBAR_PX };
  const legend = { ...LEGEND, y: 1 - TOOLBAR_PX / height };
  const layout = { ...look, margin, legend, ...figure.layout, height, xaxis: styled(xaxis), yaxis: styled(yaxis) };
  chart.style.minHeight = `${layout.height}px`;
  await Plotly.newPlot(chart, figure.data, layout, config);
  if (figure.short_labels) fitNames(chart, figure);
  if (figure.past?.length) offerEarlierDays(chart, figure);
}
