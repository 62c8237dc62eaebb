<?php
// A page that loads one of four modules of the same shape, which thus follow each other at the same
// addresses. All the names in one stack must end in the same number. The parameters are "n",
// "rounds" of work, microseconds of "sleep", and "reset", to restart OPcache after so many requests.

const MODULE = <<<'PHP'
    <?php
    class Module_N
    {
        public function run_N(): void
        {
            (function () { wl_leaf_N(); })();
        }
    }
    function wl_leaf_N(): void
    {
        for ($i = (int) $_GET['rounds']; $i > 0; $i--);
        isset($_GET['sleep']) && usleep((int) $_GET['sleep']);
    }
    (new Module_N())->run_N();
    PHP;

function wl_call_0(string $file): void
{
    require $file;
}

function wl_call_1(string $file): void
{
    require $file;
}

function wl_call_2(string $file): void
{
    require $file;
}

function wl_call_3(string $file): void
{
    require $file;
}

$number = $_GET['n'] % 4;
$file = "/tmp/work/module_$number.php";
if (!file_exists($file)) {
    file_put_contents($file, str_replace('_N', "_$number", MODULE));
}
"wl_call_$number"($file);
if (isset($_GET['reset']) && $_GET['n'] % $_GET['reset'] === 0) {
    opcache_reset();
}
echo 'done';
