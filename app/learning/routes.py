from app.learning.api import api
from app.learning.pages import pages

__all__ = ["api", "pages"]
