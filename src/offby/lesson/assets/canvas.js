/* SVG drawing in screen pixels, so that text stays legible and squares stay square at any width. */

const NARROW_WIDTH = 480;

const clamp = (value, low = 0, high = 1) => Math.min(high, Math.max(low, value));
const interpolate = (from, to, fraction) => from + (to - from) * fraction;

/* Return a linear map from the domain [low, high] to the pixels [from, to], with its inverse. */
function createScale([low, high], [from, to]) {
  const scale = (value) => interpolate(from, to, (value - low) / (high - low));
  scale.invert = (pixel) => interpolate(low, high, (pixel - from) / (to - from));
  return scale;
}

/* Return the drawing methods for one frame. They reuse the elements of the previous frame, so that
   a redraw between pointerdown and pointerup does not cancel the click. */
function createCanvas(svg) {
  const width = svg.parentElement.clientWidth;
  let elementCount = 0;

  function addElement(tag, attributes, text = "") {
    let element = svg.children[elementCount++];
    if (element?.tagName !== tag) {
      const replacement = document.createElementNS(svg.namespaceURI, tag);
      if (element) element.replaceWith(replacement);
      else svg.append(replacement);
      element = replacement;
    }
    for (const name of element.getAttributeNames()) {
      if (!(name in attributes)) element.removeAttribute(name);
    }
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
  }

  function drawRect(x1, y1, x2, y2, className, attributes) {
    const origin = { x: Math.min(x1, x2), y: Math.min(y1, y2) };
    const size = { width: Math.abs(x2 - x1), height: Math.abs(y2 - y1) };
    addElement("rect", { ...origin, ...size, class: className, ...attributes });
  }

  return {
    width,
    isNarrow: width < NARROW_WIDTH,
    drawRect,
    drawLine(x1, y1, x2, y2, className, attributes) {
      addElement("line", { x1, y1, x2, y2, class: className, ...attributes });
    },
    drawCircle(cx, cy, r, className, attributes) {
      addElement("circle", { cx, cy, r, class: className, ...attributes });
    },
    drawText(x, y, text, className = "", attributes = {}) {
      addElement("text", { x, y, class: className, ...attributes }, text);
    },
    /* Draw a square on the vertical side y1 to y2. `direction` is 1 for right and -1 for left. */
    drawSquare(x, y1, y2, direction, className, attributes) {
      drawRect(x, y1, x + direction * Math.abs(y2 - y1), y2, `square ${className}`, attributes);
    },
    finishFrame(height) {
      while (svg.children.length > elementCount) svg.lastChild.remove();
      svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
      svg.setAttribute("height", height);
    },
  };
}
