"""Draws each ratio as a share of what its target allows."""

from html import escape

LEFT, TARGET, ROW = 470, 220, 24


def draw(rows):
    rows = [row for row in rows if row.at_most or row.at_least]
    height = ROW * (len(rows) + 2)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="860" height="{height}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LEFT + TARGET}" y="16" text-anchor="middle">target (shorter is better)</text>',
    ]
    for number, row in enumerate(rows, 1):
        share = row.ratio / row.at_most if row.at_most else row.at_least / row.ratio
        width, y = round(min(share, 1.35) * TARGET), ROW * number + 4
        label = escape(f"{row.work}, beside {row.beside}".replace("`", ""))
        colour = "#2e7d5b" if row.is_met else "#c0392b"
        parts += [
            f'<text x="{LEFT - 8}" y="{y + 12}" text-anchor="end">{label}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{width}" height="16" fill="{colour}"/>',
            f'<text x="{LEFT + max(width, TARGET) + 6}" y="{y + 12}">{row.figure}</text>',
        ]
    line = f'<path d="M{LEFT + TARGET} 22V{height - 16}" stroke="black" stroke-dasharray="3"/>'
    return "\n".join([*parts, line, "</svg>", ""])
