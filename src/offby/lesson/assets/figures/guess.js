/* The error of one prediction, which the reader sets. */
createFigure("guess", (controls) => {
  const { H } = laptopById;
  let isRevealed = false;
  controls.onClick("reveal", () => {
    isRevealed = !isRevealed;
    controls.getControl("reveal").textContent = isRevealed ? "Hide the sale" : "Reveal the sale";
  });

  return {
    getState: () => ({ guess: controls.getNumber("price"), revealProgress: +isRevealed }),

    draw(canvas, { guess, revealProgress }) {
      const axes = createPlot(canvas, { priceRange: [0, 1000] });
      const [x, y] = [axes.x(H.age), axes.y(guess)];
      canvas.drawLine(x, axes.y(0), x, axes.y(1000), "guide");
      trainingRows.forEach((row) => axes.drawLaptop(row));
      if (revealProgress) {
        const attributes = { opacity: revealProgress };
        axes.drawError({
          ...H,
          predicted: guess,
          price: interpolate(guess, H.price, revealProgress),
        });
        if (Math.abs(H.price - guess) > 100) {
          const middleY = axes.y((guess + H.price) / 2);
          canvas.drawText(
            x - 9,
            middleY,
            formatSigned(H.price - guess),
            "error strong end",
            attributes,
          );
        }
      }
      canvas.drawCircle(x, y, 8, "predicted");
      if (revealProgress) {
        // Drawn over the marker, so that a close guess cannot hide the sale.
        canvas.drawCircle(x, axes.y(H.price), 6.5, "halo", { opacity: revealProgress });
        axes.drawLaptop({ ...H, isTest: false }, { opacity: revealProgress });
      }
      canvas.drawText(x + 22, y, formatEuros(guess), "predicted strong");
      controls.drawHandle(x, y, "price", axes.y.invert);
      return axes.bottom;
    },

    getReadout() {
      const guess = controls.getNumber("price");
      const error = H.price - guess;
      const predicted = formatEuros(guess);
      if (!isRevealed)
        return { predicted, actual: "?", error: "?", message: "Happy with that price?" };
      const verdict = error
        ? `Your guess is ${formatError(error)}.`
        : "Your guess is exactly right.";
      return {
        predicted,
        actual: formatEuros(H.price),
        error: formatSigned(error),
        message: `H sold for ${formatEuros(H.price)}. ${verdict}`,
      };
    },
  };
});
