<?php
// A known call chain whose second leaf is md5: chain.php SECONDS [fork]
function wl_leaf(int $round): int
{
    $sum = 0;
    for ($i = 0; $i < 30000; $i++) {
        $sum = ($sum * 31 + $i + $round) & 0xffff;
    }
    return $sum;
}

function wl_native(string $data): int
{
    return strlen(md5($data));
}

function wl_middle(string $data): int
{
    return wl_leaf(1) + wl_native($data);
}

if (isset($argv[2]) && ($worker = pcntl_fork())) {
    exit(pcntl_waitpid($worker, $status) < 0);
}
$data = str_repeat("abcd", 8000);
for ($end = microtime(true) + $argv[1]; microtime(true) < $end;) {
    wl_middle($data);
}
