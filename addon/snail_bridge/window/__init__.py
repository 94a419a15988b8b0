"""The add-on in a Blender with a window.

`session` keeps it attached to the service, and `panel` shows that. `renders` sends the open scene to other hosts by
running the snail program (`program`); `render_panel` draws what that says, and `render_buttons` has the operators.
"""
