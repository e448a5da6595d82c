"""Setting the groups of a new assay out on plates."""

from collections.abc import Iterator
from itertools import count
from string import ascii_uppercase

from app import limits
from app.dose_response.records import Role
from app.errors import InputError, TooLargeError
from app.zebrafish.models import Well
from app.zebrafish.schemas import FishAssayIn

COLUMNS = {6: 3, 12: 4, 24: 6, 48: 8, 96: 12, 384: 24}
INTERNAL_CONTROLS = 4


def wells_of(wanted: FishAssayIn) -> list[Well]:
    groups = [
        *[(Role.NEGATIVE, 0.0)] * wanted.negative_control,
        *[(Role.SOLVENT, 0.0)] * wanted.solvent_control,
        *((Role.TREATED, concentration) for concentration in wanted.concentrations),
        *[(Role.POSITIVE, 0.0)] * wanted.positive_control,
    ]
    if len(groups) * wanted.wells_per_group > limits.MAX_WELLS:
        raise TooLargeError(f"An assay has at most {limits.MAX_WELLS:,} wells")
    if wanted.protocol.oecd_236:
        return list(_a_plate_each(groups, wanted))
    places = ((plate, position) for plate in count(1) for position in _positions(wanted.plate_size))
    return [
        _well(*next(places), role, concentration, wanted.embryos_per_well)
        for role, concentration in groups
        for _ in range(wanted.wells_per_group)
    ]


def _a_plate_each(groups: list[tuple[Role, float]], wanted: FishAssayIn) -> Iterator[Well]:
    """As guideline 236 has it: four more embryos on each plate sit in plain water."""
    water = [1] * INTERNAL_CONTROLS if wanted.embryos_per_well == 1 else [INTERNAL_CONTROLS]
    if wanted.wells_per_group + len(water) > wanted.plate_size:
        raise InputError(
            f"A plate of {wanted.plate_size} wells cannot hold {wanted.wells_per_group} and its "
            "internal controls"
        )
    for plate, (role, concentration) in enumerate(groups, 1):
        positions = _positions(wanted.plate_size)
        for _ in range(wanted.wells_per_group):
            yield _well(plate, next(positions), role, concentration, wanted.embryos_per_well)
        for embryos in water:
            in_water = role if role is Role.NEGATIVE else Role.INTERNAL
            yield _well(plate, next(positions), in_water, 0, embryos)


def _positions(plate_size: int) -> Iterator[str]:
    for at in range(plate_size):
        row, column = divmod(at, COLUMNS[plate_size])
        yield f"{ascii_uppercase[row]}{column + 1}"


def _well(plate: int, position: str, role: Role, concentration: float, embryos: int) -> Well:
    return Well(
        plate=str(plate), position=position, role=role, concentration=concentration, embryos=embryos
    )
