/* Positions the labels of selected rows inside their chart, clear of each other and of the rows. */
"use strict";

/* `labels` are DOMRects centered on their points. Returns each label's offset {ax, ay} in pixels. */
offby.computeLabelOffsets = (labels, bounds) => {
  const GAP = 3;
  const POINT_RADIUS = 6;
  const buildBox = (x, y, width, height) => new DOMRect(x - width / 2, y - height / 2, width, height);
  const getCenter = (box) => [box.x + box.width / 2, box.y + box.height / 2];
  const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
  const computeOverlap = (a, b) =>
    Math.max(0, Math.min(a.right, b.right) - Math.max(a.left, b.left)) *
    Math.max(0, Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top));
  const obstacles = labels.map((label) => buildBox(...getCenter(label), 2 * POINT_RADIUS, 2 * POINT_RADIUS));

  return labels.map((label) => {
    const [pointX, pointY] = getCenter(label);
    const [width, height] = [label.width + GAP, label.height + GAP];
    let best;
    for (let column = -labels.length; column <= labels.length; column++) {
      for (let row = -labels.length; row <= labels.length; row++) {
        const x = clamp(pointX + (column * width) / 2, bounds.left + width / 2, bounds.right - width / 2);
        const y = clamp(pointY + row * height, bounds.top + height / 2, bounds.bottom - height / 2);
        const box = buildBox(x, y, width, height);
        const overlap = obstacles.reduce((total, obstacle) => total + computeOverlap(box, obstacle), 0);
        // Any overlap costs more than any distance, and above the point beats below it.
        const cost = 1e4 * overlap + Math.hypot(x - pointX, y - pointY) + (y > pointY);
        if (!best || cost < best.cost) best = { cost, box, offset: { ax: x - pointX, ay: y - pointY } };
      }
    }
    obstacles.push(best.box);
    return best.offset;
  });
};
