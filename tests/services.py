"""A real PostgreSQL and a real Redis, each on a port of its own, that a test can stop and start."""

import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import psycopg
import redis

from app.lab.service import open_lab
from app.settings import Settings
from tests.conftest import need
from tests.server import free_port, wait_until


class Postgres:
    def __init__(self):
        initdb = shutil.which("initdb") or max(
            Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
        )
        need(initdb, "the PostgreSQL server programs")
        self.programs, self.port = Path(initdb).resolve().parent, free_port()
        self.user = "postgres" if os.geteuid() == 0 else None  # it will not run as root
        self.has_template = False

    def __enter__(self):
        self.folder = tempfile.mkdtemp()
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "--auth=trust", "--username=lab", "--no-sync", "--encoding=UTF8")
        self.start()
        return self

    def __exit__(self, *_):
        with suppress(subprocess.CalledProcessError):
            self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-p {self.port} -k {self.folder} -h 127.0.0.1 -c fsync=off"
        self._run("pg_ctl", "-o", options, "-l", f"{self.folder}/log", "start")

    def stop(self):
        """As a crash would."""
        self._run("pg_ctl", "-m", "immediate", "stop")

    def url(self, name="postgres"):
        return f"postgresql://lab@127.0.0.1:{self.port}/{name}"

    def execute(self, statement):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)

    def create(self, template="template0"):
        name = f"lab_{uuid4().hex}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def create_migrated(self):
        """A copy of a database that Alembic built, which is quicker than building each."""
        if not self.has_template:
            self.execute("CREATE DATABASE migrated")
            open_lab(Settings(data_dir=self.folder, database_url=self.url("migrated")))
            self.has_template = True
        return self.create("migrated")

    def drop(self, url):
        self.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def _run(self, program, *options):
        command = [self.programs / program, "-D", f"{self.folder}/db", *options]
        subprocess.run(
            command, check=True, user=self.user, cwd=self.folder, stdout=subprocess.DEVNULL
        )


class Redis:
    def __init__(self, *options):
        need(shutil.which("redis-server"), "redis-server on the PATH")
        self.port, self.options = free_port(), options or ("--save", "")
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        place = "--port", str(self.port), "--bind", "127.0.0.1"
        self.process = subprocess.Popen(
            ["redis-server", *self.options, *place], stdout=subprocess.DEVNULL
        )
        wait_until(self._listens, "Redis to start")

    def stop(self):
        self.process.kill()
        self.process.wait()

    def _listens(self):
        try:
            return self.client.ping()
        except redis.ConnectionError as error:
            return isinstance(error, redis.AuthenticationError)
