// Undoes packing.c.

/** @param {string} base64 */
export async function inflate(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('deflate'));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

export class VarintReader {
  offset = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
  }

  next() {
    let byte = this.bytes[this.offset++];
    let number = byte & 0x7f;
    // Shifts would stop at 32 bits.
    for (let scale = 0x80; byte >= 0x80; scale *= 0x80) {
      byte = this.bytes[this.offset++];
      number += (byte & 0x7f) * scale;
    }
    return number;
  }

  /**
   * @template {Int32Array | Float64Array} Column
   * @param {Column} column
   */
  fill(column) {
    for (let i = 0; i < column.length; i++) column[i] = this.next();
    return column;
  }

  /**
   * Reads a column in which each number is the step from the one before.
   * @template {Int32Array | Float64Array} Column
   * @param {Column} column
   */
  fillWithSums(column) {
    for (let i = 0, sum = 0; i < column.length; i++) column[i] = sum += this.next();
    return column;
  }
}
