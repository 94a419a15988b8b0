"""One frame rendered as tiles by several workers, and merged into the picture that Blender renders whole.

`checks` says whether a scene allows that. `tiles` renders the passes of a strip of the picture, as `balance` cuts it.
`merge` joins the strips with `seams`, has `denoise` clean them, and gives them to Blender's own compositor and writer.
"""
