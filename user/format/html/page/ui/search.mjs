// Finds names by text or by regular expression. A pattern can take for ever, so it runs in a worker that can be ended.
import { pathsToMatches } from '../model/graph.mjs';
import { Memo } from '../model/scene.mjs';
import { isEngineFrame } from '../model/tree.mjs';
import { share, weightOfNodes } from '../model/weights.mjs';
import { byId, inputById, sharesText } from './dom.mjs';
/** @import { Profile } from '../model/profile.mjs' */
/** @import { Scene } from '../model/scene.mjs' */
/** @import { Go } from './dom.mjs' */

const PATTERN_TIME_LIMIT_MS = 2000;
const MATCHER = `onmessage = ({ data: { pattern, names } }) => {
  postMessage(null);
  postMessage(Uint8Array.from(names, (name) => pattern.test(name)));
};`;

export class Search {
  input = inputById('search');
  matcherUrl = URL.createObjectURL(new Blob([MATCHER], { type: 'text/javascript' }));
  memo = new Memo();
  text = '';
  problem = '';
  isTyping = false;
  timer = 0;
  /** @type {Worker | null} */
  worker = null;
  /** @type {Uint8Array | null} */
  isMatch = null;
  /** @type {(direction: number) => void} */
  step = () => {};

  /**
   * @param {Profile} profile
   * @param {Go} go
   * @param {() => void} onAnswer
   */
  constructor(profile, go, onAnswer) {
    this.profile = profile;
    this.go = go;
    this.onAnswer = onAnswer;
    this.names = profile.names.slice(0, profile.firstProcessName);
    this.input.oninput = () => {
      go({ search: this.input.value }, this.isTyping);
      this.isTyping = true;
    };
    this.input.onkeydown = (event) => event.key === 'Enter' ? this.step(event.shiftKey ? -1 : 1) : undefined;
    byId('next').onclick = () => this.step(1);
    byId('previous').onclick = () => this.step(-1);
  }

  stop() {
    clearTimeout(this.timer);
    this.worker?.terminate();
    this.worker = null;
  }

  /** @type {(pattern: RegExp, asText: Uint8Array) => void} */
  start(pattern, asText) {
    const worker = (this.worker = new Worker(this.matcherUrl));
    /** @type {(isMatch: Uint8Array, problem: string) => void} */
    const finish = (isMatch, problem) => {
      if (this.worker !== worker) return;
      this.stop();
      Object.assign(this, { isMatch, problem });
      this.onAnswer();
    };
    worker.onerror = () => finish(asText, 'This pattern could not be run, so it is matched as text.');
    worker.onmessage = ({ data }) => {
      if (data) finish(asText.map((isMatch, name) => isMatch | data[name]), '');
      else this.timer = setTimeout(finish, PATTERN_TIME_LIMIT_MS, asText, 'This pattern takes too long, so it is matched as text.');
    };
    worker.postMessage({ pattern, names: this.names });
  }

  /**
   * Gives the matches that are known so far. Names are full of brackets and dots, so the text itself always matches.
   * @param {string} text
   */
  matchesOf(text) {
    if (text === this.text) return this.isMatch;
    const lower = text.toLowerCase();
    this.stop();
    this.text = text;
    this.problem = '';
    this.isMatch = text ? Uint8Array.from(this.names, (name) => +name.toLowerCase().includes(lower)) : null;
    try {
      if (this.isMatch && /[\\^$.*+?()[\]{}|]/.test(text)) this.start(new RegExp(text, 'i'), this.isMatch);
    } catch (error) {
      this.problem = `Bad pattern (${String(error).split(': ').at(-1)?.toLowerCase()}), so it is matched as text.`;
    }
    return this.isMatch;
  }

  /** @type {(scene: Scene, isMatch: Uint8Array, isUnderMatch: Uint8Array) => string} */
  summary({ view, tree, sides }, isMatch, isUnderMatch) {
    const { profile } = this;
    const shares = this.memo.get('shares', [sides, isUnderMatch], () =>
      sides.map((side) => share(weightOfNodes(tree, side, isUnderMatch), side.all)));
    if (shares.some(Boolean)) return `Matched: ${sharesText(shares)}`;
    const isInEngine = !view.hasEngine && profile.labels.some((label) => isMatch[label.name] && isEngineFrame(profile, label));
    return isInEngine ? 'No match here, but some among the engine frames' : 'No match';
  }

  /** @param {Scene} scene */
  show(scene) {
    const { view, isMatch, isUnderMatch, zoom, graph: { subject } } = scene;
    const { paths, hasMore } = this.memo.get('paths', [subject], () =>
      (isMatch ? pathsToMatches(subject, isMatch) : { paths: [], hasMore: false }));
    const index = paths.findIndex((path) => path.length === zoom.length && path.every((name, depth) => name === zoom[depth]));
    const count = `${paths.length}${hasMore ? '+' : ''}`;
    const places = index >= 0 ? `${index + 1} of ${count}` : `${count} ${count === '1' ? 'place' : 'places'}`;
    const summary = isMatch && isUnderMatch ? this.summary(scene, isMatch, isUnderMatch) : '';

    this.step = (direction) => {
      const path = paths.at((index < 0 ? Math.min(0, direction) : index + direction) % paths.length);
      if (path) this.go({ [view.isInverted ? 'invertedZoom' : 'zoom']: path, chosen: this.names[path[path.length - 1]] });
    };
    if (this.input.value !== view.search) this.input.value = view.search;
    this.input.ariaInvalid = String(Boolean(this.problem));
    for (const id of ['next', 'previous']) inputById(id).disabled = !paths.length;
    byId('matched').textContent = this.worker ? 'Searching\u2026' : summary + (paths.length ? ` \u00b7 ${places}` : '');
    byId('search-problem').textContent = this.problem;
  }
}
