"""The QR code on a plate's label: drawing it, and finding it in a photo."""

import base64
import re
from dataclasses import dataclass

import numpy as np
import zxingcpp
from numpy.typing import NDArray

from app.assays import codes
from app.images.decode import Grey

PER_SHEET = 65  # five by thirteen labels of 38.1 × 21.2 mm on A4
LINK = re.compile(f"/p/({codes.CODE.pattern})$")
QR = zxingcpp.BarcodeFormats(zxingcpp.BarcodeFormat.QRCodeModel2)
# The whole label with its text and a little to spare, in sides of its QR code.
OUTLINE = np.array([(-0.25, -0.3), (2.55, -0.3), (2.55, 1.3), (-0.25, 1.3)])


@dataclass(frozen=True)
class Label:
    code: str
    corners_px: NDArray[np.float64]


def qr_svg(lab_address: str, code: str) -> str:
    """As a data URL."""
    link = f"{lab_address}/p/{code}"
    svg = zxingcpp.create_barcode(link, zxingcpp.BarcodeFormat.QRCode, ec_level="M").to_svg()
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"


def read(grey: Grey) -> list[Label]:
    found = []
    for symbol in zxingcpp.read_barcodes(grey, QR):
        if link := LINK.search(symbol.text):
            at = symbol.position
            origin, right, below = (
                np.array([corner.x, corner.y])
                for corner in (at.top_left, at.top_right, at.bottom_left)
            )
            found.append(Label(link[1], origin + OUTLINE @ [right - origin, below - origin]))
    return found
