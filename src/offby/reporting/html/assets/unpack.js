/* The inverse of offby.reporting.html.script_data.pack_text. */
"use strict";

offby.unpackText = (elementId) => {
  const BASE = 91;
  const BITS_PER_PAIR = 13;
  const [byteCount, digits] = document.getElementById(elementId).textContent.split(" ");
  const readDigit = (index) => {
    const code = digits.charCodeAt(index); // from "#" to "~", without "<"
    return code - 0x23 - (code > 0x3c);
  };
  const bytes = new Uint8Array(Number(byteCount));
  for (let byteIndex = 0, digitIndex = 0, buffer = 0, bitCount = 0; byteIndex < bytes.length; byteIndex++) {
    if (bitCount < 8) {
      buffer = (buffer << BITS_PER_PAIR) | (readDigit(digitIndex++) * BASE + readDigit(digitIndex++));
      bitCount += BITS_PER_PAIR;
    }
    bitCount -= 8;
    bytes[byteIndex] = buffer >> bitCount;
  }
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).text();
};
