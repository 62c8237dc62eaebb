<?php
// Sleeps below a method, whose names a waiting thread gives only from the opcache.

class Watchman
{
    public function wl_nap(): void
    {
        usleep(20000);
    }
}

echo "started\n";
while (true) {
    (new Watchman())->wl_nap();
}
