// Nearly all time is on line 13, in weigh, which is inlined into Cart's total. It runs for as many
// seconds of CPU time as its argument says. Tests know these lines by number.
declare const process: { argv: string[]; cpuUsage(): { user: number } };

interface Item {
  grams: number;
}

const weigh = (item: Item): number => {
  let sum = 0;

  // The loop has one line, so that its samples do too.
  for (let i = 0; i < item.grams; i++) sum = (sum * 31 + i) | 0;
  return sum;
};

export class Cart {
  total(items: Item[]): number {
    let sum = 0;
    for (const item of items) sum ^= weigh(item);
    return sum;
  }
}

export function checkOut(cart: Cart, items: Item[]): number {
  return cart.total(items) + weigh(items[0]);
}

const items = Array.from({ length: 500 }, (_, i) => ({ grams: i + 1 }));
const end = process.cpuUsage().user + Number(process.argv[2]) * 1e6;
export let result = 0;
while (process.cpuUsage().user < end) result ^= checkOut(new Cart(), items);
