// Runs values through RxJS's operators, from its TypeScript sources, until the file "stop" exists.
// It prints a line after each round.
import { existsSync, writeSync } from 'node:fs';
import {
  BehaviorSubject, bufferCount, combineLatest, concatMap, distinctUntilChanged, filter, from, groupBy, map, mergeMap, of,
  pairwise, range, reduce, scan, share, switchMap, take, takeUntil, toArray, Subject,
} from './rxjs/index';

interface Order {
  customer: number;
  cents: number;
}

class Ledger {
  private readonly totals: Map<number, number>;

  constructor(customers: number) {
    this.totals = new Map();
    for (let i = 0; i < customers; i++) this.totals.set(i, 0);
  }

  book(order: Order): void {
    this.totals.set(order.customer, (this.totals.get(order.customer) ?? 0) + order.cents);
  }
}

const toOrder = (id: number): Order => ({ customer: id % 17, cents: (id * 7919) % 1000 });

function runOrders(): void {
  const ledger = new Ledger(1000);
  const orders = range(0, 2000).pipe(map(toOrder), share());
  const closed = new Subject<void>();
  const rate = new BehaviorSubject(1);

  orders.pipe(
    filter((order) => order.cents > 10),
    groupBy((order) => order.customer),
    mergeMap((group) => group.pipe(bufferCount(4), concatMap((batch) => from(batch)))),
    takeUntil(closed),
  ).subscribe((order) => ledger.book(order));
  combineLatest([rate, orders]).pipe(
    switchMap(([factor, order]) => of([factor, order.cents], [2, 3]).pipe(take(1))),
    scan((sum, [factor, cents]) => sum + factor * cents, 0),
    distinctUntilChanged(),
    pairwise(),
    reduce((most, [before, after]) => Math.max(most, after - before), 0),
    toArray(),
  ).subscribe();
}

while (!existsSync('stop')) {
  runOrders();
  writeSync(1, 'round\n');
}
