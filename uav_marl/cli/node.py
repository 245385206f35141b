"""``node``."""

import typer


def node(context: typer.Context) -> None:
    """Start a node of a Ray cluster, with the options of `ray start`: --head or --address HOST:PORT, and --block.

    It needs RAY_AUTH_TOKEN, runs no dashboard, and sends no usage report.
    """
    from uav_marl.training.cluster.ray_start import start_node

    start_node(context.args)
