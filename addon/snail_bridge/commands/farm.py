"""Rendering the open scene in the background. The laptop declares the options, and does all but save the scene."""

from typing import Any

from ..blender import drafts
from ..declare import Effect, command
from ..wire import Json


@command(skill="farm", effect=Effect.WRITE, outside=True, edits=False)
def render_job(**options: Any) -> Json:
    """Queue a background render of a copy of the open scene, and return at once with the job's id.

    The job outlives this session and Blender stays free. Follow it with blender_render_job_status.
    """
    return drafts.draft("render_job", options)


@command(skill="farm", effect=Effect.READ, outside=True)
def render_check(**options: Any) -> Json:
    """Say whether the open scene would render: go or no go, with findings graded error, warning or info.

    It checks the camera, missing files, lights, engine, denoiser, GPU, scripts, simulations, layers, range, codec,
    destination, disk space and unsaved edits, just as a job does before it starts.
    """
    return drafts.draft("render_check", options, check_only=True)
