// A track for the chosen threads together and one for each of the busiest, on which a drag chooses a range.
import { leadingBursts } from '../model/bursts.mjs';
import { orderOfKinds } from '../model/colours.mjs';
import { endOfSeries } from '../model/heap.mjs';
import { Memo } from '../model/scene.mjs';
import { rangeAround } from '../model/times.mjs';
import { emptyTrack, fillTracks, heightsOf, layersOfLeaves, trackOfTimeline } from '../model/tracks.mjs';
import { nodesUnder } from '../model/tree.mjs';
import { captionsOf, lengthOfTime, partsOfName, ticksBetween } from '../model/words.mjs';
import { byId, clearedContext, element, palette, refill } from './dom.mjs';
import { LivePlot } from './live_plot.mjs';
import { RangeBar } from './range_bar.mjs';
/** @import { Burst } from '../model/bursts.mjs' */
/** @import { Heap } from '../model/heap.mjs' */
/** @import { Model, Scene } from '../model/scene.mjs' */
/** @import { Thread } from '../model/threads.mjs' */
/** @import { Range } from '../model/times.mjs' */
/** @import { Track } from '../model/tracks.mjs' */
/** @import { Go } from './dom.mjs' */
/** @import { ThreadPicker } from './thread_picker.mjs' */

const BURST_LANE_HEIGHT = 20;
const OVERVIEW_HEIGHT = 42;
const TRACK_HEIGHT = 16;
const TRACK_GAP = 2;
const MARK_HEIGHT = 4;
const COLUMN_WIDTH = 4;
const TICK_SPACING = 70;
const BUSIEST_TRACKS = 4;
const MAX_CHOSEN_TRACKS = 12;
const MAX_BURSTS = 4;
const MIN_DRAG = 3;

/** @param {number} row 0 is the overview */
const topOfTrack = (row) => row && OVERVIEW_HEIGHT + (row - 1) * TRACK_HEIGHT;

/** @param {number} row */
const heightOfTrack = (row) => (row ? TRACK_HEIGHT : OVERVIEW_HEIGHT) - TRACK_GAP;

export class Timeline {
  lanes = byId('lanes');
  memo = new Memo();
  /** @type {Range} */
  window = { since: 0, until: 1 };

  /**
   * @param {Model} model
   * @param {ThreadPicker} picker
   * @param {Heap | null} heap
   * @param {Go} go
   */
  constructor({ profile, threads }, picker, heap, go) {
    this.profile = profile;
    this.threads = threads;
    this.picker = picker;
    this.go = go;
    this.bar = new RangeBar(profile, heap, go);
    this.plot = heap?.series.length ? new LivePlot(heap, go) : null;
    this.isShown = Boolean(profile.times ?? profile.timeline ?? this.plot);
    byId('time').hidden = !this.isShown;
    byId('page').classList.toggle('has-timeline', this.isShown);
    byId('page').classList.toggle('has-heap', Boolean(this.plot));
    byId('tracks').hidden = byId('track-names').hidden = !profile.times && !profile.timeline;
    this.lanes.classList.toggle('has-times', Boolean(profile.times));
    // The lane keeps its height without bursts, so that the tracks do not move under the pointer.
    byId('timeline').style.setProperty('--lane', `${profile.times && !heap ? BURST_LANE_HEIGHT : 0}px`);
  }

  /** @param {number} time */
  xOf(time) {
    return (this.lanes.clientWidth * (time - this.window.since)) / (this.window.until - this.window.since);
  }

  /** @param {PointerEvent} event */
  timeAt(event) {
    const { left, width } = this.lanes.getBoundingClientRect();
    const { since, until } = this.window;
    return since + (until - since) * Math.min(1, Math.max(0, (event.clientX - left) / width));
  }

  /** @type {(id: string, range: Range | 'rest' | null) => void} */
  placeSpan(id, range) {
    const [left, right] = range && range !== 'rest' ? [this.xOf(range.since), this.xOf(range.until)] : [0, 0];
    const width = Math.min(right, this.lanes.clientWidth) - Math.max(left, 0);
    byId(id).hidden = width <= 0;
    Object.assign(byId(id).style, { left: `${Math.max(left, 0)}px`, width: `${width}px` });
  }

  /** @type {(scene: Scene, start: PointerEvent) => void} */
  drag({ view }, start) {
    if (start.button || start.target instanceof HTMLButtonElement) return;
    const { lanes } = this;
    const id = view.range && (start.shiftKey || this.bar.awaitsBaseline) ? 'baseline' : 'range';
    /** @param {PointerEvent} event */
    const dragged = (event) =>
      (Math.abs(event.clientX - start.clientX) < MIN_DRAG ? null : rangeAround(this.timeAt(start), this.timeAt(event)));
    lanes.setPointerCapture(start.pointerId);
    lanes.onpointermove = (event) => this.placeSpan(id, dragged(event) ?? view[id]);
    lanes.onpointerup = lanes.onpointercancel = (event) => {
      const range = event.type === 'pointerup' && dragged(event);
      lanes.onpointermove = lanes.onpointerup = lanes.onpointercancel = null;
      if (range) this.go({ [id]: range });
      else this.placeSpan(id, view[id]);
    };
  }

  /**
   * The busiest threads have tracks, and so do the chosen ones and those with a burst.
   * @type {(scene: Scene, bursts: Burst[]) => Thread[]}
   */
  threadsWithTracks({ view, isChosen }, bursts) {
    const { list } = this.threads;
    const chosen = view.threads.length ? list.filter(({ number }) => isChosen[number]).slice(0, MAX_CHOSEN_TRACKS) : [];
    if (!this.profile.times || list.length < 2) return [];
    return list.filter((thread) => (thread.number < BUSIEST_TRACKS && thread.hasRun) || chosen.includes(thread)
      || bursts.some((burst) => burst.thread === thread.number));
  }

  /** @type {(scene: Scene, shown: Thread[], columnCount: number) => Track[]} */
  tracksOf({ tree, isChosen, isUnderMatch, chosen }, shown, columnCount) {
    const { profile, threads } = this;
    if (!profile.times) return [trackOfTimeline(profile, profile.timeline?.entries ?? [])];
    const tracks = Array.from({ length: shown.length + 1 }, () => emptyTrack(profile, columnCount));
    const ofThread = isChosen.map((isIn) => (isIn ? [tracks[0]] : []));
    shown.forEach((thread, index) => ofThread[thread.number].push(tracks[index + 1]));
    const isMarked = isUnderMatch ?? (chosen < 0 ? null : nodesUnder(tree, Uint8Array.from(profile.names, (_, name) => +(name === chosen))));
    fillTracks(profile.times, profile.recordings[0].period, this.window, {
      layer: this.memo.get('layers', [], () => layersOfLeaves(profile)),
      isMarked: (leaf) => isMarked?.[tree.ofLeaf[leaf]] === 1,
      tracks: (leaf) => ofThread[threads.ofLeaf[leaf]],
    });
    return tracks;
  }

  /** @type {(context: CanvasRenderingContext2D, track: Track, row: number, peak: number) => void} */
  drawTrack(context, track, row, peak) {
    const { kinds } = this.profile;
    const colour = palette();
    const step = this.lanes.clientWidth / track.marked.length;
    const [top, height] = [topOfTrack(row), heightOfTrack(row)];
    const filled = new Float64Array(track.marked.length);
    /** @type {(column: number, y: number, size: number) => void} */
    const fill = (column, y, size) =>
      context.fillRect(Math.round(column * step), y, Math.round((column + 1) * step) - Math.round(column * step), size);

    context.fillStyle = colour('panel');
    context.fillRect(0, top, this.lanes.clientWidth, height);
    for (const layer of [...orderOfKinds(kinds), kinds.length]) {
      context.fillStyle = colour(layer < kinds.length ? `kind-${layer}` : 'same');
      track.layers[layer].forEach((weight, column) => {
        if (weight) fill(column, top + height * (1 - (filled[column] += weight) / peak), (height * weight) / peak);
      });
    }
    context.fillStyle = colour('mark');
    track.marked.forEach((weight, column) => {
      if (!weight) return;
      context.globalAlpha = 0.15 + (0.85 * weight) / filled[column];
      fill(column, top + height - MARK_HEIGHT, MARK_HEIGHT);
    });
    context.globalAlpha = 1;
  }

  /** @type {(scene: Scene, shown: Thread[], bursts: Burst[]) => void} */
  draw(scene, shown, bursts) {
    const width = this.lanes.clientWidth;
    const tracks = this.tracksOf(scene, shown, Math.ceil(width / COLUMN_WIDTH));
    const context = clearedContext(/** @type {HTMLCanvasElement} */ (byId('tracks')), width, topOfTrack(tracks.length));
    const [overviewPeak, ...peaks] = tracks.map((track) => Math.max(...heightsOf(track)));
    const colour = palette();
    tracks.forEach((track, row) => this.drawTrack(context, track, row, row ? Math.max(...peaks) : overviewPeak));
    context.fillStyle = colour('page');
    context.globalAlpha = 0.7;
    shown.forEach(({ number }, index) => scene.isChosen[number] || context.fillRect(0, topOfTrack(index + 1), width, TRACK_HEIGHT));
    Object.assign(context, { globalAlpha: 1, strokeStyle: colour('text'), lineWidth: 1.5 });
    for (const { thread, since, until } of bursts) {
      for (const row of [0, shown.findIndex(({ number }) => number === thread) + 1]) {
        context.strokeRect(this.xOf(since), topOfTrack(row) + 0.75, this.xOf(until) - this.xOf(since), heightOfTrack(row) - 1.5);
      }
    }
  }

  /**
   * Labels the bursts, and gives those for whose labels there was room.
   * @type {(bursts: Burst[]) => Burst[]}
   */
  labelBursts(bursts) {
    /** @type {[number, number][]} */
    const taken = [];
    byId('bursts').replaceChildren();
    return bursts.filter(({ name, since, until }) => {
      const text = this.profile.names[name];
      const length = lengthOfTime(until - since + this.profile.recordings[0].period);
      const label = element('button', {
        title: `${text} is otherwise rare in its thread, but was on the stack for ${length} on end`,
        onclick: () => this.go({ range: rangeAround(since, until), chosen: text }),
      }, [`${length} ${text.startsWith('(anonymous)') ? captionsOf(text)[0] : partsOfName(text).main}`]);
      byId('bursts').append(label);
      const width = label.offsetWidth;
      const left = Math.max(0, Math.min(this.lanes.clientWidth - width, this.xOf((since + until) / 2) - width / 2));
      const hasRoom = taken.every(([from, to]) => left + width + TRACK_GAP < from || to + TRACK_GAP < left);
      label.style.left = `${left}px`;
      if (hasRoom) taken.push([left, left + width]);
      else label.remove();
      return hasRoom;
    });
  }

  /** @type {(scene: Scene, shown: Thread[]) => void} */
  showNames(scene, shown) {
    const title = this.profile.times ? byId('threads-chosen').textContent : 'All threads';
    const names = [
      element('span', { className: 'tick' }, [element('b', { className: 'title' }, [`${this.plot ? 'Births: ' : ''}${title}`])]),
      ...shown.map((thread) => this.picker.threadTick(scene, thread)),
    ];
    names.forEach((name, row) => (name.style.height = `${heightOfTrack(row) + TRACK_GAP}px`));
    refill(byId('track-names'), names);
  }

  showAxis() {
    const ticks = ticksBetween(this.window.since, this.window.until, this.lanes.clientWidth / TICK_SPACING);
    refill(byId('axis'), ticks.map(({ time, text }) => {
      const tick = element('span', {}, [text]);
      tick.style.left = `${this.xOf(time)}px`;
      return tick;
    }));
  }

  /** @type {(scene: Scene, isDark: boolean) => void} */
  show(scene, isDark) {
    if (!this.isShown) return;
    const { times, timeline } = this.profile;
    const { view, tree, isChosen, isUnderMatch, chosen } = scene;
    const end = times?.end ?? (timeline ? timeline.step * trackOfTimeline(this.profile, timeline.entries).marked.length : 1);
    this.window = view.window ?? { since: 0, until: Math.max(end, this.plot ? endOfSeries(this.plot.heap) : 0) };
    this.bar.show(view);
    this.lanes.onpointerdown = times && ((event) => this.drag(scene, event));
    this.placeSpan('range', view.range);
    this.placeSpan('baseline', view.baseline);
    const inputs = [tree, isChosen, isUnderMatch, chosen, isDark, this.lanes.clientWidth, this.window.since, this.window.until];
    const shown = this.memo.get('picture', inputs, () => {
      const bursts = this.labelBursts(leadingBursts(scene.bursts, this.window, isChosen, MAX_BURSTS));
      const threads = this.threadsWithTracks(scene, bursts);
      if (times ?? timeline) this.draw(scene, threads, bursts);
      this.plot?.draw(this.window, this.lanes.clientWidth);
      this.showAxis();
      return threads;
    });
    this.showNames(scene, shown);
  }
}
