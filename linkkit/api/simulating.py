"""Trying policies on a graph that stands for the web, and keeping the results."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa

from linkkit._runtime import files
from linkkit.api.selection import with_files_read
from linkkit.evaluate import JudgeOptions
from linkkit.evaluate.evidence import read_evidence
from linkkit.evaluate.learn.model import SavedPolicy
from linkkit.evaluate.simulate import Plan
from linkkit.evaluate.simulate.crawler import check_shared
from linkkit.evaluate.simulate.study import Study, run_study
from linkkit.graph import Graph
from linkkit.options import ReadOptions, StrPath
from linkkit.readers.sidefiles.entries import read_entries
from linkkit.selection import SelectOptions
from linkkit.writers import save_table


def simulate(
    web: Graph,
    plan: Plan,
    choice: SelectOptions | None = None,
    options: JudgeOptions | None = None,
    reading: ReadOptions | None = None,
) -> Study:
    """Crawl a graph as if it were the web. `choice` has the options of every run, and `plan` what varies.

    `cap_by="clicked-urls"` goes by the clicks in `options`, unless `choice` has its own.
    """
    choice, options, reading = choice or SelectOptions(), options or JudgeOptions(), reading or ReadOptions()
    plan.check()
    if options.clicks is not None:
        options = replace(options, clicks=read_entries(options.clicks, "clicks", reading).named(web.nodes))
    if choice.cap_by == "clicked-urls" and choice.clicks is None:
        choice = replace(choice, clicks=options.clicks)
    check_shared(choice, plan.named_policies.values(), plan.budgets[0])
    if choice.model is not None and not callable(choice.model):
        policy = SavedPolicy.load(choice.model, choice.features, reading)
        choice = replace(choice, model=policy.for_parts_of(web))
    plan = replace(plan, seeds=read_entries(plan.seeds, "seeds", reading))
    evaluator, _ = read_evidence(options, web, reading)
    return run_study(web, plan, with_files_read(choice, reading), evaluator)


def save_rounds(study: Study, folder: StrPath) -> None:
    """Write each round's pages to `POLICY-nN-capK-roundR.txt`, for `evaluate` and `stability` to read."""
    files.check_outputs([folder])
    Path(folder).mkdir(parents=True, exist_ok=True)
    width = len(str(study.plan.rounds))  # so that a glob lists them in order
    with files.transaction(study.web.inputs):
        for run in study.runs:
            setting = f"{quote(run.policy, safe='')}-n{run.n}"
            setting += "" if run.domain_cap is None else f"-cap{run.domain_cap}"
            for number, pages in enumerate(run.rounds):
                urls = pa.table({"url": study.web.nodes.names.take(pages)})
                save_table(urls, Path(folder, f"{setting}-round{number:0{width}}.txt"), format="urls")


def require_plots() -> None:
    """Fail now, rather than after a long simulation, if `study_page` would lack the `plot` extra."""
    import_module("linkkit.report.page")


def study_page(study: Study, title: str) -> str:
    """One HTML page of plots and tables, which loads nothing else. It needs the `plot` extra."""
    from linkkit.report.page import render

    return render(study, title)
