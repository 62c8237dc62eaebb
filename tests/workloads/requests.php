<?php
// Sends FastCGI requests, one at a time and for ever: requests.php SOCKET SCRIPT QUERY
// Each has its number in the parameter "n". The first answer is followed by the line "started".

function record(int $type, string $content): string
{
    return pack('CCnnCC', 1, $type, 1, strlen($content), 0, 0) . $content;
}

[, $socket, $script, $query] = $argv;
for ($number = 0;; $number++) {
    $parameters = '';
    $variables = ['REQUEST_METHOD' => 'GET', 'SCRIPT_FILENAME' => $script, 'QUERY_STRING' => "n=$number&$query"];
    foreach ($variables as $name => $value) {
        $parameters .= chr(strlen($name)) . chr(strlen($value)) . $name . $value;
    }
    $server = stream_socket_client("unix://$socket") or exit(1);
    fwrite($server, record(1, pack('nx6', 1)) . record(4, $parameters) . record(4, '') . record(5, ''));
    str_contains($answer = stream_get_contents($server), 'done') or exit($answer);
    echo $number ? '' : "started\n";
}
