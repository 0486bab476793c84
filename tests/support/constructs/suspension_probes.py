"""Probes, as in `probes`, of generators and of `with`."""

from constructs.probes import lines_of

EXACT = lines_of(r"""
# A generator runs only when it is asked, and only as far.
g = each((i, 1)); r = len(log)
g = each((0, i, 1)); r = next(g), note('between'), next(g)
list(each((0, i, 1)))
any(each((0, i, 2)))
1 in each((0, i, 1, 2))
list(zip(each((0, 1)), each((i, 1, 2))))
list(zip(naturals(i), 'ab'))
[note(-n) for n in each((1, i))]
r, b = each((0, 1, i)[: i + 1])
r, *b = each((0, i))
xs.extend(each(len(xs) - n for n in (2, i + 1)))
sum(each(xs)), max(each(xs)), sorted(each(xs)), set(each(xs)), dict(zip('ab', each(xs)))
for r in naturals():¶ if r > i: break
for r in each((0, i)):¶ note('body')¶else:¶ note('else')
g = each((0, 1, i)); r = next(g)¶for n in g: break¶r = list(g), list(g), next(g, 'over')
g = each((i, 0))¶try: next(g)¶except ValueError: note('caught')¶r = list(g)
g = naturals(); h = g if flag else naturals(5); r = next(g), next(h), next(g)
g = naturals(); r = iter(g) is g, g == g, g == naturals(), g in {g}, bool(g)
c = Cell(naturals(i)); r = [next(c.n) for _ in range(i)], next(c.n)
each()
len(each(xs))
each(xs)[0]
reversed(each(xs))
m = f'{each(xs)}'
# What it holds between one item and the next.
def g():¶ for n in xs:¶  yield n¶for n in g():¶ if len(xs) < 4: xs.append(n)
def g():¶ for k in d:¶  yield k¶for k in g():¶ if flag: d['y'] = 0
def g():¶ seen = []¶ for n in (0, i, 1):¶  if n not in seen:¶   seen.append(n)¶   yield seen¶r = list(g())
def g():¶ yield i¶h = g(); i = 7; r = next(h)
def g():¶ nonlocal i¶ i += 1¶ yield i¶ yield i¶h = g(); r = i, next(h); i = 9; r += (next(h),)
def g():¶ if flag: n = 1¶ yield¶ yield n¶r = list(g())
def g(a, /, b=2, *c, e, **f):¶ f['n'] = a¶ yield b, c, e¶ yield f¶r = list(g(i, e=flag, z=1))
def g():¶ for a in range(i):¶  for b in range(3):¶   if a != b: yield a, b¶r = list(g())
def g():¶ n = 0¶ while n < 3:¶  n += 1¶  if n == i: continue¶  yield lambda: n¶r = [f() for f in g()]
def g():¶ return [(yield 1), note((yield 2)), {(yield 3): (yield 4)}]¶r = list(relay(g()))
def g():¶ yield [n for n in (yield) or xs]¶r = list(g())
list((lambda: (yield i))())
def g():¶ match (yield):¶  case None if (yield) is None: yield i¶r = list(g())
# How it ends.
g = countdown(i); r = list(relay(g)), list(relay(g))
try: next(each(xs[:i]))¶except StopIteration as e: r = e.value, e.args
try: next(relay(()))¶except StopIteration as e: r = e.value, e.args
def g():¶ return i, flag¶ yield¶try: next(g())¶except StopIteration as e: r = e.value, e.args
def g():¶ yield stop(i)¶r = list(g())
def g():¶ yield next(iter(xs[:i]))¶r = next(g(), 'default')
def g():¶ yield next(h)¶h = g(); r = next(h)
def g():¶ try: next(h)¶ except ValueError: yield i¶ yield 1¶h = g(); r = list(h)
list(relay(zip(countdown(i)))), list(relay(filter(None, countdown(i)))), list(relay(map(abs, countdown(i))))
list(relay(enumerate(countdown(i)))), list(relay(itertools.chain(countdown(i))))
list(relay(zip(countdown(i), strict=True))), list(relay(itertools.zip_longest(countdown(i))))
list(relay(itertools.pairwise(countdown(i)))), list(relay(n for n in countdown(i)))
list(relay(Feed(0, i))), list(relay(d)), list(relay('ab'))
list(relay(i))
# Taking every item at once.
def g():¶ try: yield from each((0, i, 1))¶ except ValueError: yield 'caught'¶r = list(relay(g()))
def g():¶ yield from relay(each((1, i)))¶def h():¶ with suppress(ValueError): yield from g()¶r = tuple(h())
g = each((0, i)); h = relay(g)¶with suppress(ValueError): list(h)¶r = next(g, 'over'), next(h, 'over')
def g():¶ yield 0¶ try: list(h)¶ except ValueError: yield next(h) if flag else 1¶h = g(); r = list(h)
g = countdown(3); r = flag and next(g), list(relay(g))
def g():¶ yield note((yield from xs))¶ yield from Sized(1)¶ yield from Point(i)¶ return stop(i)¶r = [*g()]
def g():¶ row = []¶ yield row¶ row.append(i)¶r = list(g())
def g():¶ try: note((yield from (stop(risky(n)) for n in (0, i))))¶ except ValueError: yield 'caught'¶r = list(g())
# Sending, throwing and closing.
g = totals(); r = next(g), g.send(i), g.send(1), g.send(None)
g = totals()¶try: g.send(i or None)¶except TypeError: note('early')¶r = next(g)
g = relay(totals()); r = next(g), g.send(i), g.throw(KeyError), g.throw(KeyError(1) if flag else ValueError())
g = relay(xs); next(g); r = g.send(i or None)
g = relay(xs); next(g); g.throw(KeyError)
g = each(xs)¶try: g.throw(KeyError)¶except KeyError: r = list(g)
g = countdown(i); list(g); g.throw(KeyError)
g = countdown(i); list(g); g.send(1)
g = each(xs); r = flag and next(g), g.close(), g.close(), list(g)
g = tidy(tidy(each((0, i)))); r = next(g), g.close(), list(g)
g = tidy(tidy(xs)); next(g); g.throw(GeneratorExit if flag else KeyError)
g = stubborn(); next(g); g.close()
g = relay(stubborn()); next(g)¶try: g.close()¶except RuntimeError: r = list(g)
def g():¶ try: yield¶ except GeneratorExit: return risky(i)¶h = g(); next(h); r = h.close()
def g():¶ try: yield¶ except KeyError: return i¶h = g(); next(h)¶try: h.throw(KeyError)¶except StopIteration as e: r = e.value
def g():¶ yield¶h = g(); next(h); h.throw(StopIteration)
def g():¶ try: yield risky(i)¶ finally: yield note('late')¶r = list(g())
def g():¶ try: return risky(i)¶ finally: yield 0¶r = list(relay(g()))
def g():¶ try: risky(i)¶ except ValueError:¶  yield 0¶  raise¶r = list(g())
list(tidy(each((0, i))))
with closing(tidy(xs)) as g: r = next(g)
g = totals(); r = next(g)
[isinstance(x, types.GeneratorType) for x in (each(xs), (n for n in xs), iter(xs), i)]
inspect.isgenerator(each(xs) if flag else xs), isinstance(each(xs), abc.Generator), isinstance(it, abc.Generator)
type(each(xs)) is types.GeneratorType, isinstance(each(xs), abc.Iterator), callable(each(xs)), hasattr(each(xs), 'rest')
# `with`.
with Scope(i) as r: note('body')
with Scope(0, flag): r = risky(i)
with Scope(0, xs[:i]): raise KeyError
with Scope(0, True, i): risky(2 if flag else 0)
with Scope(0, flag) as a, Scope(i, after=2 if flag else 0) as b: r = a, b
with Scope(0, flag) as (a, b): r = 1
with Scope(i) as xs[1], Scope(1) as d['y']: pass
with Scope(0, True, i): return note(xs)
with Scope(0):¶ with Scope(1): return risky(i)
for n in (0, 1, 2):¶ with Scope(0, after=n):¶  if n == i: break¶  if flag: continue¶  note(n)
try:¶ with Scope(0, after=i): return 1¶except ValueError: r = 'outside'
with Scope(0, flag): sys.exit(i)
with i: pass
with Scope: pass
with Cell(i) if flag else Plain() as c: r = type(c).__name__
c = Scope(0); c.__exit__ = None¶with c: r = i
def g():¶ with Scope(0, flag): yield risky(i)¶ yield 'after'¶r = list(g())
# contextlib.
with pushed(xs, i) as r: note(len(xs))
with pushed(xs, 0), pushed(xs, 1): risky(i)
with pushed(xs, 0): return len(xs)
with explained(i): risky(2 if flag else 0)
try:¶ with explained(2), explained(i): risky(2)¶except KeyError as e: r = e.args
with explained(i): d['absent']
with yielding(i % 2) as r: risky(2 if flag else 0)
with pushed(xs): pass
c = pushed(xs, 0)¶with c: pass¶with c: pass
c = pushed(xs, 0); r = c.__enter__(), len(xs), c.__exit__(None, None, None)
c = explained(i); c.__enter__(); r = c.__exit__(ValueError, ValueError(), None)
@contextmanager¶def f(n):¶ yield note(n) + i¶with f(1) as r: pass
@contextmanager¶def f():¶ try: yield¶ except StopIteration: note('seen')¶with f(): stop(i)
@contextmanager¶def f():¶ with pushed(xs, 0), explained(i): yield¶with f(): risky(2)
with suppress(KeyError, IndexError): r = xs[i], d['y' if flag else 'x']
with suppress(): risky(i)
with suppress(i): risky(i)
with suppress(ValueError) as r: risky(i)
with Scope(0) if flag else nullcontext(i) as r: risky(i)
suppress().__exit__(None, None, None), nullcontext(i).enter_result, isinstance(suppress(), suppress)
try: risky(i)¶except ValueError as e: e.add_note('in a probe'); r = e.__notes__
""")  # noqa: E501
# `list` runs a body to its end, and a loop suspends it at each item.
EXACT += [probe.replace("list(", "one_by_one(") for probe in EXACT if "list(" in probe]

GUARDED = lines_of(r"""
for r in tidy(xs): break
r = any(tidy((0, i, 0)))
g = tidy(xs); next(g); g = None; note('after')
for n in tidy((0, i, 1)): risky(n)
def g():¶ with Scope(0): yield¶next(g()); note('after')
def g():¶ try: yield¶ except: note('closed')¶next(g()); note('after')
def g():¶ try: yield¶ except (KeyError, BaseException): note('closed')¶next(g()); note('after')
def g():¶ try: yield¶ except note(KeyError): pass¶next(g()); note('after')
def g():¶ try:¶  try: yield¶  except KeyError: pass¶ finally: note('closed')¶next(g()); note('after')
def g():¶ try: risky(2)¶ except ValueError: yield¶ finally: note('closed')¶next(g()); note('after')
def g():¶ for n in tidy(xs): yield n¶h = g(); next(h); h.close(); note('after')
next(relay(tidy(xs))); note('after')
pushed(xs, 0).__enter__(); note('after')
next(tidy(xs))¶while not log: pass
with yielding(i + 1): pass
with pushed(xs, 0): stop(i)
each(xs).throw(StopIteration)
g = relay(totals()); next(g); g.throw(i)
g = relay(n for n in xs); next(g); r = g.send(1)
each(xs).gi_running
copy.copy(each(xs))
pushed(xs, 0).gen
type(pushed(xs, 0)).__name__
@pushed(xs, 0)¶def f(): return len(xs)¶r = f()
e = StopIteration(i); e.args = (5,); r = e.value
""")
