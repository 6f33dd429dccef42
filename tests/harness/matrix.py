"""Which cells of a test's matrix CI has time for. `scripts/test -m slow` runs the others."""

import pytest


def cells(every, in_ci):
    """Tuples of parameters: those for CI, and then the others of `every`, as slow."""
    return in_ci + [pytest.param(*c, marks=pytest.mark.slow) for c in every if c not in in_ci]


def runtimes(majors, in_ci):
    """Gives a test its `major`."""
    marks = {major: [] if major in in_ci else pytest.mark.slow for major in majors}
    return pytest.mark.parametrize("major", [pytest.param(m, marks=marks[m]) for m in majors])


def gc_modes(majors, both_in_ci=(8, 10, 11)):
    """Gives a test its `major` and `server`. In CI, the other runtimes take turns at the modes."""
    others = [major for major in majors if major not in both_in_ci]
    cells = [
        pytest.param(
            major,
            server,
            id=f"{major}-{mode}",
            marks=pytest.mark.slow if major in others and others.index(major) % 2 != server else [],
        )
        for major in majors
        for server, mode in enumerate(["workstation", "server"])
    ]
    return pytest.mark.parametrize("major, server", cells)


def turns(majors, names, variants):
    """Gives a test its `major` and a variant. In CI, .NET 10 has all, and the others take turns."""
    cells = [
        pytest.param(
            major,
            *variant,
            id=f"{name}-{major}",
            marks=[] if major == 10 or turn % len(variants) == place else pytest.mark.slow,
        )
        for turn, major in enumerate(majors)
        for place, (name, variant) in enumerate(variants.items())
    ]
    return pytest.mark.parametrize(f"major, {names}", cells)
