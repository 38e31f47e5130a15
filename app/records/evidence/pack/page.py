"""The page of a pack that a person can read. It runs no script and loads nothing."""

from collections.abc import Mapping, Sequence

from jinja2 import Environment, StrictUndefined

from app.records.evidence.model import Fault, Section

_PAGE = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True).from_string("""\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Evidence of approval</title>
<style>
body { font: 1rem/1.5 system-ui, sans-serif; color: #1b1f24; max-width: 52rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.5rem; line-height: 1.3; }
h2 { font-size: 1.1rem; margin: 2rem 0 0; padding-bottom: .25rem; border-bottom: 2px solid #1b1f24; }
ul { list-style: none; margin: 0; padding: 0; }
li { padding: .3rem 0; border-bottom: 1px solid #d8dde3; white-space: pre-wrap; break-inside: avoid; }
h1, li, code { overflow-wrap: anywhere; unicode-bidi: isolate; }
aside { padding: .75rem 1rem; background: #f1f4f8; }
.faults { color: #9b1111; }
</style>
</head>
<body>
<main>
{% if faults %}
<h1 class="faults">This record does not hold</h1>
<ul class="faults">
{% for fault in faults %}
<li>{{ fault.message }}</li>
{% endfor %}
</ul>
<p>What follows is what is stored. It cannot be relied on.</p>
{% else %}
<h1>{{ headline }}</h1>
{% endif %}
<aside>This page was written by the server, and proves nothing by itself. To check it, run
<code>attestary verify PACK --key KEY</code> on the zip, with a key that you did not take from this pack.</aside>
{% for section in sections %}
<h2>{{ section.heading }}</h2>
<ul>
{% for line in section.lines %}
<li>{{ line }}</li>
{% endfor %}
</ul>
{% endfor %}
{% if files %}
<h2>Files</h2>
<ul>
{% for member, filename in files.items() %}
<li><a href="{{ member }}">{{ filename }}</a></li>
{% endfor %}
</ul>
{% endif %}
</main>
</body>
</html>
""")


def render(headline: str, sections: Sequence[Section], faults: Sequence[Fault], files: Mapping[str, str]) -> bytes:
    """`files` are the senders' names for them, by member."""
    return _PAGE.render(headline=headline, sections=sections, faults=faults, files=files).encode()
