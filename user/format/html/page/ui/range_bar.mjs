// The range in figures, and what can be done with it.
import { clockTime, lengthOfTime, unixTime } from '../model/words.mjs';
import { byId, inputById } from './dom.mjs';
/** @import { View } from '../model/address.mjs' */
/** @import { Heap } from '../model/heap.mjs' */
/** @import { Profile } from '../model/profile.mjs' */
/** @import { Go } from './dom.mjs' */

export class RangeBar {
  /** Whether the next drag chooses what to compare with. */
  awaitsBaseline = false;

  /**
   * @param {Profile} profile
   * @param {Heap | null} heap
   * @param {Go} go
   */
  constructor(profile, heap, go) {
    this.isHeap = Boolean(heap);
    this.profile = profile;
    this.go = go;
    byId('clear-range').onclick = () => go({ range: null, baseline: null });
  }

  /** @param {View} view */
  hint({ range }) {
    const { times, recordings: [{ start, timeStep }] } = this.profile;
    const { type } = this.profile.recordings[0];
    const meaning = this.isHeap && type.startsWith('inuse') ? ' what was born then and is still alive' : '';
    if (!times && this.isHeap) return 'Nothing is known to be still alive.';
    if (!times) return 'Tiers over time, in all threads. This file has no time for each sample, so no range can be chosen.';
    if (this.awaitsBaseline) return 'Drag the range to compare with.';
    const coarseness = timeStep ? ` Times are exact to ${lengthOfTime(timeStep)}.` : '';
    if (!range) return `Drag to choose a range${meaning && `, and see${meaning}`}.${coarseness}`;
    const clock = clockTime(start + range.since).split(' ')[1];
    return `${lengthOfTime(range.until - range.since)}${clock ? ` from ${clock}` : ''}${meaning && `:${meaning}`}.${coarseness}`;
  }

  /** @param {View} view */
  showFields(view) {
    const fields = [inputById('since'), inputById('until')];
    const range = view.range ?? { since: 0, until: Math.ceil((this.profile.times?.end ?? 0) / 1000) * 1000 };
    [fields[0].value, fields[1].value] = [range.since, range.until].map((time) => String(time / 1e6));
    fields[0].onchange = fields[1].onchange = () => {
      const [since, until] = fields.map((field) => Math.round(field.valueAsNumber * 1e6));
      if (since >= 0 && since < until) this.go({ range: { since, until } });
      else this.showFields(view);
    };
  }

  /** @param {View} view */
  show(view, awaitsBaseline = false) {
    const { times, recordings: [{ start }] } = this.profile;
    const { range, baseline, window } = view;
    const canZoomIn = range && JSON.stringify(range) !== JSON.stringify(window);
    const earlier = baseline === 'rest' ? 'the rest' : baseline && `${baseline.since / 1e6} to ${baseline.until / 1e6} s`;
    this.awaitsBaseline = awaitsBaseline;
    this.showFields(view);
    byId('range-fields').hidden = !times;
    for (const id of ['compare', 'compare-rest', 'clear-range']) byId(id).hidden = !range;
    Object.assign(byId('baseline-text'), { hidden: !baseline, textContent: `before: ${earlier}` });
    Object.assign(byId('compare'), {
      ariaPressed: String(awaitsBaseline || (baseline !== null && baseline !== 'rest')),
      onclick: () => (baseline && baseline !== 'rest' ? this.go({ baseline: null }) : this.show(view, !awaitsBaseline)),
    });
    Object.assign(byId('compare-rest'), {
      ariaPressed: String(baseline === 'rest'),
      onclick: () => this.go({ baseline: baseline === 'rest' ? null : 'rest' }),
    });
    Object.assign(byId('window'), {
      hidden: !range && !window,
      textContent: canZoomIn ? 'Zoom in' : 'Zoom out',
      onclick: () => this.go({ window: canZoomIn ? range : null }),
    });
    byId('range-hint').textContent = this.hint(view);
    byId('range-options').textContent =
      range && !baseline ? `--since ${unixTime(start + range.since)} --until ${unixTime(start + range.until)}` : '';
  }
}
