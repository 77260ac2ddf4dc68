"""Random, well-typed VSL programs that end, and whose results are fixed to the last bit.

Only correctly rounded operations appear, and each product is stored or passed on, so that none can fuse.
A program is the material `Random`, with a `surface properties` shader over the channels in CHANNELS.
"""

import random

TYPES = ("bool", "int", "float", "vec2", "vec3")
CHANNELS = {f"Surface:{type.title()}{n}": type for type in TYPES for n in "AB"}
_SIZES = {"vec2": 2, "vec3": 3}


def random_channels(seed, samples):
    """For each channel, a list with a value for each sample."""
    draw = random.Random(seed)

    def value(type):
        if type in _SIZES:
            return tuple(value("float") for _ in range(_SIZES[type]))
        number = draw.randint(-12, 12)
        return {"bool": number > 0, "int": number // 2, "float": number / 4}[type]

    return {name: [value(type) for _ in range(samples)] for name, type in CHANNELS.items()}


def random_program(seed):
    return _Writer(seed).program()


class _Writer:
    def __init__(self, seed):
        self.draw = random.Random(seed)
        self.names = 0
        self.functions = []
        # Name -> type. Whatever is not in `fixed` may be assigned to.
        self.visible, self.fixed = dict(CHANNELS), set()
        self.result, self.loops = "void", 0

    def program(self):
        lines = [f"channel {type} {name}" for name, type in CHANNELS.items()]
        lines += [self.constant("const", self.draw.choice(TYPES)) for _ in range(2)]
        lines += [self.function() for _ in range(self.draw.randint(0, 3))]
        lines += ["material Random {", *(self.constant("param", type) for type in TYPES)]
        self.result = "void"
        return "\n".join([*lines, "surface properties " + self.block(3, 6), "}\n"])

    def fresh(self, type, fixed=False):
        self.names += 1
        name = f"n{self.names}"
        self.visible[name] = type
        if fixed:
            self.fixed.add(name)
        return name

    def constant(self, keyword, type):
        return f"{keyword} {type} {self.fresh(type, fixed=True)} = {self.literal(type)}"

    def function(self):
        outer, name = dict(self.visible), f"f{len(self.functions)}"
        self.result = self.draw.choice([*TYPES, "void"])
        types = self.draw.choices(TYPES, k=self.draw.randint(0, 3))
        arguments = ", ".join(f"{type} {self.fresh(type)}" for type in types)
        body = self.block(self.draw.randint(0, 2), self.draw.randint(0, 4), last=self.leave)
        self.visible = outer
        self.functions.append((name, self.result, types))
        return f"{self.result} {name}({arguments}) {body}"

    def leave(self):
        return "return" if self.result == "void" else f"return {self.expression(self.result, 2)}"

    def block(self, depth, length, last=None):
        outer = dict(self.visible)
        lines = [self.statement(depth) for _ in range(length)] + ([last()] if last else [])
        self.visible = outer
        return "{\n" + "\n".join(lines) + "\n}"

    def nested(self, depth):
        jumps = [self.leave] + [lambda: "break", lambda: "continue"] * 2 * bool(self.loops)
        last = self.draw.choice(jumps) if self.draw.random() < (0.5 if self.loops else 0.15) else None
        return self.block(depth - 1, self.draw.randint(0, 2), last)

    def statement(self, depth):
        kinds = ["declare", "assign", "assign", "call"] + ["if", "if", "if", "loop", "loop"] * (depth > 0)
        kind, type = self.draw.choice(kinds), self.draw.choice(TYPES)
        if kind == "declare":
            value = self.expression(type, 2)
            return f"{type} {self.fresh(type)} = {value}"
        if kind == "if":
            text = f"if ({self.expression('bool', 2)}) {self.nested(depth)}"
            return text + (f" else {self.nested(depth)}" if self.draw.random() < 0.5 else "")
        if kind == "loop":
            return self.loop(depth)
        return (kind == "call" and self.call("void", 2)) or self.assignment(type)

    def loop(self, depth):
        limit = self.draw.choice(["3", f"min({self.expression('int', 1)}, 4)"])
        start = self.draw.choice(["0", "0", f"clamp({self.expression('int', 1)}, -1, 2)"])
        stride = self.draw.choice(["1", "1", f"clamp({self.expression('int', 1)}, 1, 2)"])
        i, form = self.fresh("int", fixed=True), self.draw.randrange(4)
        self.loops += 1
        body = self.block(depth - 1, self.draw.randint(1, 3))
        self.loops -= 1
        if form == 0:
            return f"int {i} = {start}\nwhile ({i} < {limit}) {{\n{i} += 1\n{body}\n}}"
        if form == 1:
            return f"int {i} = {start}\nfor (; {i} < {limit}; {i} += {stride}) {body}\nSurface:IntA += {i}"
        del self.visible[i]
        return f"for (int {i} = {start}; {i} < {limit}; {i} += {stride}) {body}"

    def named(self, type, excluded=()):
        names = [name for name, its in self.visible.items() if its == type and name not in excluded]
        # The newest are locals, which would otherwise be rare.
        return self.draw.choice(names + names[-2:])

    def swizzle(self, type, size, repeats):
        letters = self.draw.choice(["xyz", "rgb"])[: _SIZES[type]]
        return "".join((self.draw.choices if repeats else self.draw.sample)(letters, k=size))

    def assignment(self, type):
        target = self.named(type, self.fixed)
        if type in _SIZES and self.draw.random() < 0.5:
            index = f"[{self.named('int')}]"
            parts = [(f".{self.swizzle(type, n, False)}", its) for n, its in ((1, "float"), (2, "vec2"))]
            part, type = self.draw.choice([(index, "float"), *parts])
            target += part
        operator = "=" if type == "bool" else self.draw.choice(["=", "+=", "+=", "-=", "*="])
        return f"{target} {operator} {self.expression(type, 2)}"

    def literal(self, type):
        if type in _SIZES:
            return f"({', '.join(self.literal('float') for _ in range(_SIZES[type]))})"
        number = self.draw.randint(-4, 6)
        return {"bool": str(number > 0).lower(), "int": str(number), "float": str(number / 2)}[type]

    def call(self, type, depth):
        fitting = [function for function in self.functions if type in (function[1], "void")]
        if fitting:
            name, _, types = self.draw.choice(fitting)
            return f"{name}({', '.join(self.expression(its, depth - 1) for its in types)})"

    def expression(self, type, depth):
        if depth <= 0 or self.draw.random() < 0.15:
            return self.literal(type) if self.draw.random() < 0.2 else self.named(type)
        if self.draw.random() < 0.3 and (call := self.call(type, depth)):
            return call
        form = self.draw.choice(self.forms(type))
        pieces = form.replace("@", f"${type}$").split("$")
        return "".join(self.expression(p, depth - 1) if at % 2 else p for at, p in enumerate(pieces))

    def forms(self, type):
        """`@` is an operand of the same type, and `$int$` one of another."""
        choice = "($bool$ ? @ : @)"
        if type == "bool":
            test = self.draw.choice(["<", "<=", ">", ">=", "==", "!="])
            tests = [f"($int$ {test} $int$)", f"($float$ {test} $float$)", "($float$ < $int$)"]
            return [choice, *tests, *["(@ && @)", "(@ || @)"] * 2, "!@", "(@ == @)", "($vec2$ != $vec2$)"]
        common = [choice, "(@ + @)", "(@ - @)", "-(@)", "abs(@)", "sign(@)", "min(@, @)", "max(@, @)"]
        if type == "int":
            return [*common, "(@ * @)", "(@ % @)", "idiv(@, @)", "int($float$)", "int($bool$)"]
        rounding = self.draw.choice(["floor", "ceil", "round", "roundEven", "trunc", "fract", "saturate"])
        source = self.draw.choice(list(_SIZES))
        swizzled = f"(${source}$).{self.swizzle(source, _SIZES.get(type, 1), True)}"
        common += [
            f"{rounding}(@)",
            swizzled,
            "clamp(@ * $float$, -9, 9)",
            "(@ / (abs(@) + 1))",
            "step(@, @)",
        ]
        return (
            common
            + {
                "float": ["float($int$)", f"(${source}$)[$int$ - Surface:IntB]", "($int$ / 4)"],
                "vec2": ["($float$, $int$)", "(@ + $float$)"],
                "vec3": ["($float$, $float$, $float$)", "vec3($vec2$, $float$)", "($int$ - @)"],
            }[type]
        )
