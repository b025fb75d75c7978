"""Pairs from a TSV or CSV file, as people and spreadsheets save them."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from dragoman.data.columns import Columns, choose_columns, is_header
from dragoman.errors import DragomanError, counted, warn
from dragoman.text.languages import Languages
from dragoman.text.lines import MAX_LINE, read_lines

Row = tuple[int, list[str]]
"""The number of its first line, and its cells."""

_SAMPLE_LINES = 500
_TITLE_ROWS = 10
_CELL_LINES = 20
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_QUOTED_ROW = re.compile(rf'(?:(?:{_QUOTED.pattern}|[^"\t\n]*+)(?:\t|\Z))++')
_NUMBER = re.compile(r"[\d\s.,:/-]*")
_RETURN = "\udc0d"  # stands in for a lone CR, at which `csv` would end the row


class Table:
    """The separator, header and columns are settled from the top of the file when it is opened."""

    def __init__(self, path: Path, languages: Languages | None, encoding: str):
        self.path, self.encoding = path, encoding
        self._warned = False
        sample = list(islice(read_lines(path, encoding), _SAMPLE_LINES))
        self.separator = self._choose_separator(sample, languages)
        self.quoted = self.separator != "\t" or _quoted_by_a_spreadsheet(read_lines(path, encoding))
        rows = self._sampled(sample, self.separator, self.quoted)
        if header := _find_header(rows, languages):
            self.header_line, names = header
            self.width = len(names)
            self.columns = choose_columns(names, languages, f"{path}, line {self.header_line}")
            if any(line < self.header_line and _filled(cells) > 1 for line, cells in rows):
                warn(f"{path}: line {self.header_line} is the header; what is above is left out.")
        else:
            self.header_line = 0
            widths = Counter(len(cells) for _, cells in rows if _filled(cells) > 1)
            self.width = widths.most_common()[0][0] if self.separator == "\t" else min(widths)
            self.columns = self._first_two(rows, languages)
        self.languages = self.columns.languages

    def __iter__(self) -> Iterator[tuple[str, str]]:
        wide, first_wide = 0, 0
        lines = read_lines(self.path, self.encoding)
        for line, cells in self._rows(lines, self.separator, self.quoted):
            if line <= self.header_line:
                continue
            if _filled(cells[self.width :]):
                if self.separator != "\t":
                    raise DragomanError(
                        f"{self.path}, line {line:,} has {len(cells)} cells where other rows have "
                        f"{self.width}. Put quotes around a sentence that holds {self.separator!r}."
                    )
                wide, first_wide = wide + 1, first_wide or line
            cells += [""] * (self.width - len(cells))
            yield cells[self.columns.source], cells[self.columns.target]
        if wide and not self._warned:
            self._warned = True
            warn(
                f"{self.path}: cells after the first {self.width} are left out in "
                f"{counted(wide, 'row')}, first at line {first_wide:,}. Is a tab in a sentence?"
            )

    def _rows(self, lines: Iterable[str], separator: str, quoted: bool) -> Iterator[Row]:
        """The rows that are not empty."""
        if quoted:
            rows = self._csv_rows(lines, separator)
        else:
            rows = enumerate((line.split(separator) for line in lines), start=1)
        return (row for row in rows if _filled(row[1]))

    def _csv_rows(self, lines: Iterable[str], separator: str) -> Iterator[Row]:
        csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))
        ended = (line.replace("\r", _RETURN) + "\n" for line in lines)
        reader = csv.reader(ended, delimiter=separator, strict=True, skipinitialspace=True)
        line = 1
        try:
            for cells in reader:
                yield line, [cell.replace("\n", " ").replace(_RETURN, "\r") for cell in cells]
                line = reader.line_num + 1
        except csv.Error:
            raise DragomanError(
                f"{self.path}, line {line:,}: a cell starts with a quote but doesn't end with one. "
                'Put the cell in quotes and double those inside ("""Hi,"" he said."), or use TSV.'
            ) from None

    def _sampled(self, sample: list[str], separator: str, quoted: bool) -> list[Row]:
        rows: list[Row] = []
        with suppress(DragomanError):  # the sample may end inside a quoted cell
            rows.extend(self._rows(sample, separator, quoted))
        return rows

    def _choose_separator(self, sample: list[str], languages: Languages | None) -> str:
        """The one that shows a header, else tabs if most rows have one, else the most regular."""

        def merit(separator: str) -> tuple[bool, bool, int]:
            quoted = separator != "\t" or _quoted_by_a_spreadsheet(iter(sample))
            rows = self._sampled(sample, separator, quoted)
            widths = Counter(len(cells) for _, cells in rows if _filled(cells) > 1)
            header = _find_header(rows, languages) is not None
            common = 2 * sum(len(cells) > 1 for _, cells in rows) >= len(rows)
            regular = max(widths.values(), default=0) if common or header else 0
            return header, separator == "\t" and regular > 0, regular

        # Prose is full of commas, so only a file that claims to be a table is split at them.
        is_table = {".csv", ".tsv"} & {suffix.lower() for suffix in self.path.suffixes}
        separator = max("\t;|," if is_table else "\t", key=merit)
        if not merit(separator)[2]:
            if ".csv" in is_table and len(sample) < _SAMPLE_LINES:
                list(self._csv_rows(sample, ","))  # a broken quote is the likelier cause
            raise DragomanError(
                f"{self.path} doesn't have two columns of text. Give a table (.tsv, .csv or "
                ".jsonl), or two files with one language in each."
            )
        return separator

    def _first_two(self, rows: list[Row], languages: Languages | None) -> Columns:
        full = [cells for _, cells in rows if _filled(cells) > 1]
        columns = [[cells[i] for cells in full if i < len(cells)] for i in range(self.width)]
        used = [i for i, cells in enumerate(columns) if _filled(cells)][:2]
        # The top cell is passed over, as it may be a header that we don't know.
        numeric = [i for i in used if all(map(_NUMBER.fullmatch, columns[i][1:] or columns[i]))]
        if numeric or len(used) < 2:
            problem = f"column {numeric[0] + 1} holds numbers" if numeric else "its rows differ"
            raise DragomanError(
                f"{self.path}: {problem}, so it is unclear which columns are the pair. "
                "Give them headers, and name those with --langs, as in --langs en de."
            )
        return Columns(used[0], used[1], languages)


def _find_header(rows: list[Row], languages: Languages | None) -> Row | None:
    """It may stand below titles, but not below a run of pairs, where it would be one more."""
    pairs_above = 0
    for line, cells in rows[: _TITLE_ROWS + 1]:
        if is_header(cells, languages):
            return line, cells
        if (pairs_above := pairs_above + (_filled(cells) > 1)) > 3:
            break
    return None


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _quoted_by_a_spreadsheet(lines: Iterator[str]) -> bool:
    """In TSV a quote is text, unless all through the file it is used as spreadsheets use it.

    They put quotes around every cell that has any, and double those inside.
    """
    doubled, all_quoted = False, True
    for row in lines:
        if '"' not in row:
            all_quoted = all_quoted and "\t" not in row.strip()
            continue
        while row.count('"') % 2 and row.count("\n") < _CELL_LINES:
            row += "\n" + next(lines, "")
        if not _QUOTED_ROW.fullmatch(row):
            return False
        doubled = doubled or any(cell[1:-1].count('""') > 1 for cell in _QUOTED.findall(row))
        all_quoted = all_quoted and bool(_NUMBER.fullmatch(_QUOTED.sub("", row)))
    return doubled or all_quoted
