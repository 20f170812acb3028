"""What an audit found."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import pyarrow as pa

from linkkit._runtime.tabular import Preview, Tabular
from linkkit._runtime.text import counted
from linkkit.audit import LINK_LISTS, LISTS, PAGE_LISTS, SEVERITIES
from linkkit.audit.baseline import FAULT_LISTS, Json, are_new, mended
from linkkit.audit.findings import Finding, Severity, findings_of, percent
from linkkit.audit.flow import LEAKS
from linkkit.audit.lists import AuditLists
from linkkit.audit.redirects import flat_chains
from linkkit.errors import UsageError


@dataclass(frozen=True, repr=False)
class Audit(AuditLists, Tabular):
    """A site's lists, with the findings that they amount to."""

    new: Self | None = None
    """If there is a baseline, this audit with only the faults that the baseline lacks."""
    mended: dict[str, list[Any]] = field(default_factory=dict)
    """The baseline's faults that are gone, as its JSON has them, by the name of their list."""

    def against(self, baseline: Json) -> Self:
        """This audit with `new` and `mended` filled in."""
        now = self.to_dict()
        rows = {name: pa.array(are_new(now, baseline, name), pa.bool_()) for name in FAULT_LISTS}
        new = replace(self, **{name: getattr(self, name).filter(rows[name]) for name in FAULT_LISTS})
        return replace(self, new=new, mended=mended(now, baseline))

    @cached_property
    def findings(self) -> list[Finding]:
        """The kinds of fault that the site has, worst first."""
        return findings_of(self)

    def failures(self, severity: Severity) -> list[Finding]:
        """The findings that are at least this grave. If there is a baseline, only new ones count."""
        grave = SEVERITIES[: SEVERITIES.index(severity) + 1]
        return [finding for finding in (self.new or self).findings if finding.severity in grave]

    @property
    def title(self) -> str:
        files = f" and {counted(len(self.files), 'linked file')}" if len(self.files) else ""
        return f"Audit of {self.home}: {counted(len(self.pages), 'page')}{files}"

    @property
    def all_clear(self) -> str:
        """What to say if there are no findings."""
        if self.notes:
            return "No fault was found in what could be checked."
        return "The crawl shows nothing to fix."

    def mended_urls(self) -> dict[str, list[str]]:
        """For each list in which something was mended, the URL that each of those rows is about."""

        def url(row: Any) -> str:
            return str(row if isinstance(row, str) else row["chain"][0] if "chain" in row else row["target"])

        return {name: list(map(url, rows)) for name, rows in self.mended.items() if rows}

    def to_table(self, name: str | None = None) -> pa.Table:
        """The list of this name, with no nested columns; or else a row for each finding."""
        if name is None:
            columns = {"severity": pa.string(), "count": pa.int64(), "finding": pa.string()}
            rows = [{**vars(finding), "finding": finding.headline} for finding in self.findings]
            return pa.Table.from_pylist(rows, pa.schema(columns))
        if name not in LISTS:
            raise UsageError(f"there is no list {name!r}; choose from {', '.join(LISTS)}")
        table = flat_chains(self.redirects) if name == "redirects" else getattr(self, name)
        return table.select([column for column in table.column_names if column != "also_on"])

    def to_dict(self) -> dict[str, Any]:
        """The audit as `linkkit audit --json` prints it."""
        facts: dict[str, Any] = {
            "home": self.home,
            "home_status": self.home_status,
            "sites": list(self.sites),
            "pages": len(self.pages),
            "files": len(self.files),
            **{name: self._rows(name) for name in (*LINK_LISTS, "redirects", *PAGE_LISTS, "unfetched")},
            "pages_by_depth": self.pages_by_depth,
            "leaks": self.leaks,
            "sections": self.sections,
            "not_checked": list(self.not_checked),
            "notes": list(self.notes),
        }
        if self.new:
            facts |= {"new": {name: self.new._rows(name) for name in FAULT_LISTS}, "mended": self.mended}
        return facts

    def leak_summary(self) -> str:
        """The leaks that are known, as a sentence."""
        shares = (
            f"{percent(share)} to {LEAKS[name]}" for name, share in self.leaks.items() if share is not None
        )
        return f"PageRank leaks: {', '.join(shares)}."

    def to_html(self) -> str:
        """The report: one page that loads nothing else."""
        from linkkit.audit.report import render

        return render(self)

    def _rows(self, name: str) -> list[Any]:
        table = getattr(self, name)
        return list((table["url"] if name in PAGE_LISTS else table).to_pylist())

    def _preview(self, rows: int) -> Preview:
        caption = " ".join([f"{self.title}.", self.leak_summary(), *self.notes])
        return Preview(caption, self.to_table().slice(0, rows), len(self.findings))
