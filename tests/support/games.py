"""Writing small Scott Adams game files."""

VERBS = ["AUT", "GO", "*WAL", "SCO", "INV", "LOO", "OPE", "LIG", "RUB", "PUL", "GET", "*TAK", *[""] * 6, "DRO"]
NOUNS = ["ANY", "NOR", "SOU", "EAS", "WES", "UP", "DOW", "KEY", "DOO", "LAM", "PEA", "*GEM", "ROP", *[""] * 6]


def action(verb, noun, tests=(), arguments=(), operations=()):
    slots = [20 * x + code for code, x in tests] + [20 * x for x in arguments]
    a, b, c, d = [*operations, 0, 0, 0, 0][:4]
    return [150 * verb + noun, *[*slots, 0, 0, 0, 0, 0][:5], 150 * a + b, 150 * c + d]


def game_text(actions, rooms, items, messages=("",), limit=-1, treasures=0, lamp=-1, start=1, treasure_room=1):
    """`rooms` are exits and a description, from room 1; `items` are a description and a location."""
    rooms = [((0,) * 6, ""), *rooms]
    counts = [len(each) - 1 for each in (items, actions, VERBS, rooms)]
    header = [0, *counts, limit, start, treasures, 3, lamp, len(messages) - 1, treasure_room]
    lines = [
        *map(str, header),
        *(" ".join(map(str, each)) for each in actions),
        *(f'"{verb}" "{noun}"' for verb, noun in zip(VERBS, NOUNS, strict=True)),
        *(f'{" ".join(map(str, exits))} "{text}"' for exits, text in rooms),
        *(f'"{text}"' for text in messages),
        *(f'"{text}" {place}' for text, place in items),
        *['""'] * len(actions),
        *"100",
    ]
    return "\n".join(lines) + "\n"
