"""Small random damage to a file, most of which leaves it close enough to be read a long way."""

import json
import re

_TOKEN = re.compile(r"\d+|[A-Za-z_]\w*|\S")
_NUMBERS = ["0", "1", "-1", "64", "1023", "65536", "1000000", "9" * 20, "9" * 5000, "1.5", "²"]
_JUNK = ["", *"{}[]()<>,:;=%$\"'\\.*|!-#\0\n\té", "0x", "nan", "inf", "true"]
_VALUES = [
    None,
    True,
    0,
    -1,
    2,
    10**6,
    10**30,
    0.5,
    1e308,
    float("nan"),
    "",
    "é\n",
    "\ud800",
    [],
    {},
]


def mutated(text, is_json, random):
    change = _change_a_value if is_json and random.random() < 0.85 else _change_the_text
    for _ in range(random.choice([1, 1, 2, 3])):
        text = change(text, random)
    return text


def _change_the_text(text, random):
    lines = text.split("\n")
    # MIR and assembly are mostly preamble, so half of the changes go to instructions.
    code = [k for k, line in enumerate(lines) if re.match(r"\s+([%$].* = |[SVsv]_|DS_|ds_)", line)]
    at = random.choice(code if code and random.random() < 0.5 else range(len(lines)))
    line, tokens = lines[at], list(_TOKEN.finditer(lines[at]))
    match random.randrange(10):
        case 0:
            del lines[at]
        case 1:
            lines.insert(random.randrange(len(lines)), line)
        case 2:
            lines[at:] = [line[: random.randint(0, len(line))]]
        case 3:
            lines[at] = line[: random.randint(0, len(line))]
        case 4:
            lines[at] = line.swapcase()
        case _ if tokens:
            token = random.choice(tokens)
            alike = _NUMBERS if token[0].isdigit() else _TOKEN.findall(text)
            new = random.choice(random.choice([alike, alike, _JUNK]))
            lines[at] = line[: token.start()] + new + line[token.end() :]
    return "\n".join(lines)


def _change_a_value(text, random):
    data = json.loads(text)
    if not (places := list(_places(data))):
        return text
    holder, key = random.choice(places)
    others = [other[name] for other, name in places if type(other[name]) is type(holder[key])]
    match random.randrange(5):
        case 0:
            del holder[key]
        case 1 if isinstance(holder, list):
            holder.append(holder[key])
        case 1 | 2:
            holder[key] = json.loads(json.dumps(random.choice(others)))
        case _:
            holder[key] = random.choice(_VALUES)
    return json.dumps(data)


def _places(data):
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(len(data)):
            yield data, key
            yield from _places(data[key])
