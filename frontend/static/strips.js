// A worm's place on the visit before, on the day and on the visit after, turned to line up.

const SPAN_IN_WORM_LENGTHS = 1.8;
const SAME_PLACE = [[1, 0, 0], [0, 1, 0]];

async function load(panel) {
  if (!panel) return undefined;
  const image = new Image();
  image.src = `/api/photos/${panel.photo_id}/full`;
  await new Promise((resolve) => (image.onload = image.onerror = resolve));
  const [[a, c, e], [b, d, f]] = panel.map;
  return image.naturalWidth ? { day: panel.day, image, toToday: new DOMMatrix([a, b, c, d, e, f]).inverse() } : undefined;
}

export function stripDrawer(capture, { earlier, later }) {
  const today = { day: capture.day, photo_id: capture.photo_id, map: SAME_PLACE };
  const loading = Promise.all([earlier, today, later].map(load));
  return async (canvas, worm, wormLengthPx) => {
    const [pen, side] = [canvas.getContext("2d"), canvas.height];
    (await loading).forEach((panel, at) => {
      pen.save();
      pen.translate(at * side, 0);
      pen.beginPath();
      pen.rect(1, 0, side - 2, side);
      pen.clip();
      pen.fillStyle = "#27373b";
      pen.fill();
      if (panel) {
        pen.save();
        pen.translate(side / 2, side / 2);
        pen.scale(...Array(2).fill(side / (SPAN_IN_WORM_LENGTHS * wormLengthPx)));
        pen.translate(-worm.x, -worm.y);
        pen.setTransform(pen.getTransform().multiply(panel.toToday));
        pen.drawImage(panel.image, 0, 0);
        pen.restore();
      }
      const label = panel ? `Day ${panel.day}` : "None";
      pen.font = "600 17px system-ui, sans-serif";
      pen.fillStyle = "#000a";
      pen.fillRect(0, 0, pen.measureText(label).width + 14, 25);
      pen.fillStyle = "#fff";
      pen.fillText(label, 7, 18);
      pen.restore();
    });
  };
}
