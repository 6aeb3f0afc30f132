"""Decides which time zone a command works in."""

from soulmem.soul import Blueprint
from soulmem.store.zones import zone_name


def choose_zone(given: str | None, stored: str | None = None) -> str | None:
    """Return the zone of --zone, or else the `stored` one."""
    return zone_name(given or stored)


def in_zone(blueprint: Blueprint, given: str | None) -> Blueprint:
    """Give a blueprint the zone that its turns are to run in, and return it."""
    blueprint.zone = choose_zone(given, blueprint.zone)
    return blueprint
