"""The window of ``render_mode="human"``."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.image import AxesImage


class Window:
    """Shows frames as they come. With no screen it shows nothing, and does not wait between them."""

    def __init__(self, title: str, frames_per_s: int) -> None:
        self._frame_s = 1 / frames_per_s
        self._figure = plt.figure(figsize=(6.4, 7.2))
        self._axes = self._figure.add_axes((0, 0, 1, 1))
        self._axes.set_axis_off()
        self._image: AxesImage | None = None
        self._on_screen = self._figure.canvas.required_interactive_framework is not None
        if self._on_screen and self._figure.canvas.manager:
            self._figure.canvas.manager.set_window_title(title)
            self._figure.show()

    def show(self, frame: np.ndarray) -> None:
        if self._image is None:
            self._image = self._axes.imshow(frame)
        self._image.set_data(frame)
        if self._on_screen and plt.fignum_exists(self._figure.number):
            self._figure.canvas.draw_idle()
            self._figure.canvas.start_event_loop(self._frame_s)

    def close(self) -> None:
        plt.close(self._figure)
