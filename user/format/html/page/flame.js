// Draws a tree from the top down. Only what is in view is drawn, and frames under a pixel wide as one
// grey box.
const ROW_HEIGHT = 18;
const MIN_WIDTH = 0.6;
const BRANCH_SHARES = [0.15, 0.7];
const FULL_CHANGE = 5; // percentage points

// Directories, namespaces and packages go first, since they are what neighbours have in common.
function fittingName(context, name, width) {
  const shown = name.slice(0, 300).replace(/ (?:\/|file:)\S*\/(?=[^/]*$)/, ' ');
  if (context.measureText(shown).width < width) return shown;
  return shown.replace(/^(?:(?:[a-z_]\w*|\(anonymous namespace\))::)+|^(?:[a-z]\w*\.)+(?=[A-Z])|^Builtin:/, '');
}

class Flame {
  constructor(canvas, viewport, onPoint) {
    Object.assign(this, { canvas, viewport, onPoint, matches: null });
    viewport.addEventListener('scroll', () => this.draw());
    canvas.addEventListener('mousemove', (event) => this.point(this.boxAt(event)));
    canvas.addEventListener('click', (event) => this.boxAt(event) && this.zoom(this.boxAt(event).node));
    canvas.addEventListener('keydown', (event) => this.onKey(event));
  }

  show(tree) {
    this.tree = tree;
    this.zoom(0);
  }

  zoom(node) {
    this.zoomed = node;
    this.canvas.dataset.zoomed = names[this.tree.nameOf(node)];
    this.layOut();
    this.point(this.rows.flat().find((box) => box.node === node));
  }

  layOut() {
    const { tree } = this;
    const width = this.viewport.clientWidth;
    this.rows = [];
    this.rests = [];
    for (let node = this.zoomed; !this.rows.length || this.rows[0][0].node; node = tree.caller[node]) {
      this.rows.unshift([{ node, x: 0, width }]);
    }
    this.zoomedDepth = this.rows.length - 1;
    for (let above = this.rows.at(-1); ; ) {
      const row = [];
      const rests = (this.rests[this.rows.length] = []);
      for (const box of above) {
        let x = box.x;
        for (const node of tree.callees(box.node)) {
          const size = (width * tree.total[node]) / tree.total[this.zoomed];
          if (size < MIN_WIDTH) break;
          row.push({ node, x, width: size });
          x += size;
        }
        const rest = box.x + box.width * (1 - tree.self[box.node] / tree.total[box.node]) - x;
        if (rest > 2 * MIN_WIDTH) rests.push({ x, width: rest });
      }
      if (!row.length) break;
      this.rows.push((above = row));
    }
    this.rows.forEach((row, depth) => row.forEach((box) => (box.depth = depth)));
    this.canvas.parentNode.style.height = `${this.rows.length * ROW_HEIGHT}px`;
  }

  // Runtimes start with dozens of frames that every sample shares.
  scrollToFirstFork() {
    const all = this.viewport.clientWidth;
    const isBranch = ({ node, width }) =>
      labels[this.tree.label[node]].colour !== 'process' && width > BRANCH_SHARES[0] * all && width < BRANCH_SHARES[1] * all;
    const depth = this.rows.findIndex((row) => row.some(isBranch));
    if (depth > 0.6 * (this.viewport.clientHeight / ROW_HEIGHT)) this.viewport.scrollTop = (depth - 8) * ROW_HEIGHT;
  }

  boxAt(event) {
    const row = this.rows[Math.floor((event.offsetY + this.viewport.scrollTop) / ROW_HEIGHT)];
    return row?.find((box) => event.offsetX >= box.x && event.offsetX < box.x + box.width);
  }

  point(box) {
    if (!box) return;
    this.pointed = box;
    this.onPoint(box.node);
    this.draw();
  }

  onKey(event) {
    const { node, depth } = this.pointed;
    const index = this.rows[depth].findIndex((box) => box.node === node);
    const moves = {
      ArrowLeft: () => this.rows[depth][index - 1],
      ArrowRight: () => this.rows[depth][index + 1],
      ArrowUp: () => this.rows[depth - 1]?.find((box) => box.node === this.tree.caller[node]),
      ArrowDown: () => this.rows[depth + 1]?.find((box) => this.tree.caller[box.node] === node),
      Enter: () => this.zoom(node),
    };
    if (!Object.hasOwn(moves, event.key)) return;
    event.preventDefault();
    this.point(moves[event.key]());
    const top = this.pointed.depth * ROW_HEIGHT;
    const { viewport } = this;
    viewport.scrollTop = Math.min(top, Math.max(viewport.scrollTop, top + ROW_HEIGHT - viewport.clientHeight));
  }

  changeOf(node) {
    const { total, totalBefore } = this.tree;
    return share(total[node], total[0]) - share(totalBefore[node], totalBefore[0]);
  }

  // The colour's name, and how strongly it is put on.
  paintOf(node) {
    const label = labels[this.tree.label[node]];
    if (this.matches?.[label.name]) return ['match', 1];
    if (!isDiff) return [label.colour, label.isInlined ? 0.6 : 1];
    const change = this.changeOf(node);
    return [change > 0 ? 'more' : 'less', Math.sqrt(Math.min(1, Math.abs(change) / FULL_CHANGE)) * 0.85];
  }

  drawBox(context, box, colour) {
    const y = box.depth * ROW_HEIGHT - this.viewport.scrollTop;
    const bounds = [box.x, y, Math.max(box.width - 1, MIN_WIDTH), ROW_HEIGHT - 1];
    const [paint, strength] = this.paintOf(box.node);
    context.fillStyle = colour('same');
    context.fillRect(...bounds);
    context.globalAlpha = strength * (box.depth < this.zoomedDepth ? 0.4 : 1);
    context.fillStyle = colour(paint);
    context.fillRect(...bounds);
    context.globalAlpha = 1;
    context.fillStyle = context.strokeStyle = colour('ink');
    if (box.node === this.pointed?.node) context.strokeRect(box.x + 0.5, y + 0.5, bounds[2] - 1, ROW_HEIGHT - 2);
    if (box.width < 24) return;
    context.save();
    context.beginPath();
    context.rect(box.x, y, box.width - 4, ROW_HEIGHT);
    context.clip();
    context.fillText(fittingName(context, names[this.tree.nameOf(box.node)], box.width), box.x + 4, y + 13);
    context.restore();
  }

  draw() {
    const { canvas, viewport } = this;
    const style = getComputedStyle(document.documentElement);
    const colours = {};
    const colour = (name) => (colours[name] ??= style.getPropertyValue(`--${name}`));
    canvas.style.height = '0';
    canvas.style.height = `${viewport.clientHeight}px`;
    canvas.width = viewport.clientWidth * devicePixelRatio;
    canvas.height = viewport.clientHeight * devicePixelRatio;
    const context = canvas.getContext('2d');
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = '12px system-ui, sans-serif';
    const first = Math.floor(viewport.scrollTop / ROW_HEIGHT);
    for (let depth = first; depth <= first + Math.ceil(viewport.clientHeight / ROW_HEIGHT); depth++) {
      context.fillStyle = colour('same');
      for (const { x, width } of this.rests[depth] ?? []) {
        context.fillRect(x, depth * ROW_HEIGHT - viewport.scrollTop, width - 1, ROW_HEIGHT - 1);
      }
      for (const box of this.rows[depth] ?? []) this.drawBox(context, box, colour);
    }
  }
}
