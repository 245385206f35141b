"""Web pages in one file, which carry their scripts and pictures and may not use the network."""

import base64
import html
import io
from typing import Any

from PIL import Image
from plotly.offline import get_plotlyjs

_PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval';
 style-src 'unsafe-inline'; img-src data: blob:">
<link rel="icon" href="data:,"><title>{title}</title>
<style>
body {{font: 15px/1.45 system-ui, sans-serif; color: #222; margin: 0 auto; padding: 0 12px 24px; max-width: 1500px}}
h1 {{font-size: 1.3em; overflow-wrap: anywhere}} h2 {{font-size: 1.05em; margin: 18px 0 4px}} p {{margin: 6px 0}}
{style}</style><script>{plotly}</script></head>
<body><h1>{title}</h1>{body}</body></html>
"""


def as_text(value: Any) -> str:
    """For the page, or for Plotly, which reads some HTML in its labels and knows only these three escapes."""
    return html.escape(str(value), quote=False)


def data_url(image: Image.Image) -> str:
    image.save(png := io.BytesIO(), "png")
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"


def offline_page(title: str, style: str, body: str) -> str:
    """``title`` is plain text. The page has Plotly."""
    return _PAGE.format(title=as_text(title), style=style, plotly=get_plotlyjs(), body=body)
