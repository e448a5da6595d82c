"""Settings, each read from the environment variable WORMCAST_<NAME>."""

from pathlib import Path
from typing import Annotated

from pydantic import AnyUrl, Field, HttpUrl, UrlConstraints, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy import URL, make_url

from app.errors import InputError

SmtpUrl = Annotated[AnyUrl, UrlConstraints(allowed_schemes=["smtp", "smtps"], host_required=True)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="WORMCAST_", env_ignore_empty=True)

    # Not the working folder: starting from another one would look like losing every assay.
    data_dir: Path = Field(default_factory=lambda: Path.home() / "wormcast-data")
    database_url: str | None = None
    broker_url: str | None = Field(default=None, pattern=r"^[\w+]+://")
    smtp_url: SmtpUrl | None = None
    mail_from: str = "Wormcast <wormcast@localhost>"
    base_url: HttpUrl | None = None
    time_zone: str | None = None
    notice_delay_seconds: float = Field(default=10, ge=0, le=86_400)

    @property
    def database(self) -> URL:
        if self.database_url is None:
            return URL.create("sqlite", database=str(self.data_dir / "wormcast.db"))
        url = make_url(self.database_url)
        is_postgres = url.drivername in ("postgres", "postgresql")
        return url.set(drivername="postgresql+psycopg") if is_postgres else url

    @property
    def database_place(self) -> str:
        """For people, so without its password."""
        url = self.database
        if url.get_backend_name() == "sqlite":
            return str(url.database)
        return f"{url.host or 'localhost'}/{url.database}"

    @property
    def queue_file(self) -> Path:
        return self.data_dir / "queue.db"

    @property
    def broker(self) -> str:
        url = URL.create("sqla+sqlite", database=str(self.queue_file))
        return self.broker_url or url.render_as_string()


def load_settings(data_dir: Path | None = None) -> Settings:
    try:
        settings = Settings() if data_dir is None else Settings(data_dir=data_dir)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"WORMCAST_{str(first['loc'][0]).upper()}: {first['msg']}") from error
    settings.data_dir = settings.data_dir.expanduser().resolve()
    return settings
