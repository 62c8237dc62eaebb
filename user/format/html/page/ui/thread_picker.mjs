// The menu of processes and threads, and the tick boxes that it shares with the tracks.
import { keysAfterTick } from '../model/threads.mjs';
import { share } from '../model/weights.mjs';
import { percent } from '../model/words.mjs';
import { byId, element, inputById, refill } from './dom.mjs';
/** @import { Scene } from '../model/scene.mjs' */
/** @import { Thread, Threads } from '../model/threads.mjs' */
/** @import { Go } from './dom.mjs' */

const MAX_MENU_ROWS = 500;

/** @param {Thread} thread */
const threadTitle = (thread) => (thread.tid ? `${thread.name}-${thread.tid}` : thread.name);

/** @type {(threads: Thread[], side: 'weight' | 'before') => number} */
const weightOfThreads = (threads, side) => threads.reduce((sum, thread) => sum + thread[side], 0);

export class ThreadPicker {
  menu = /** @type {HTMLDetailsElement} */ (byId('threads'));

  /**
   * @param {Threads} threads
   * @param {Go} go
   */
  constructor(threads, go) {
    this.threads = threads;
    this.go = go;
    this.all = weightOfThreads(threads.list, 'weight');
    this.allBefore = weightOfThreads(threads.list, 'before');
    this.menu.hidden = threads.list.length < 2;
    byId('all-threads').onclick = () => go({ threads: [] });
    addEventListener('pointerdown', ({ target }) => {
      if (target instanceof Node && !this.menu.contains(target)) this.menu.open = false;
    });
  }

  /** @param {Thread[]} members */
  note(members) {
    if (!members.some((thread) => thread.hasRun)) return 'never ran';
    const after = percent(share(weightOfThreads(members, 'weight'), this.all));
    return this.allBefore ? `${percent(share(weightOfThreads(members, 'before'), this.allBefore))} \u2192 ${after}` : after;
  }

  /** @type {(scene: Scene, members: Thread[], title: string, key: string) => HTMLElement} */
  tick({ view, isChosen }, members, title, key) {
    const count = view.threads.length && members.filter((thread) => isChosen[thread.number]).length;
    const box = element('input', {
      type: 'checkbox',
      checked: count === members.length,
      indeterminate: count > 0 && count < members.length,
      onchange: () => this.go({ threads: keysAfterTick(this.threads, view.threads, members, box.checked) }),
    });
    box.dataset.key = key;
    return element('label', { className: 'tick', title: `${title} in ${members[0].process}` }, [
      box,
      element('span', { className: 'title' }, [title]),
      element('span', { className: 'faint' }, [this.note(members)]),
    ]);
  }

  /** @type {(scene: Scene, thread: Thread) => HTMLElement} */
  threadTick(scene, thread) {
    return this.tick(scene, [thread], threadTitle(thread), thread.key);
  }

  /** @param {Scene} scene */
  fillMenu(scene) {
    const wanted = inputById('thread-filter').value.toLowerCase();
    const rows = [];
    for (const [process, members] of this.threads.byProcess) {
      const found = members.filter((thread) => `${process}/${threadTitle(thread)}`.toLowerCase().includes(wanted));
      if (!found.length || rows.length >= MAX_MENU_ROWS) continue;
      // With a filter, this box ticks just the threads that were found.
      rows.push(Object.assign(this.tick(scene, found, process, process), { className: 'tick process' }));
      if (members.length === 1) continue;
      for (const thread of found.slice(0, MAX_MENU_ROWS - rows.length)) rows.push(this.threadTick(scene, thread));
    }
    if (rows.length >= MAX_MENU_ROWS) rows.push(element('p', { className: 'faint' }, ['Type a name to find the others.']));
    refill(byId('thread-list'), rows);
  }

  /** @param {Scene} scene */
  show(scene) {
    const { list } = this.threads;
    const chosen = list.filter((thread) => scene.isChosen[thread.number]);
    const noun = list.length > 1 && list.length === this.threads.byProcess.size ? 'processes' : 'threads';
    const some = chosen.length === 1 ? threadTitle(chosen[0]) : `${chosen.length} of ${list.length} ${noun}`;
    const fill = () => this.menu.open && this.fillMenu(scene);
    byId('threads-chosen').textContent = chosen.length === list.length ? `All ${noun}` : some;
    this.menu.ontoggle = byId('thread-filter').oninput = fill;
    fill();
  }
}
