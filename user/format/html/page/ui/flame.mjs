// Draws the part of the flame graph that is in sight, and follows the pointer and the keys in it.
import { endOfTrunk, layOut, MERGED, pathOfBox } from '../model/graph.mjs';
import { Memo } from '../model/scene.mjs';
import { depthOf } from '../model/tree.mjs';
import { share } from '../model/weights.mjs';
import { amount, captionsOf } from '../model/words.mjs';
import { byId, clearedContext, palette, sharesText } from './dom.mjs';
/** @import { Box } from '../model/graph.mjs' */
/** @import { Profile } from '../model/profile.mjs' */
/** @import { Scene } from '../model/scene.mjs' */
/** @import { Go, Mixes } from './dom.mjs' */

const ROW_HEIGHT = 18;
const MIN_BOX_WIDTH = 1.5;
const MIN_CAPTION_WIDTH = 26;
const MIN_MATCH_WIDTH = 2;
const ROWS_ABOVE_ZOOM = 2;
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;
/** A change of this many percentage points has the full colour. */
const FULL_CHANGE = 5;

export class Flame {
  canvas = /** @type {HTMLCanvasElement} */ (byId('flame'));
  viewport = byId('viewport');
  memo = new Memo();
  /** @type {{ scene: Scene, rows: Box[][], zoomed: Box, pointed: Box } | null} */
  shown = null;

  /**
   * @param {Profile} profile
   * @param {Mixes} mixes
   * @param {Go} go
   */
  constructor(profile, mixes, go) {
    this.profile = profile;
    this.mixes = mixes;
    this.go = go;
    // Folded stacks tell nothing of their frames, so shades by name keep their boxes apart.
    this.isOfOneColour = profile.kinds.every(({ runtime }) => !runtime) && !profile.labels.some(({ isInlined }) => isInlined);
    this.viewport.onscroll = () => this.draw();
    this.canvas.onmousemove = (event) => this.point(this.boxAt(event));
    this.canvas.onmouseleave = () => this.point(this.shown?.zoomed);
    this.canvas.onclick = (event) => this.zoomTo(this.boxAt(event));
    this.canvas.onkeydown = (event) => this.onKey(event);
    new ResizeObserver(() => this.draw()).observe(this.viewport);
  }

  /** @param {MouseEvent} event */
  boxAt(event) {
    const x = event.offsetX / this.viewport.clientWidth;
    const row = this.shown?.rows[Math.floor((event.offsetY + this.viewport.scrollTop) / ROW_HEIGHT)];
    return row?.find((box) => x >= box.x && x < box.x + box.width);
  }

  /** @param {Box | null | undefined} box */
  zoomTo(box) {
    if (box?.name === MERGED) box = box.parent;
    if (!box) return;
    const chosen = box.name < this.profile.firstProcessName ? this.profile.names[box.name] : '';
    this.go({ [this.shown?.scene.view.isInverted ? 'invertedZoom' : 'zoom']: pathOfBox(box), chosen });
  }

  /** @type {(scene: Scene, box: Box) => number[]} */
  sharesOf({ sides }, box) {
    return box.weights.map((weight, side) => share(weight, sides[side].all));
  }

  /** @type {(scene: Scene, box: Box) => string} */
  nameOf({ graph: { path }, undrawn }, box) {
    const { names } = this.profile;
    if (box.name === MERGED) return `frames too narrow to draw${box.matched ? ', with matches' : ''}`;
    if (box.parent) return names[box.name];
    if (path.length) return `all in ${names[path[path.length - 1]]}`;
    return undrawn.length ? 'all with own code' : 'all';
  }

  /** @param {Box | null | undefined} box */
  point(box) {
    if (!box || !this.shown) return;
    const { scene } = this.shown;
    const { recordings } = this.profile;
    const { unit } = recordings[scene.missing === 'after' ? recordings.length - 1 : 0];
    this.shown.pointed = box;
    byId('pointed').textContent = [
      sharesText(this.sharesOf(scene, box)),
      amount(box.weights[0], unit),
      this.nameOf(scene, box),
      this.mixes.text(box.mix),
      box.isInlined && 'inlined',
    ].filter(Boolean).join(' \u00b7 ');
    this.draw();
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    if (!this.shown || event.altKey || event.metaKey) return;
    const { rows, pointed } = this.shown;
    const row = rows[pointed.depth];
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowLeft: () => this.point(row[row.indexOf(pointed) - 1]),
      ArrowRight: () => this.point(row[row.indexOf(pointed) + 1]),
      ArrowUp: () => this.point(pointed.parent),
      ArrowDown: () => this.point(rows[pointed.depth + 1]?.find((box) => box.parent === pointed)),
      Enter: () => this.zoomTo(pointed),
    };
    if (!Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
    const { viewport } = this;
    const top = this.shown.pointed.depth * ROW_HEIGHT;
    viewport.scrollTop = Math.min(top, Math.max(viewport.scrollTop, top + ROW_HEIGHT - viewport.clientHeight));
  }

  /** @param {Box} box */
  shadeOf({ name, isInlined }) {
    if (this.isOfOneColour) return 1 - 0.45 * ((name * GOLDEN_RATIO) % 1);
    return isInlined ? 0.65 : 1;
  }

  /**
   * The colour's name, and how strongly it is put on.
   * @type {(scene: Scene, box: Box) => [string, number]}
   */
  paintOf(scene, box) {
    if (box.name === MERGED) return ['same', 0];
    if (scene.isMatch?.[box.name]) return ['match', 1];
    const strength = scene.isMatch ? 0.45 : 1;
    const [after, before] = this.sharesOf(scene, box);
    if (before === undefined) return [`kind-${box.kind}`, strength * this.shadeOf(box)];
    return [after > before ? 'more' : 'less', strength * Math.sqrt(Math.min(1, Math.abs(after - before) / FULL_CHANGE))];
  }

  /** @type {(context: CanvasRenderingContext2D, name: string, x: number, y: number, width: number) => void} */
  drawCaption(context, name, x, y, width) {
    const [long, short] = captionsOf(name);
    context.save();
    context.beginPath();
    context.rect(x, y, width - 4, ROW_HEIGHT);
    context.clip();
    context.fillText(context.measureText(long).width < width - 8 ? long : short, x + 4, y + 13);
    context.restore();
  }

  draw() {
    if (!this.shown) return;
    const { scene, rows, zoomed, pointed } = this.shown;
    const { clientWidth, clientHeight, scrollTop } = this.viewport;
    const context = clearedContext(this.canvas, clientWidth, clientHeight);
    const colour = palette();
    const inSight = rows.slice(Math.floor(scrollTop / ROW_HEIGHT), Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT)).flat();
    /** @type {(box: Box, paint: string, strength: number, width: number) => void} */
    const fill = (box, paint, strength, width) => {
      Object.assign(context, { fillStyle: colour(paint), globalAlpha: strength });
      context.fillRect(box.x * clientWidth, box.depth * ROW_HEIGHT - scrollTop, width, ROW_HEIGHT - 1);
    };

    this.canvas.style.width = `${clientWidth}px`;
    Object.assign(context, { font: '12px system-ui, sans-serif', strokeStyle: colour('text') });
    for (const box of inSight) {
      const [x, y, width] = [box.x * clientWidth, box.depth * ROW_HEIGHT - scrollTop, box.width * clientWidth];
      const inner = width > 2 * MIN_BOX_WIDTH ? width - 1 : 0.7 * width;
      const [paint, strength] = this.paintOf(scene, box);
      fill(box, 'same', 1, inner);
      fill(box, paint, strength * (box.depth < zoomed.depth ? 0.4 : 1), inner);
      Object.assign(context, { fillStyle: colour('text'), globalAlpha: 1 });
      if (box === pointed || box.name === scene.chosen) context.strokeRect(x + 0.5, y + 0.5, inner - 1, ROW_HEIGHT - 2);
      if (box.name !== MERGED && width >= MIN_CAPTION_WIDTH) this.drawCaption(context, this.nameOf(scene, box), x, y, width);
    }
    // These come last, as they may be wider than their boxes.
    for (const box of inSight.filter(({ matched }) => matched)) {
      fill(box, 'match', 1, Math.max(MIN_MATCH_WIDTH, box.matched * box.width * clientWidth));
    }
  }

  /** Scrolls to the zoomed box, or without a zoom to where the program's own code branches. */
  scrollToStart() {
    if (!this.shown) return;
    const { scene, rows, zoomed } = this.shown;
    const rowsInSight = Math.floor(this.viewport.clientHeight / ROW_HEIGHT);
    const depth = zoomed.depth || scene.view.isInverted ? zoomed.depth : endOfTrunk(this.profile, rows);
    const rowsAbove = Math.max(ROWS_ABOVE_ZOOM, rowsInSight - (rows.length - depth));
    this.viewport.scrollTop = depth < rowsInSight / 2 ? 0 : (depth - rowsAbove) * ROW_HEIGHT;
  }

  /** @param {Scene} scene */
  show(scene) {
    const { view, sides, zoom, graph } = scene;
    const width = this.viewport.clientWidth;
    const layout = this.memo.get('layout', [graph, zoom.join(), width], () => layOut(graph.subject, zoom, MIN_BOX_WIDTH / width));
    const depth = this.memo.get('depth', [scene.tree], () => depthOf(scene.tree));
    this.viewport.style.maxHeight = `${(depth + 2) * ROW_HEIGHT}px`;
    this.shown = { scene, ...layout, pointed: layout.zoomed };
    byId('extent').style.height = `${layout.rows.length * ROW_HEIGHT}px`;
    this.memo.get('scroll', [sides, view.isInverted, view.zoom.join(), view.invertedZoom.join()], () => this.scrollToStart());
    this.point(layout.zoomed);

    const zoomedName = layout.zoomed.depth ? layout.zoomed.name : graph.path.at(-1);
    byId('unzoom').hidden = zoomedName === undefined;
    byId('unzoom').textContent = `\u00d7 Zoom: ${captionsOf(this.profile.names[zoomedName ?? 0])[0]}`;
  }
}
