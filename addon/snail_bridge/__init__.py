"""The far end of snail.

`service` is the one listener. It needs no bpy, owns the files and starts Blender.
`blender` runs inside that Blender and dispatches the scene commands in `commands`.
`window` attaches a Blender that a person is using. `declare` is where every command of either kind is declared.
"""

# Raised when a client of the previous number could no longer use this service.
PROTOCOL = 1

bl_info = {
    "name": "snail",
    "description": "Lets snail's CLI and MCP clients work in this Blender",
    "author": "The snail project",
    "version": (0, 0, 0),  # The zip gets that of blender_manifest.toml.
    "blender": (3, 4, 0),
    "location": "3D Viewport > Sidebar > snail",
    "category": "System",
}


# The service imports this package too, and has no bpy.
def register() -> None:
    from .window import panel

    panel.register()


def unregister() -> None:
    from .window import panel

    panel.unregister()
