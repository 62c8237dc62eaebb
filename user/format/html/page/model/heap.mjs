// What heap_tables.c wrote of a profile from -e heap.
import { inflate } from './unpack.mjs';

/**
 * @typedef {{ name: string, function: string, grows: boolean, cells: string[] }} Site
 *
 * @typedef {object} RetainerRow
 * @property {string} text
 * @property {number} bytes
 * @property {number} objects
 * @property {number} indent how often the path has forked
 * @property {boolean} continues whether it is the only thing under the row before
 * @property {boolean} isObject
 *
 * @typedef {object} Heap
 * @property {string} summary
 * @property {string} legend
 * @property {string[]} headings
 * @property {Site[]} sites
 * @property {number} unlistedSites
 * @property {Site[]} plotted
 * @property {number[][][]} series for each process and full collection: the time, then the bytes of each plotted site and of the rest
 * @property {string} retainersSummary
 * @property {number} retained
 * @property {RetainerRow[]} retainers
 */

/** @type {(text: string | null | undefined) => Promise<Heap | null>} */
export const readHeap = async (text) => (text ? JSON.parse(new TextDecoder().decode(await inflate(text))) : null);

/**
 * The time of the last full collection.
 * @param {Heap} heap
 */
export const endOfSeries = ({ series }) => series.reduce((end, points) => Math.max(end, points[points.length - 1][0]), 0);

/**
 * The bytes of each layer at a time, on the straight line between two collections. Nothing is known after the last.
 * @type {(heap: Heap, time: number) => number[]}
 */
export function liveBytesAt({ series, plotted }, time) {
  const layers = new Array(plotted.length + 1).fill(0);
  for (const points of series) {
    if (time <= points[0][0] || time > points[points.length - 1][0]) continue;
    const next = points.findIndex(([at]) => at >= time);
    const [from, to] = [points[next - 1], points[next]];
    const part = (time - from[0]) / (to[0] - from[0]);
    layers.forEach((_, layer) => (layers[layer] += from[layer + 1] + part * (to[layer + 1] - from[layer + 1])));
  }
  return layers;
}

/** @param {number} bytes */
export function sizeText(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return power ? `${(bytes / 1024 ** power).toFixed(1)} ${'KMGT'[power - 1]}iB` : `${Math.round(bytes)} bytes`;
}
