"""Renders invoices with Jinja."""

import hashlib
import random
import sys

import jinja2

ROUNDS = 820
WORDS = [
    "order",
    "price",
    "river",
    "stone",
    "market",
    "north",
    "yield",
    "signal",
    "batch",
    "window",
    "copper",
    "field",
]
TEMPLATE = jinja2.Environment(autoescape=True).from_string("""
{% macro money(cents) %}{{ "%.2f"|format(cents / 100) }}{% endmacro %}
{% for region, rows in orders|groupby("region") %}<h2>{{ region|title }}</h2><table>
{% for row in rows|sort(attribute="cents") %}<tr class="{{ loop.cycle('odd', 'even') }}">
<td>{{ loop.index }}<td>{{ row.note|truncate(24) }}<td>{{ money(row.cents) }}
{% if row.cents > 5000 %}<td>large{% endif %}{% endfor %}
</table>{{ money(rows|sum(attribute="cents")) }}{% endfor %}""")


def prose(rng, count):
    return " ".join(rng.choice(WORDS) for _ in range(count))


def job(rng):
    orders = [
        {"region": rng.choice(WORDS), "note": prose(rng, 5), "cents": rng.randrange(9999)}
        for _ in range(300)
    ]
    return TEMPLATE.render(orders=orders)


if __name__ == "__main__":
    digest = hashlib.sha256()
    for seed in range(round(ROUNDS * float(sys.argv[1] if sys.argv[1:] else 1))):
        digest.update(repr(job(random.Random(seed))).encode())
    print(digest.hexdigest())
