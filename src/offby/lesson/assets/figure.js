/* Binds the controls of a figure to its canvas and its readout.

   `defineFigure(controls)` returns an object with:
     getState()           the numbers that the drawing depends on; changes to them are animated
     draw(canvas, state)  draws one frame and returns its height
     getReadout()         texts by output name; not animated, so screen readers announce them once
     transitionMs         optional duration of the animation; a click handler may return its own */

const reducedMotionQuery = matchMedia("(prefers-reduced-motion: reduce)");
const DEFAULT_TRANSITION_MS = 650;

function createFigure(id, defineFigure) {
  const root = document.getElementById(id);
  const container = root.querySelector(".canvas");
  const svg = container.querySelector("svg");
  const getControl = (name) => root.querySelector(`[name="${name}"]`);
  let renderedState, frameRequest, moveHandle;

  const {
    getState,
    draw,
    getReadout,
    transitionMs = DEFAULT_TRANSITION_MS,
  } = defineFigure({
    getControl,
    getNumber: (name) => getControl(name).valueAsNumber,
    isChecked: (name) => getControl(name).checked,
    getSelection: (name) => root.querySelector(`[name="${name}"]:checked`).value,
    onClick(name, handler) {
      getControl(name).addEventListener("click", () => updateFigure(handler() ?? transitionMs));
    },
    /* The next animation starts from `state`, instead of from the current frame. */
    resetState: (state) => (renderedState = state),
    /* Dragging the handle at (x, y) sets the slider `name` to `convertToValue(pointerY)`. */
    drawHandle(x, y, name, convertToValue) {
      moveHandle ??= createHandle(container, getControl(name));
      moveHandle(x, y, convertToValue);
    },
  });

  function renderState(state) {
    renderedState = state;
    const canvas = createCanvas(svg);
    canvas.finishFrame(draw(canvas, state));
  }

  function updateFigure(durationMs) {
    for (const [name, text] of Object.entries(getReadout())) {
      const output = root.querySelector(`[data-output="${name}"]`);
      if (output && output.textContent !== String(text)) output.textContent = text;
    }
    cancelAnimationFrame(frameRequest);
    const [from, to, startTime] = [renderedState, getState(), performance.now()];
    const renderFrame = (now) => {
      const isAnimated = durationMs && !reducedMotionQuery.matches;
      const elapsed = isAnimated ? clamp((now - startTime) / durationMs) : 1;
      if (elapsed === 1) return renderState(to);
      const eased = elapsed * elapsed * (3 - 2 * elapsed); // smoothstep
      const entries = Object.keys(to).map((key) => [key, interpolate(from[key], to[key], eased)]);
      renderState(Object.fromEntries(entries));
      frameRequest = requestAnimationFrame(renderFrame);
    };
    renderFrame(startTime);
  }

  root.addEventListener("input", ({ target }) => {
    updateFigure(target.type === "range" ? 0 : transitionMs);
  });
  // Forward a click on a shape or a table row to the input whose value is its data-select.
  root.addEventListener("click", (event) => {
    const { target } = event;
    const selected = svg.contains(target) ? findNearestShape(event) : target.closest("[data-select]");
    const value = selected?.dataset.select;
    if (value && !target.closest("label")) root.querySelector(`input[value="${value}"]`).click();
  });
  updateFigure(0);
  // History navigation restores the controls without an input event.
  addEventListener("pageshow", () => updateFigure(0));
  let width = container.clientWidth;
  new ResizeObserver(() => {
    if (width === container.clientWidth) return;
    width = container.clientWidth;
    // Deferred, because rendering resizes the container and would re-enter the observer.
    requestAnimationFrame(() => renderState(renderedState));
  }).observe(container);
}

/* Of the selectable shapes under the pointer, which may overlap, return the one with the nearest
   centre. */
function findNearestShape({ clientX, clientY }) {
  const measureDistance = (shape) => {
    const { x, y, width, height } = shape.getBoundingClientRect();
    return Math.hypot(x + width / 2 - clientX, y + height / 2 - clientY);
  };
  const shapes = document.elementsFromPoint(clientX, clientY).filter((each) => each.dataset.select);
  return shapes.sort((first, second) => measureDistance(first) - measureDistance(second))[0];
}

/* The handle is an HTML element, so that touch-action disables scrolling only on the handle. */
function createHandle(container, slider) {
  const handle = Object.assign(document.createElement("div"), { className: "handle" });
  let convertToValue, handleY, grabOffset;
  const getPointerY = (event) => event.clientY - container.getBoundingClientRect().top;
  container.append(handle);
  handle.addEventListener("pointerdown", (event) => {
    event.preventDefault();
    grabOffset = getPointerY(event) - handleY;
    handle.setPointerCapture(event.pointerId);
  });
  handle.addEventListener("pointermove", (event) => {
    if (!handle.hasPointerCapture(event.pointerId)) return;
    slider.value = convertToValue(getPointerY(event) - grabOffset);
    slider.dispatchEvent(new Event("input", { bubbles: true }));
  });
  return (x, y, converter) => {
    handle.style.translate = `${x}px ${y}px`;
    [handleY, convertToValue] = [y, converter];
  };
}
