"""What a real web process does with uploads that are too large, or merely large."""

import resource
import socket
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, repeat

import numpy as np
import pytest

from app.accounts import service as accounts
from app.accounts.models import Role, TokenKind
from app.lab.service import attach
from app.settings import Settings
from tests.samples import encode
from tests.server import Server
from tests.test_installed import ASSAY

PATH = "/api/plates/1/photos"
SMALL = np.full((64, 96), 40, np.uint8)


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("uploads") / "lab", "--no-worker") as server:
        server.ada = server.api()
        server.ada.post("/api/assays", json=ASSAY).raise_for_status()
        yield server


@pytest.fixture
def capped(web):
    """It may take 150 MB more, and so may any process that it starts."""
    before = resource.prlimit(web.process.pid, resource.RLIMIT_DATA)
    most_bytes = int(web.memory_mb("VmData") + 150) * 2**20
    resource.prlimit(web.process.pid, resource.RLIMIT_DATA, (most_bytes, before[1]))
    yield web
    resource.prlimit(web.process.pid, resource.RLIMIT_DATA, before)
    assert not list(web.data_dir.glob("incoming/*")) and not list(web.data_dir.glob("originals/*"))


def upload(web, name, data):
    return web.ada.post(PATH, data={"day": 1}, files={"file": (name, data)})


def status_before_any_body(web, megabytes, token=""):
    with socket.create_connection(("127.0.0.1", web.port), timeout=30) as connection:
        connection.sendall(
            f"POST {PATH} HTTP/1.1\r\nHost: lab\r\nContent-Length: {megabytes * 2**20}\r\n"
            f"Content-Type: multipart/form-data; boundary=x\r\n"
            f"Authorization: {token}\r\n\r\n".encode()
        )
        return int(connection.recv(100).split()[1])


def test_who_sends_and_how_much_are_checked_before_any_of_an_upload_is_read(capped):
    with attach(Settings(data_dir=capped.data_dir)).sessions.begin() as db:
        reader = accounts.find_or_create(db, "reader@example.org")
        reader.role = Role.READ_ONLY
        token = accounts.issue(db, TokenKind.API, reader)
    assert status_before_any_body(capped, 150) == 401
    assert status_before_any_body(capped, 150, "Bearer mistyped") == 401
    assert status_before_any_body(capped, 150, f"Bearer {token}") == 403
    assert status_before_any_body(capped, 5000, capped.ada.headers["Authorization"]) == 413


def test_an_upload_of_unstated_length_is_cut_off_at_the_limit(capped):
    opening = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a.png"\r\n\r\n'
    body = chain([opening], repeat(bytes(2**20), 210))
    headers = {"Content-Type": "multipart/form-data; boundary=x"}
    assert capped.ada.post(PATH, content=body, headers=headers).status_code == 413


def stating_size(kind, side):
    data = encode(SMALL, kind)
    if kind == "PNG":
        header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
        return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]
    if kind == "JPEG":
        return data.replace(struct.pack(">HH", *SMALL.shape), struct.pack(">HH", side, side), 1)
    for tag, length in zip((257, 256), SMALL.shape, strict=True):
        data = data.replace(*(struct.pack("<HHII", tag, 4, 1, n) for n in (length, side)), 1)
    return data


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF"])
def test_huge_stated_dimensions_are_refused(capped, kind):
    refusal = upload(capped, "photo", stating_size(kind, 60_000))
    assert refusal.status_code == 413 and "60000 × 60000" in refusal.json()["detail"]


@pytest.mark.parametrize(
    "name", ["../a.png", "a/../../b.png", "/tmp/a.png", "a\\..\\b.png", "C:/a"]
)
def test_a_name_that_leaves_its_folder_is_refused(capped, name):
    refusal = upload(capped, name, encode(SMALL))
    assert refusal.status_code == 422 and "a name may hold folders" in refusal.text


def test_a_decoder_that_runs_out_of_memory_costs_only_its_upload(capped):
    refusal = upload(capped, "large.png", encode(np.zeros((10_000, 10_000), np.uint16)))
    assert refusal.status_code == 422 and "large.png" in refusal.text
    assert capped.ada.get("/healthz").status_code == 200


def test_48_megapixel_photos_leave_the_web_process_under_300_mb(web):
    grey = np.add.outer(np.arange(6000, dtype=np.uint16), np.arange(8000, dtype=np.uint16))
    colour = np.dstack([(grey >> 7).astype(np.uint8)] * 3)
    photos = {
        "plain.jpg": encode(colour, "JPEG"),
        "progressive.jpg": encode(colour, "JPEG", progressive=True),
        "deep.tif": encode(grey, "TIFF"),
    }

    def upload_and_view(name):
        photo = upload(web, name, photos[name]).raise_for_status().json()
        assert (photo["width"], photo["height"]) == (8000, 6000)
        return web.ada.get(f"/api/photos/{photo['id']}/full").headers["content-type"]

    with ThreadPoolExecutor() as pool:
        assert set(pool.map(upload_and_view, photos)) == {"image/jpeg"}
    assert web.memory_mb("VmHWM") < 300
