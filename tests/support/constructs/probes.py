"""Short pieces of code aimed at the places where an interpreter is tempted to cut a corner, one to a line.

A line is an expression, or statements that set `r`, in which ¶ starts a new line. Those in EXACT must do just what
they do on CPython. Those in GUARDED may be refused instead.
"""

import ast

from constructs.generating import CAUGHT, UNCAUGHT


def functions(probe):
    """The probe in a function that lets an exception out, and in one that shows what the exception left behind."""
    code = probe.replace("¶", "\n")
    if isinstance(last := ast.parse(code).body[-1], ast.Expr) and last.lineno == 1 and last.col_offset == 0:
        code = f"r = {code}"
    indented = [code.replace("\n", "\n" + " " * width) for width in (4, 8)]
    return UNCAUGHT.replace("...", indented[0]), CAUGHT.replace("...", indented[1])


def lines_of(text):
    return [line for line in text.splitlines() if line and not line.startswith("#")]


EXACT = lines_of(r"""
# Containers are written as their iterators are read.
xs.extend(len(xs) for _ in range(3))
xs.extend(risky(n) for n in (0, i, 1))
xs += (sum(xs) for _ in range(2))
xs += map(risky, (1, i))
xs.extend(Feed(0, i, 1))
xs.extend(xs)
xs.extend(n for n in xs if len(xs) < 4)
xs[1:] = (len(xs) for _ in range(2))
xs[:1] = Feed(1, i)
d.update((k, len(d)) for k in 'abc')
d.update((k, d.get('a')) for k in 'ab')
d.update([('a', 1), ('b', 2, 3)[: i + 1]])
d.update([('a', 1), ([] if flag else 'b', 2)], c=3)
d.update(zip('ab', Feed(0, i)), z=1)
d |= ((k, 'a' in d) for k in 'ab')
d |= [('a', 1), i]
d.update([Feed(0, 1, 1, i)])
dict([Feed(0, 1, 1, i)])
dict((risky(n), 0)[: i + 1] for n in (0, 1))
dict(zip([[], 1], Feed(0, i)))
s.update(len(s) + 5 for _ in range(2))
s.update([7, [] if flag else 8, 9])
s.update([7], Feed(5, i))
s.difference_update(Feed(1, i, 0))
s.difference_update([1, {1}])
s.intersection_update(Feed(1, i, 0))
s.intersection_update([1], Feed(i))
s.symmetric_difference_update(Feed(1, 1, i))
s.symmetric_difference_update()
s.union(Feed(i), Feed(4))
{Key(1)}.union(Feed(1, i)) and 0
{Key(1), *Feed(1, i)} and 0
s.difference([Key(5), 5])
s.difference(Feed(1, 0, i))
s.intersection(it)
s.intersection([1, 0, []])
s.issubset(it)
s.issuperset(it)
s.isdisjoint(it)
s.isdisjoint([1, []])
s.issuperset([5, []])
set(map(note, ([], 1)))
set(note(n) for n in (i, [], 1))
frozenset(note(n) for n in (i, [], 1))
{*map(note, ([], 1))}
dict.fromkeys(map(note, (i, [], 1)))
# What is consumed, and what is left.
a, b = it
a, = it
a, b = Feed(0, 1, 1, i)
a, *b = Feed(0, i)
*a, b = Feed(0, i)
a, b, *c = Feed(i)
a, b = itertools.count()
i in it
i not in Feed(0, 1, 3)
any(it), all(it)
list(zip(it, xs))
list(zip(xs, it))
list(zip(it, it))
list(zip(it, 'a', strict=True))
list(zip('a', it, strict=flag))
sum(note(n) for n in (i, 'a', 1))
sum((note(n) for n in (i, 'a', 1)), note(5))
sum(it, '')
sum([], b'')
min(note(n) for n in (i, 'a', 1))
max((note(n) for n in (i, None, 1)), default=note(9))
max((n for n in ()), default=i)
max(n for n in range(i))
max((note(n) for n in (0, i)), key=risky)
max(1, True), min(True, 1), max(n for n in (1, True))
max(1, 2, default=0)
max([1], greatest=True)
sorted((note(n) for n in (1, i)), key=note(None))
sorted((note(n) for n in (1, i)), reverse=note(flag))
sorted(it, wrong=1)
next((note(n) for n in xs if n > 1), note(7))
next(n for n in xs if n > 1)
','.join(note(n) for n in (i, 'a'))
g = (risky(n) for n in (i, 1))¶try: next(g)¶except ValueError: pass¶r = list(g)
g = map(risky, (i, 1))¶try: next(g)¶except ValueError: pass¶r = list(g)
g = itertools.chain(Feed(i, 1), [5])¶try: next(g)¶except ValueError: pass¶r = list(g)
g = itertools.chain(i, [5])¶try: next(g)¶except TypeError: pass¶r = list(g)
g = itertools.pairwise(Feed(0, i, 1, 1))¶try: next(g)¶except ValueError: pass¶r = list(g)
g = itertools.zip_longest(Feed(i, 1), 'ab')¶try: next(g)¶except ValueError: pass¶r = list(g)
g = enumerate(Feed(i, 1))¶try: next(g)¶except ValueError: pass¶r = list(g)
g = itertools.pairwise(Feed(i)); r = list(g), list(g)
list(itertools.chain.from_iterable(map(lambda n: [stop(n)], (0, i, 0))))
list(itertools.product(it, repeat=i))
list(itertools.product(it, repeat='a'))
list(filter(None, Feed(0, 1, i)))
g = (n for n in Feed(0, 1, i)); r = next(g), next(g), list(g)
functools.reduce(operator.add, it, 0, 0)
list(Fickle(n).stops for n in (0, i))
any(Fickle(n).stops for n in (0, i))
[Fickle(n).stops for n in (0, i)]
list(map(stop, (0, i, 0)))
[f() for f in list(lambda: n for n in (0, i))]
g = (lambda: n for n in (5, i)); r = [f() for f in list(g)]
g = (lambda: (a, b) for a in (5, i) for b in (a, 7)); r = [f() for f in list(g)]
g = ((m + n for m in (1,)) for n in (5, i)); r = [list(h) for h in list(g)]
g = (n for n in xs); xs.append(7); r = list(g)
g = (n for n in i); r = 1
g = reversed(xs); xs.pop(); r = list(g)
g = iter(xs); r = list(g); xs.append(1); r = list(g)
g = iter(d); d['q'] = 1¶try: next(g)¶except RuntimeError: del d['q']¶r = next(g)
for k in d: d[k + 'a'] = 1
for k, v in d.items(): d[k] = v + 1
for n in xs: xs.remove(n)
for a, b in zip(xs, xs): xs.clear()
list(Sized(1))
g = (y for n in (0, 1) if n == 0 or y for y in (n + 1,)); r = list(g)
g = (n for n in xs for _ in xs); xs = [7]; r = list(g)
g = itertools.zip_longest(Feed(), Feed(1)); r = list(g), list(g)
d.update((k + 'a', 1) for k in d)
d.update(self=1, target=2, function=3)
s.update(s); s.difference_update(s)
s &= {True, 5, 6}
xs - d.keys(), d.keys() ^ 'xy'
# Sorting.
[e.n for e in sorted([Ranked(i), Ranked(1), Ranked(0), Ranked(2)])]
[e.n for e in sorted([Ranked(i), Ranked(1), Ranked(0)], reverse=flag)]
sorted([{1}, {0, 1}, {i}, set()])
sorted([(1, Ranked(i)), (0, Ranked(1)), (1, Ranked(1))]) and 1
xs.sort(key=lambda n: note(len(xs)))
xs.sort(key=lambda n: xs.append(n) or 0)
xs.sort(key=risky)
sorted([Noted(i, 'a'), Noted(1, 'b')])[0].remark
Total(i) > Total(1), Total(1) >= Total(1), Total(i) <= Total(1)
Point(i) > Point(1)
# The order of evaluation.
{note([]): note(1), note(2): note(3)}
{note(0): note(1), **note(i), note(2): 3}
{note([]), note(1)}
{note([]), *note([1]), note(2)}
{note(1), *note([[]]), note(2)}
{note(n): note(5) for n in (i, [])}
echo(*it, k=next(it))
echo(0, *it, k=next(it, 9))
echo(*xs, k=xs.pop())
echo(*i, k=note(1))
echo(**d, y=note(1), z=note(2))
echo(k=note(1), *note([2]))
echo(**{i: 1}, k=note(1))
'%s %s' % (xs, xs.pop())
'%r %5s%%' % (Loud(i), note(1))
'%s %d' % (xs, xs.pop())
t = '%s %s'; r = t % (xs, xs.pop())
'{} {}'.format(xs, xs.pop())
f'{xs} {xs.pop()}'
f'{Loud(i)!r:{note(9)}}'
note(xs)[note(0)] = note(1)
note(xs)[note(i)] += note(1)
note(d)[note('k')]: int
note(Cell(1)).n: int
i = xs[i] = 0
(lambda a=(z := i): a)(); r = z
note(0) < note(i) < note(2)
match d:¶ case {Colour.RED.value: 1, Colour.RED.value: 2}: r = 1
try: raise KeyError¶except KeyError:¶ try:¶  try: raise ValueError¶  except ValueError: return 1¶ finally: raise
# Messages.
f'{Late(i)}'
str([Late(i)]) and None
m = f'{Late(i)}'
m = f'{[Frozen(Late(i))]}'
c = Cell(i); del c.n; m = repr(c)
c = Cell(i); c.n = Brittle(i); m = f'{[c]}'
m = str(xs); xs.append(Brittle(i)); m = str(xs)
f = lambda: str(xs) and 0; xs.append(1); m = [f'{xs}' for _ in 'a']; xs.append(Brittle(i)); m = f'{xs}'
m = repr(Hidden(0, Brittle(i)))
m = repr(Hidden(Brittle(i), 0))
m = f'{ {1: Brittle(i)} }'
m = f'{ {1: Brittle(i)}.keys() }'
m = f'{ {1: Brittle(i)}.values() }'
m = str(KeyError(Brittle(i)))
m = str(ValueError(1, Loud(i)))
m = str(Problem(Loud(i)))
m = repr(Problem(Loud(i)))
assert flag, Loud(i)
assert flag, f'{Loud(i)}'
print(Loud(i), Loud(1))
print(Loud(1), sep=i)
print(1, end=None, sep='' if flag else 0)
print(1, colour=1)
print(Late(i), file=sys.stderr)
format(Loud(i), 5)
format(Loud(i), 'x' * flag)
typing.assert_never(Loud(i))
unheard.debug('%s', Loud(i))
heard.debug('%s %s', Brittle(i))
heard.log(20, '%d', 'x')
repr(Defaulted(i)), repr(Slotted(i))
e = ValueError(xs); xs.append(2); r = str(e), repr(e)
str(Point(Loud(i))), str((Loud(i),)), str({Loud(1): Loud(i)})
c = Cell(0); c.n = c; m = repr(c)
# Annotations.
def f(a: Missing): pass
def f(a) -> list[Missing]: pass
def f(a: note(1), /, b: note(2) = note(3), *c: note(4), d: note(5) = note(6), **e: note(7)) -> note(8): pass
def f(a: 'Frozen' | None): pass
def f(a: int[str]): pass
def f(a: typing.Missing): pass
def f(a: Callable[[int], Optional[Frozen]], b: dict[str, 'T'] | None, c: typing.Any) -> tuple[int, ...]: pass
def f(a: xs[i]): pass
a: Missing = 1
# Exceptions.
try: sys.exit()¶except SystemExit as e: r = e.args
try: sys.exit(i)¶except SystemExit as e: r = e.args
try: d[i]¶except KeyError as e: r = e.args
try: next(iter(()))¶except StopIteration as e: r = e.args
raise Problem
raise KeyError from Problem
raise KeyError from i
Problem(n=i).args, Problem(i).args
functools.partial(i)
operator.attrgetter(i)
# The options of a dataclass.
Late(i) == Late(1)
Late(i) != Late(i + 0) if i else 0
[Late(i)] == [Late(1)]
{Late(i): 1} and 0
Late(1) in [Late(i + 1)]
Defaulted(i) == Defaulted(1), Defaulted(i) < Defaulted(1), len({Defaulted(i), Defaulted(1)})
len({Unhashed(i, []), Unhashed(1, [])})
len({Unhashed(1, i), Unhashed(1, 1)})
{OnlyHashed(i, [])} and 0
{Noted(i, [])} and 0
{Unique([] if flag else 1)} and 0
len({Unique(i), Unique(i)})
[e.remark for e in {Noted(1, 'a'), Noted(1, 'b')}]
[e.remark for e in {Noted(1, 'a')} & {Noted(1, 'b')}]
[k.remark for k in {Noted(1, 'a'): 0, Noted(i, 'b'): 1}]
Options(1, i).n
Options(1, first=i).second
Options(1, 0, 0)
Options(1, second=0)
Slotted(i).extra, hasattr(Slotted(i), 'absent')
copy.copy(Slotted(i)).n
replace(Late(1), n=i).extra
replace(Noted(i, 0), wrong=1)
match Unmatched(i):¶ case Unmatched(n): r = n
match Late(i):¶ case Late(n, extra=e): r = e
Frozen(i).n = 1
list(vars(Shuffled(i)))
list(vars(copy.copy(Shuffled(i))))
# Hashing.
{'pc': 0, Key(i): 1}['pc']
{Key(i): 1, None: 2, (1, 2): 3, Frozen(0): 4}[Key(1)]
1 in {Key(i)}
-2 in {Key(i - 2)}
{}.pop([], i)
d.pop([], i)
{}.pop([])
del {}[[]]
set().discard([])
{d.keys(): 1} and 0
{(d.items(),)} and 0
t = {frozenset(s)}; r = s in t; t.remove(s); r = r, t
{1, 5} & {True}, {True} & {1, 5}, {1} & {True}
{1}.intersection([True]), {(1,), (True,)}
{1.0: 'a', 1: 'b', True: 'c'}
v = Variable(i); t = {v: 1}; v.link = 5; r = t[v], Variable(1) in t
(Chatty(i), 0) == (Chatty(1),)
[Chatty(i), 0] == [Chatty(1)]
Frozen(Chatty(i)) == Frozen(Chatty(1))
Near(0) in {Near(i)}
len({Key(i), Frozen(1)})
{Key(-1): 1, Key(-2): 2}[Key(i - 2)]
{Key(i): 1, 'a': 2}['']
{frozenset({Variable(i)}): 1}[frozenset({Variable(1)})]
""")

GUARDED = lines_of(r"""
c = Cell(i); t = {c: 1}; c.n = 7; r = c in t
c = Cell(i); t = {(c, 0)}; c.n = 7; r = (Cell(7), 0) in t
c = Key(i); t = {c: 1}; c.n = 7; r = t.get(Key(7))
{Chatty(i): 1} and 0
{Near(0): 'a', Near(2): 'b'}[Near(i)]
c = Chatty(i); r = c in [c]
c = Chatty(i); r = [c] == [c]
c = Late(i); r = c == c
c = Late(i); r = c in [c]
len({OnlyHashed(0, i), OnlyHashed(0, 1)})
d.keys() & {True}, {1: 0}.keys() & [True]
d.keys() & it
hash(i) + 'a'
hash(i) // 0
for k in d: del d[k]; d[k] = 1
g = iter(d); next(g); d['x'] = d.pop('x'); r = list(g)
f = frozenset(s); r = frozenset(f) is f
list(Sized(i))
[*Sized(i)]
(Fickle(i) and 1) or 2
xs += Adder()
ys = [1, 0, 'a', i]¶try: ys.sort()¶except TypeError: r = ys
sorted(xs, reverse=None)
sum([0.1] * 10), sum(0.1 for _ in range(10))
itertools.count('a') and 0
n = i + 2¶for _ in range(14): n *= n¶m = f'{n}'
n = i + 2¶for _ in range(14): n *= n¶m = str([n])
m = str([BAG])
m = repr(Brittle(i).__repr__)
m = repr(functools.partial(echo, Brittle(i)))
m = '{0.stops}'.format(Fickle(i))
heard.info('%s', Loud(i))
heard.info('x', wrong=1)
heard.info()
heard.log('x', 'y')
heard.info('x', extra={'name': 1})
logging.getLogger(1)
try: xs.index(9)¶except ValueError as e: r = str(e)
try: max([])¶except ValueError as e: r = e.args
try: 2.0 ** 5000¶except OverflowError as e: r = len(e.args)
try: sys.exit((1, 2))¶except SystemExit as e: r = e.args
SyntaxError('m', i) and 0
e = KeyError(); e.args = xs; r = e.args
Slotted(i).other = 1
Hooked[i]
def f(a: Hooked[1]): pass
int(Hooked()), 'ab'[Hooked()]
Chatty(i) in range(2)
Colour(Key(i))
Derived().listed()
Derived().generated()
copy.copy(n for n in xs) and 0
it.name = 1
isinstance((n for n in xs), typing.Generator)
hasattr(functools.wraps(note)(lambda: 0), '__wrapped__')
[] * 2**70
echo(**d, x=note(1), z=note(2))
try: raise ValueError¶except ValueError: echo(**d, x=1)
{**{Key(i): 1}, i: 1} and 0
s |= {Key(i), 7}
type(xs.append).__name__
type(operator.itemgetter(1)).__name__
from os import nothing
heard.info('%d', Hooked())
heard.info('%(x)s', defaultdict(lambda: note(1)))
f = lambda n: f(n - 1) if n else 1 // i; r = f(300)
""")
