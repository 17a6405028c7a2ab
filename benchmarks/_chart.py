"""The compared figures that have targets, as bars. The white ground keeps it legible in a dark theme."""

from collections.abc import Sequence

from jinja2 import Template

from benchmarks._figures import Figure, shown
from benchmarks._servers import AiSdk, DurablePipeline, Pipeline, Relay

_COLOURS = {
    Pipeline.name: "#0b6e4f",
    DurablePipeline.name: "#6fb59b",
    AiSdk.name: "#c2571a",
    Relay.name: "#8b949e",
}
_SVG = """\
{% set panel = 44 + 20 * rows %}
{% set height = 44 + panel * ((figures | length + 1) // 2) %}
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 880 {{ height }}" width="880" role="img"
  font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">
<title>The pipeline beside the AI SDK and a bare relay. Shorter is better.</title>
<rect width="880" height="{{ height }}" rx="8" fill="#fff"/>
{% for figure in figures %}
<g transform="translate({{ 20 + 440 * (loop.index0 % 2) }} {{ 32 + panel * (loop.index0 // 2) }})">
  <text font-weight="600">{{ figure.name }}</text>
  {% for name, value in figure.values.items() %}
  {% set y = 12 + 20 * loop.index0 %}
  {% set width = [1, (220 * value / (figure.values.values() | max or 1)) | round | int] | max %}
  <text x="104" y="{{ y + 12 }}" text-anchor="end">{{ name }}</text>
  <rect x="112" y="{{ y }}" width="{{ width }}" height="15" rx="2" fill="{{ colours[name] }}"/>
  <text x="{{ 118 + width }}" y="{{ y + 12 }}">{{ shown(value) }} {{ figure.unit }}</text>
  {% endfor %}
</g>
{% endfor %}
<text x="860" y="{{ height - 16 }}" text-anchor="end" fill="#59636e">Shorter is better.
  The pipeline and the relay merge unpaced deltas into a few events, and the AI SDK does not.</text>
</svg>
"""


def chart(figures: Sequence[Figure]) -> str:
    drawn = [it for it in figures if it.target and len(it.values) > 1 and it.values.keys() <= _COLOURS.keys()]
    template = Template(
        _SVG, autoescape=True, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    rows = max((len(figure.values) for figure in drawn), default=0)
    return str(template.render(figures=drawn, rows=rows, colours=_COLOURS, shown=shown))
