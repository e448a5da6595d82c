"""Small pieces of English shared by pages, mail and commands."""


def plural(count: float, noun: str) -> str:
    return f"{count:g} {noun}" if count == 1 else f"{count:g} {noun}s"


def list_some(names: list[str], most: int = 4) -> str:
    """Join names as prose, cutting a long list short."""
    if len(names) > most:
        return f"{', '.join(names[:most])} and {len(names) - most} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def p_value(p: float | None) -> str:
    if p is None:
        return "not testable"
    return "< 1e-300" if p < 1e-300 else f"{p:.2g}"
