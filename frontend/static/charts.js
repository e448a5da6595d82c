// Draws each .chart from the figure inside it, in the look that they share.

import { $, $$ } from "./page.js";

const AXIS = { gridcolor: "#edf1f1", linecolor: "#aebcbe", zeroline: false, showline: true, automargin: true };
const styled = (axis) => ({ ...AXIS, ...axis, title: { ...axis.title, font: { size: 13 } } });
const isTouch = matchMedia("(hover: none)").matches;

const look = {
  font: { family: getComputedStyle(document.body).fontFamily, size: 13, color: "#17262a" },
  legend: { orientation: "h", x: 0, y: 1, yanchor: "top", yref: "container", bgcolor: "rgba(0,0,0,0)" },
  hovermode: "closest",
  hoverlabel: { namelength: -1 },
  dragmode: isTouch ? false : "zoom", // or a finger could not scroll past the chart
};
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

for (const chart of $$(".chart")) {
  const figure = JSON.parse($("script", chart).textContent);
  const { xaxis, yaxis } = figure.layout;
  // Room for the names beside the numbers at risk, where there are any.
  const margin = { l: figure.layout.yaxis2?.tickvals.length > 1 ? 92 : 62, r: 12, t: 36, b: 44 };
  const layout = { ...look, margin, ...figure.layout, xaxis: styled(xaxis), yaxis: styled(yaxis) };
  chart.style.minHeight = `${layout.height}px`;
  await Plotly.newPlot(chart, figure.data, layout, config);
  if (figure.past?.length) offerEarlierDays(chart, figure);
}
