<?php
// Compiles and renders a shop's pages with Twig again and again, until the file "stop" exists.
// It prints a line after each round.

require '/usr/share/php/Twig/autoload.php';

const TEMPLATES = [
    'layout' => <<<'TWIG'
        <title>{% block title %}{{ shop.name|title }}{% endblock %}</title>
        <nav>{% for name, link in shop.links %}<a href="{{ link|e('html_attr') }}">{{ name|upper }}</a>{% endfor %}</nav>
        {% block body %}{% endblock %}
        TWIG,
    'macros' => <<<'TWIG'
        {% macro price(cents, currency = 'EUR') %}{{ (cents / 100)|number_format(2) }} {{ currency }}{% endmacro %}
        TWIG,
    'item' => <<<'TWIG'
        {% import 'macros' as show %}
        <h2 class="{{ cycle(['odd', 'even'], loop.index0) }}">{{ item.name|capitalize }}</h2>
        {% if item.stock is defined and item.stock > 3 %}{{ show.price(item.cents) }}{% else %}Sold out{% endif %}
        <p>{{ item.text|slice(0, 40)|nl2br }} {{ item.tags|filter(tag => tag starts with 'a')|map(tag => "##{tag}")|join(', ') }}</p>
        TWIG,
    'list' => <<<'TWIG'
        {% extends 'layout' %}
        {% block title %}{{ items|length }} items in {{ parent() }}{% endblock %}
        {% block body %}{% for item in items|sort((a, b) => a.cents <=> b.cents) %}{% include 'item' %}{% endfor %}{% endblock %}
        TWIG,
];

$context = ['shop' => ['name' => 'corner shop', 'links' => ['home' => '/?a=1&b=2', 'help' => '/help']], 'items' => []];
for ($i = 0; $i < 40; $i++) {
    $context['items'][] = (object) ['name' => "item <$i>", 'cents' => $i * 7919 % 5000, 'stock' => $i % 9,
        'text' => str_repeat("good & cheap\n", 5), 'tags' => ['apple', 'almond', "tag$i"]];
}
$twig = new Twig\Environment(new Twig\Loader\ArrayLoader(TEMPLATES));

function serve_page(Twig\Environment $twig, array $context): void
{
    foreach (TEMPLATES as $name => $text) {
        $twig->compileSource(new Twig\Source($text, $name));
    }
    for ($i = 0; $i < 4; $i++) {
        $twig->render('list', $context);
    }
}

// As a page of a web server, it does one round.
do {
    serve_page($twig, $context);
    echo PHP_SAPI === 'cli' ? "round\n" : 'done';
} while (PHP_SAPI === 'cli' && !file_exists('stop'));
