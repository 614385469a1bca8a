"""The generated tables of the docs."""

import re


def table(header, rows):
    lines = [list(header), ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def filled(text, blocks):
    """`text`, with each of `blocks` between its <!-- name --> and the next <!-- end -->."""

    def fill(block):
        return f"<!-- {block[1]} -->\n{blocks[block[1]]}\n<!-- end -->" if block[1] in blocks else block[0]

    return re.sub(r"<!-- (\w+) -->.*?<!-- end -->", fill, text, flags=re.DOTALL)
