"""A Markdown table that prints each row as soon as it is measured."""


class ResultTable:
    def __init__(self, title, *header):
        print(f"\n{title}\n")
        self.meets_targets = True
        self.print_row(*header)
        self.print_row(*["---"] * len(header))

    def print_row(self, *cells, meets_target=True):
        """Print `cells`, with floats as percentages, and mark the row unless `meets_target`."""
        self.meets_targets &= bool(meets_target)
        texts = [f"{cell:.1%}" if isinstance(cell, float) else str(cell) for cell in cells]
        print(f"| {' | '.join(texts)} |{'' if meets_target else ' MISSED'}", flush=True)
