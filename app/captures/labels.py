"""The QR code on a plate's label: drawing it, and finding it in a photo."""

import base64
import re

import numpy as np
import zxingcpp

from app.assays import codes
from app.images.decode import Grey

PER_SHEET = 65  # five by thirteen labels of 38.1 × 21.2 mm on A4
LINK = re.compile(f"/p/({codes.CODE.pattern})$")
QR = zxingcpp.BarcodeFormats(zxingcpp.BarcodeFormat.QRCodeModel2)
MARGIN_SHARE = 0.2  # a label's white border, against the side of its code


def qr_svg(lab_address: str, code: str) -> str:
    """As a data URL."""
    link = f"{lab_address}/p/{code}"
    svg = zxingcpp.create_barcode(link, zxingcpp.BarcodeFormat.QRCode, ec_level="M").to_svg()
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"


def read(grey: Grey) -> tuple[set[str], list[tuple[slice, slice]]]:
    """The plate codes in view, and the rows and columns that each covers."""
    found, boxes = set(), []
    for symbol in zxingcpp.read_barcodes(grey, QR):
        if link := LINK.search(symbol.text):
            found.add(link[1])
            at = symbol.position
            corners = (at.top_left, at.top_right, at.bottom_left, at.bottom_right)
            points = np.array([(corner.y, corner.x) for corner in corners])
            margin = int(MARGIN_SHARE * np.ptp(points, axis=0).max())
            low, high = (points.min(0) - margin).clip(0), points.max(0) + margin
            boxes.append((slice(low[0], high[0]), slice(low[1], high[1])))
    return found, boxes
