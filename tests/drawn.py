"""Simulated zebrafish larvae as files."""

from io import BytesIO

from PIL import Image

from workers.learning.drawn_larvae import draw_larva


def larva(words, seed):
    """`words` as in a folder's name: "dead", or "edema+short tail"."""
    file = BytesIO()
    Image.fromarray(draw_larva(words.split("+"), seed, 160)).save(file, "PNG", compress_level=1)
    return file.getvalue()


def larvae(counts, first_seed=0):
    """Each photo by its path in a folder of class folders."""
    wanted = [words for words, count in counts.items() for _ in range(count)]
    return {
        f"{words}/{seed}.png": larva(words, seed) for seed, words in enumerate(wanted, first_seed)
    }


def write(folder, photos):
    for name, data in photos.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder
