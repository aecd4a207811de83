"""The speed-ups as a bar chart in SVG."""

import math

COLOURS = ["#1f6feb", "#d9822b"]
LEFT, TOP, WIDTH, BAR = 80, 56, 560, 12


def speedups(by_form: dict[str, dict[str, float]]) -> str:
    workloads = list(dict.fromkeys(name for speeds in by_form.values() for name in speeds))
    most = math.ceil(max(speed for speeds in by_form.values() for speed in speeds.values()))
    band = BAR * len(by_form) + 10
    bottom = TOP + band * len(workloads)

    def x(speed: float) -> float:
        return round(LEFT + WIDTH * speed / most, 1)

    view = f"0 0 {LEFT + WIDTH + 50} {bottom + 24}"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{view}" font-family="sans-serif" font-size="11">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LEFT}" y="20" font-size="14">Times as fast as the fastest peer that writes tables</text>',
    ]
    for tick in range(1, most + 1, 1 + most // 16):
        parts.append(f'<path d="M{x(tick)} {TOP - 6}V{bottom}" stroke="{"#57606a" if tick == 1 else "#e5e8eb"}"/>')
        parts.append(f'<text x="{x(tick)}" y="{bottom + 14}" text-anchor="middle">{tick}x</text>')
    for place, workload in enumerate(workloads):
        parts.append(f'<text x="{LEFT - 8}" y="{TOP + band * place + BAR + 4}" text-anchor="end">{workload}</text>')
    for number, ((form, speeds), colour) in enumerate(zip(by_form.items(), COLOURS, strict=True)):
        parts.append(f'<text x="{LEFT + 60 * number}" y="40" fill="{colour}" font-weight="bold">{form}</text>')
        for workload, speed in speeds.items():
            y = TOP + band * workloads.index(workload) + BAR * number
            parts.append(f'<path d="M{LEFT} {y + BAR // 2}H{x(speed)}" stroke="{colour}" stroke-width="{BAR - 1}"/>')
            parts.append(f'<text x="{x(speed) + 4}" y="{y + BAR - 2}">{speed:.1f}</text>')
    return "\n".join([*parts, "</svg>\n"])
