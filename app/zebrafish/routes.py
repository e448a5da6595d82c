from app.zebrafish.api import api
from app.zebrafish.pages import pages

__all__ = ["api", "pages"]
