"""A table that is printed as its rows arrive, for the terminal or for docs/performance.md."""


class Table:
    def __init__(self, title: str, widths: dict[str, int], in_markdown: bool) -> None:
        """`widths` has the heading of each column, and the room that its cells need."""
        self.widths = [max(len(heading), width) for heading, width in widths.items()]
        self.in_markdown = in_markdown
        print(f"\n{title}\n")
        self.add(*widths)
        if in_markdown:
            print("|" + "---|" * len(widths))

    def add(self, *cells: str) -> None:
        if self.in_markdown:
            print(f"| {' | '.join(cells)} |", flush=True)
        else:
            print("  ".join(cell.ljust(width) for cell, width in zip(cells, self.widths)).rstrip(), flush=True)


def against(figure: float, target: float | None, digits: int = 1) -> str:
    """A figure, and whether it reaches its target."""
    if target is None:
        return f"{figure:.{digits}f}"
    return f"{figure:.{digits}f} ≥ {target:g}" if figure >= target else f"{figure:.{digits}f} MISSES {target:g}"


def within(figure: float, limit: float | None) -> str:
    """The same for a figure that should be small."""
    if limit is None:
        return f"{figure:.1f}"
    return f"{figure:.1f} ≤ {limit:g}" if figure <= limit else f"{figure:.1f} MISSES {limit:g}"
