"""Exports that match the render. Start with `run.write`.

Blender's exporters each see the scene in their own way. So the scene is first made plain for them, with passing objects
and materials, and what they wrote is then read back.
"""
