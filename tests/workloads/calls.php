<?php
// Reaches wl_leaf in each way that PHP has of calling: calls.php ROUNDS_IN_LEAF [no-fiber]
// First it prints the stacks that PHP itself sees there, from the root, and then "started".

namespace Shop;

function wl_leaf(int $rounds): int
{
    if ($rounds < 0) {
        print_backtrace();
    }
    $sum = 0;
    for ($i = 0; $i < $rounds; $i++) {
        $sum = ($sum * 31 + $i) & 0xffff;
    }
    return $sum;
}

// A fiber's stack has a root of its own.
function print_backtrace(): void
{
    $trace = debug_backtrace();
    $frames = [];
    foreach (array_slice($trace, 1) as $index => $call) {
        $class = explode("\0", $call['class'] ?? '')[0];
        if ($class === 'Fiber') {
            echo implode(';', $frames), "\n";
            return;
        }
        $name = $class ? "$class::$call[function]" : $call['function'];
        $name = str_contains($name, '{closure') ? '{closure}' : $name;
        array_unshift($frames, isset($trace[$index]['line']) ? "$name:{$trace[$index]['line']}" : $name);
    }
    echo __FILE__, ':', end($trace)['line'], ';', implode(';', $frames), "\n";
}

trait Priced
{
    public static function price(int $rounds): int
    {
        return wl_leaf($rounds) + 1;
    }
}

class Receipt implements \IteratorAggregate
{
    public function __construct(private int $rounds)
    {
    }

    public function __destruct()
    {
        wl_leaf($this->rounds);
    }

    public function __call(string $name, array $arguments): int
    {
        return wl_leaf($this->rounds) + 1;
    }

    public function __get(string $name): int
    {
        return wl_leaf($this->rounds) + 1;
    }

    public function getIterator(): \Generator
    {
        yield wl_leaf($this->rounds);
    }
}

class Cart
{
    use Priced;

    public function total(int $rounds): array
    {
        return array_map(function (int $count): int {
            return self::price($count) + 1;
        }, [$rounds, $rounds]);
    }
}

function wl_items(int $rounds): \Generator
{
    yield wl_leaf($rounds);
    yield wl_leaf($rounds);
}

function wl_shelves(int $rounds): \Generator
{
    yield from wl_items($rounds);
    yield from wl_items($rounds);
}

function wl_aisles(int $rounds): \Generator
{
    yield from wl_shelves($rounds);
    yield wl_leaf($rounds);
}

function wl_customer(int $rounds): void
{
    while (true) {
        wl_leaf($rounds);
        $rounds = \Fiber::suspend();
    }
}

function wl_round(int $rounds, object $anonymous, ?\Fiber $fiber): void
{
    (new Cart())->total($rounds);
    foreach (wl_aisles($rounds) as $item) {
        continue;
    }
    $receipt = new Receipt($rounds);
    $receipt->missing();
    $receipt->missing;
    iterator_to_array($receipt);
    $receipt = null;
    $anonymous->visit($rounds);
    $fiber?->resume($rounds);
}

$anonymous = new class {
    public function visit(int $rounds): int
    {
        return wl_leaf($rounds) + 1;
    }
};
$fiber = PHP_VERSION_ID >= 80100 && !isset($argv[2]) ? new \Fiber('Shop\wl_customer') : null;
$fiber?->start(0);
for ($rounds = -1;; $rounds = (int) $argv[1]) {
    wl_round($rounds, $anonymous, $fiber);
    echo $rounds < 0 ? "started\n" : '';
}
