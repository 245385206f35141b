"""``study``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from uav_marl.cli import options, output
from uav_marl.errors import InputError


def study(
    file: Annotated[Path, typer.Argument(help="A study file: methods, seeds, sweeps, figures and claims.")],
    out: Annotated[Path, typer.Option(help="The folder for tables, figures, the report and the runs.")],
    quick: Annotated[bool, typer.Option("--quick", help="Try the whole path with next to no training.")] = False,
    plot_only: Annotated[bool, typer.Option("--plot-only", help="Redraw from the tables in the folder.")] = False,
    ray_address: options.RayAddress = None,
    ray_num_cpus: options.RayCpus = None,
) -> None:
    """Train, evaluate and report on several methods. Run it again to go on after an interruption."""
    from uav_marl.evaluation.files import prepare_folder
    from uav_marl.evaluation.studies import figures, report
    from uav_marl.evaluation.studies.study import read_study

    def make_cluster() -> Any:
        from uav_marl.training.cluster import Cluster

        return Cluster(ray_address, ray_num_cpus)

    plan = read_study(file)
    has_results = (out / "summary.csv").exists()
    if (out / "README.md").exists() and not has_results:
        raise InputError(f"--out: {out} has a README.md that is not a study's report; choose another folder")
    if plot_only:
        quick = report.is_quick(out)
    elif quick and has_results and not report.is_quick(out):
        raise InputError(f"--quick would overwrite the full results in {out}; choose another --out")
    else:
        from uav_marl.training.studies import StudyRun

        run = StudyRun(plan, file.parent, out, quick)
        prepare_folder(out)
        with output.progress() as update:
            run.run(make_cluster, update)
    report.write_report(plan, out, quick)
    figures.draw_figures(plan, out)
    print(f"Wrote {out / 'README.md'}")
