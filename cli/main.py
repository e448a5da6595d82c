"""The `wormcast` command. Subcommands import what they need only when run, to start quickly."""

import sys
from importlib import import_module

import click

from app.errors import InputError

COMMANDS = {
    "serve": "cli.server",
    "worker": "cli.server",
    "scheduler": "cli.server",
    "backup": "cli.backup",
    "restore": "cli.backup",
    "check": "cli.backup",
    "demo": "cli.lab",
    "invite": "cli.lab",
    "token": "cli.lab",
    "upload": "cli.upload",
    "tune": "cli.tune",
    "preview": "cli.preview",
    "stats": "cli.stats",
    "plan": "cli.plan",
    "dose-response": "cli.dose_response",
    "forecast": "cli.forecast",
    "backtest": "cli.backtest",
    "count": "cli.photos",
    "detect": "cli.photos",
    "learn": "cli.learning",
    "classify": "cli.learning",
}
TRAINING_COMMANDS = {"detector": "cli.train_detector", "forecaster": "cli.train_forecaster"}


class LazyGroup(click.Group):
    """Finds each command, under its own name, in the module that `modules` gives."""

    def __init__(self, name: str, modules: dict[str, str], summary: str) -> None:
        super().__init__(name, help=summary)
        self.modules = modules

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self.modules, *self.commands]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.modules:
            return super().get_command(ctx, cmd_name)
        module = import_module(self.modules[cmd_name])
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command


wormcast = LazyGroup("wormcast", COMMANDS, "Track worm lifespan assays and forecast their end.")
wormcast.add_command(LazyGroup("train", TRAINING_COMMANDS, "Rebuild a model's weights."))
click.version_option(package_name="wormcast")(wormcast)


def main() -> None:
    try:
        sys.exit(wormcast.main(prog_name="wormcast", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except (InputError, OSError) as error:
        _fail(str(error), 1)
    except click.Abort:
        sys.exit(130)


def _fail(message: str, status: int) -> None:
    click.echo(f"wormcast: {' '.join(message.split())}", err=True)
    sys.exit(status)
