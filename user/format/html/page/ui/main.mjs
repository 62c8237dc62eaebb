// Every control changes the address, and the whole page is then drawn from the address. So a link, Back and a click
// cannot disagree.
import { formatAddress, parseAddress } from '../model/address.mjs';
import { readHeap } from '../model/heap.mjs';
import { readProfile } from '../model/profile.mjs';
import { Model } from '../model/scene.mjs';
import { isEngineFrame, pathOfNode } from '../model/tree.mjs';
import { FunctionDetails } from './details.mjs';
import { byId, Mixes } from './dom.mjs';
import { Flame } from './flame.mjs';
import { showLegend, showNotice, showTheme, showTitle } from './header.mjs';
import { showHeapTables } from './heap_tables.mjs';
import { Search } from './search.mjs';
import { FunctionTable } from './table.mjs';
import { ThreadPicker } from './thread_picker.mjs';
import { Timeline } from './timeline.mjs';
/** @import { View } from '../model/address.mjs' */
/** @import { Heap } from '../model/heap.mjs' */
/** @import { Profile } from '../model/profile.mjs' */
/** @import { Go } from './dom.mjs' */

class Page {
  prefersDark = matchMedia('(prefers-color-scheme: dark)');

  /**
   * @param {Profile} profile
   * @param {Heap | null} heap
   */
  constructor(profile, heap) {
    const go = this.go.bind(this);
    this.profile = profile;
    this.model = new Model(profile);
    this.mixes = new Mixes(profile.kinds);
    this.search = new Search(profile, go, () => this.render());
    this.picker = new ThreadPicker(this.model.threads, go);
    this.timeline = new Timeline(this.model, this.picker, heap, go);
    this.flame = new Flame(profile, this.mixes, go);
    this.table = new FunctionTable(profile, this.mixes, go);
    this.details = new FunctionDetails(profile, this.mixes, go);
    byId('engine').hidden = !profile.labels.some((label) => isEngineFrame(profile, label));
    showTitle(this.model);
    if (heap) showHeapTables(heap, go);
    this.listen();
  }

  /** @returns {View} */
  view() {
    const view = parseAddress(location.hash);
    return this.profile.times ? view : { ...view, range: null, baseline: null, window: null };
  }

  isDark() {
    const { theme } = this.view();
    return theme ? theme === 'dark' : this.prefersDark.matches;
  }

  /** @type {Go} */
  go(change, replacesStep = false) {
    const address = formatAddress({ ...this.view(), ...change });
    if (address !== (location.hash || '#')) history[replacesStep ? 'replaceState' : 'pushState'](null, '', address);
    this.search.isTyping = false;
    this.render();
  }

  /** A path has other frames with the engine than without, so the zoom is found again by its heaviest node. */
  toggleEngine() {
    const { hasEngine, isInverted, zoom } = this.view();
    const [from, to] = [hasEngine, !hasEngine].map((choice) => this.model.tree(choice));
    const node = isInverted ? this.flame.shown?.scene.graph.node : this.flame.shown?.zoomed.node;
    this.go({ hasEngine: !hasEngine, zoom: zoom.length ? pathOfNode(to, to.nearest[from.source[node ?? 0]]) : [] });
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const isTyping = event.target instanceof HTMLInputElement && event.target.type !== 'checkbox';
    /** @type {Record<string, () => void>} */
    const actions = {
      Escape: () => (this.picker.menu.open ? (this.picker.menu.open = false) : byId('unzoom').click()),
      '/': () => this.search.input.select(),
      e: () => this.toggleEngine(),
      i: () => byId('invert').click(),
      n: () => this.search.step(1),
      N: () => this.search.step(-1),
    };
    if (isTyping && !(event.key === 'Escape' && this.picker.menu.open)) return;
    if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  }

  listen() {
    byId('engine').onclick = () => this.toggleEngine();
    byId('invert').onclick = () => this.go({ isInverted: !this.view().isInverted });
    byId('shape').onclick = () => this.go({ hasEarlierShape: !this.view().hasEarlierShape });
    byId('theme').onclick = () => this.go({ theme: this.isDark() ? 'light' : 'dark' });
    byId('unzoom').onclick = () => {
      this.go({ zoom: [], invertedZoom: [] });
      this.flame.scrollToStart();
    };
    byId('reset').onclick = () => {
      this.go({ ...parseAddress(''), theme: this.view().theme });
      this.flame.scrollToStart();
    };
    addEventListener('keydown', (event) => this.onKey(event));
    addEventListener('resize', () => this.render());
    addEventListener('popstate', () => {
      this.search.isTyping = false;
      this.render();
    });
    this.prefersDark.onchange = () => this.render();
  }

  render() {
    const view = this.view();
    const scene = this.model.sceneOf(view, this.search.matchesOf(view.search));
    byId('engine').ariaPressed = String(view.hasEngine);
    byId('invert').ariaPressed = String(view.isInverted);
    Object.assign(byId('shape'), { hidden: scene.sides.length < 2, ariaPressed: String(view.hasEarlierShape) });
    showTheme(this.profile, this.isDark());
    showLegend(this.profile, this.mixes, scene);
    showNotice(scene);
    this.search.show(scene);
    this.picker.show(scene);
    this.timeline.show(scene, this.isDark());
    this.flame.show(scene);
    this.table.show(scene);
    this.details.show(scene, this.table.rows);
  }
}

const page = new Page(await readProfile((id) => byId(id).textContent ?? ''), await readHeap(document.getElementById('heap')?.textContent));
byId('loading').hidden = true;
byId('page').hidden = false;
page.render();
