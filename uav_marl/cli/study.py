"""``study``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from uav_marl.cli import options, output
from uav_marl.config.errors import InputError


def study(
    file: Annotated[Path, typer.Argument(help="A study file: methods, seeds, sweeps, figures and claims.")],
    out: Annotated[Path, typer.Option(help="The folder for tables, figures, the report and the runs.")],
    quick: Annotated[bool, typer.Option("--quick", help="Try the whole path with next to no training.")] = False,
    plot_only: Annotated[bool, typer.Option("--plot-only", help="Redraw from the tables in the folder.")] = False,
    overwrite: options.Overwrite = False,
    ray_address: options.RayAddress = None,
    ray_num_cpus: options.RayCpus = None,
) -> None:
    """Train, evaluate and report on several methods. Run it again to go on after an interruption."""
    from uav_marl.experiments.studies import figures, report, tables
    from uav_marl.experiments.studies.folder import StudyFolder
    from uav_marl.experiments.studies.study import read_study

    def make_cluster() -> Any:
        from uav_marl.training.cluster.connection import Cluster

        return Cluster(ray_address, ray_num_cpus)

    plan = read_study(file)
    if plot_only:
        if quick:
            raise InputError("--quick has no effect with --plot-only, which trains nothing")
        folder = StudyFolder(out, plan, file)
        tables.read_table(out, "summary")  # for its message if there is none
        folder.claim(overwrite, quick := report.is_quick(out))
        folder.mark()
    else:
        from uav_marl.experiments.studies.running import StudyRun

        run = StudyRun(plan, file.parent, out, quick)
        folder = StudyFolder(out, plan, file)
        folder.claim(overwrite, quick)
        with output.progress() as update:
            results = run.run(make_cluster, update, ray_num_cpus)
        folder.mark()
        tables.write_tables(out, results)
    report.write_report(plan, out, quick)
    figures.draw_figures(plan, out)
    print(f"Wrote {out / report.REPORT_FILE}")
