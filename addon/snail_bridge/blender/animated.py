"""Settings that keys or drivers change from frame to frame."""

from typing import Any

from . import keys


def _action_curves(action: Any) -> list[Any]:
    if not hasattr(action, "layers"):
        return list(action.fcurves)
    bags = (bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags)
    return [curve for bag in bags for curve in bag.fcurves]


def _played(strips: Any) -> list[Any]:
    """The curves of some NLA strips, and of the strips inside them."""
    own = [curve for strip in strips if strip.action for curve in _action_curves(strip.action)]
    return own + [curve for strip in strips for curve in _played(strip.strips)]


def curves(block: Any) -> list[Any]:
    """The F-curves that act on a datablock: those of its action, its NLA strips and its drivers."""
    animation = block.animation_data
    if animation is None:
        return []
    played = _played([strip for track in animation.nla_tracks for strip in track.strips])
    return [curve for curve in (*animation.drivers, *keys.curves(block), *played) if not curve.mute]


def curves_of(owner: Any, name: str) -> list[Any]:
    acting = curves(owner.id_data)
    # Finding a path takes longer than finding that there is no curve.
    candidates = [curve for curve in acting if curve.data_path.endswith(name)]
    return [curve for curve in candidates if curve.data_path == keys.path_to(owner, name)]


def changes(owner: Any, name: str) -> bool:
    """Whether a setting may have another value at another frame."""
    return bool(curves_of(owner, name))


def hold(owner: Any, **values: Any) -> None:
    """Give settings a value for every frame. Their curves are muted, so this is for a scene that is never saved."""
    for name, value in values.items():
        for curve in curves_of(owner, name):
            curve.mute = True
        setattr(owner, name, value)
