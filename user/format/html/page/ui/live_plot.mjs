// The live bytes of a heap profile over time, by site, above the tracks and on their axis.
import { liveBytesAt, sizeText } from '../model/heap.mjs';
import { lengthOfTime } from '../model/words.mjs';
import { byId, clearedContext, element, palette, refill, swatch } from './dom.mjs';
/** @import { Heap } from '../model/heap.mjs' */
/** @import { Range } from '../model/times.mjs' */
/** @import { Go } from './dom.mjs' */

const PLOT_HEIGHT = 140;
const PLOT_HEADROOM = 16;
const COLLECTION_MARK = 4;
const PLACE_BEFORE_LINE = / \S+:\d+(?= \[)/;

/** @type {(heap: Heap, layer: number) => string} */
export const colourOfLayer = ({ plotted }, layer) => (layer >= 0 && layer < plotted.length ? `site-${layer}` : 'site-other');

/** @param {number[]} layers */
const sumOfLayers = (layers) => layers.reduce((sum, bytes) => sum + bytes);

export class LivePlot {
  canvas = /** @type {HTMLCanvasElement} */ (byId('live'));

  /**
   * @param {Heap} heap
   * @param {Go} go
   */
  constructor(heap, go) {
    this.heap = heap;
    const keys = heap.plotted.map((site, layer) =>
      element('button', { className: 'key plain', title: site.name, onclick: () => go({ chosen: site.function }) },
        [swatch(colourOfLayer(heap, layer)), site.name.replace(PLACE_BEFORE_LINE, '')]));
    if (heap.series.some((points) => points.some((point) => point.at(-1)))) {
      keys.push(element('button', { className: 'key plain faint', disabled: true }, [swatch('site-other'), 'other sites']));
    }
    refill(byId('live-sites'), keys.reverse());
    byId('live-sites').style.height = `${PLOT_HEIGHT}px`;
    byId('live-sites').hidden = this.canvas.hidden = false;
  }

  /** @param {number} time */
  describe(time) {
    const layers = liveBytesAt(this.heap, time);
    const lines = layers.map((bytes, layer) => (bytes ? `${sizeText(bytes)}  ${this.heap.plotted[layer]?.name ?? 'other sites'}` : ''));
    return [`At ${lengthOfTime(time)}`, ...lines.reverse()].filter(Boolean).join('\n');
  }

  /** @type {(window: Range, width: number) => void} */
  draw({ since, until }, width) {
    const { heap, canvas } = this;
    const context = clearedContext(canvas, width, PLOT_HEIGHT);
    const colour = palette();
    /** @param {number} x */
    const timeOf = (x) => since + ((until - since) * x) / width;
    const collections = heap.series.flatMap((points) => points.slice(1).map(([time]) => time)).filter((time) => time >= since && time <= until);
    const columns = Array.from({ length: width }, (_, x) => liveBytesAt(heap, timeOf(x + 0.5)));
    const peak = [...columns, liveBytesAt(heap, until)].reduce((most, layers) => Math.max(most, sumOfLayers(layers)), 1);
    const scale = (PLOT_HEIGHT - PLOT_HEADROOM) / peak;

    context.fillStyle = colour('panel');
    context.fillRect(0, 0, width, PLOT_HEIGHT);
    columns.forEach((layers, x) => {
      let top = sumOfLayers(layers) * scale;
      // Each layer is drawn down to the floor, so that no seam shows between two.
      for (let layer = layers.length; layer--; top -= layers[layer] * scale) {
        context.fillStyle = colour(colourOfLayer(heap, layer));
        if (layers[layer]) context.fillRect(x, PLOT_HEIGHT - top, 1, top);
      }
    });
    Object.assign(context, { fillStyle: colour('line') }).fillRect(0, PLOT_HEADROOM, width, 1);
    Object.assign(context, { fillStyle: colour('text'), font: '11px system-ui, sans-serif' });
    context.fillText(`Up to ${sizeText(peak)} alive, in all threads. Marks are full collections.`, 4, PLOT_HEADROOM - 4);
    for (const time of collections) {
      context.fillRect(Math.min(width - 1, Math.floor((width * (time - since)) / (until - since))), PLOT_HEIGHT - COLLECTION_MARK, 1, COLLECTION_MARK);
    }
    canvas.onmousemove = (event) => (canvas.title = this.describe(timeOf(event.offsetX)));
  }
}
