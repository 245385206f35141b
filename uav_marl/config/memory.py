"""Refusing at once what would run out of memory later."""

from uav_marl.config.errors import InputError

ALWAYS_FITS_BYTES = 2e8  # below this, asking would cost more than the work


def available_bytes() -> int:
    import psutil  # which an environment alone should not pay for

    available, process = psutil.virtual_memory().available, psutil.Process()
    if hasattr(psutil, "RLIMIT_AS") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        return max(0, min(available, cap - process.memory_info().vms))
    return available


def require(needed_bytes: float, what: str, advice: str = "") -> None:
    if needed_bytes > ALWAYS_FITS_BYTES and needed_bytes > (available := available_bytes()):
        raise InputError(
            f"{what} would take {needed_bytes / 1e9:,.1f} GB, and {available / 1e9:.1f} GB is available{advice}"
        )
