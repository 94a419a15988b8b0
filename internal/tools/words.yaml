# How artists ask for the tools, for find_tool. Names, descriptions and parameters are searched too, so a tool needs
# only the words that those lack: what it is for, and the symptoms that it cures. Phrases stand between commas.

filler: >
  a about am an and any are as at be been being bit blender but can could did do does for from get give got had has have
  he her here him his how i im in into is it its just kind let like little ll m make me might my need now of ok on or our
  please quite re really s she should so some something sort t than that the their them then there these they thing
  this those to try us ve very want was we were will with would you your

synonyms:
  - color colour
  - gray grey
  - center centre
  - remove delete erase trash rid kill discard nuke ditch
  - light lamp lit
  - image picture pic photo photograph
  - movie video film
  - sound audio
  - vertex vertices vert verts
  - face polygon poly polys
  - add create new spawn
  - change adjust tweak modify alter
  - big bigger large larger huge enlarge
  - small smaller tiny
  - dark darker darken dim dimmer murky gloomy underexposed
  - bright brighter brighten brightness
  - slow slower sluggish
  - fast faster quick quicker
  - noise noisy grainy speckles speckled
  - soft softer soften
  - sharp sharper sharpen crisp
  - show display
  - copy duplicate clone
  - keyframe keyframing
  - stop cancel abort halt
  - host machine server workstation box remote
  - laptop locally
  - material mat
  - geometry geo
  - rotate rotation
  - hide hidden invisible
  - folder directory
  - smooth smoother
  - long longer
  - short shorter shorten
  - thick thicker thickness
  - strong stronger strength
  - warm warmer
  - cool cooler cold colder
  - break broken broke
  - freeze frozen froze
  - find search locate
  - optimize optimise
  - organize organise
  - stylized stylised

tools:
  # The scene and its objects
  scene_info: >
    what is in the scene, what file is open, overview, summary, which camera is active, what is selected, unsaved changes,
    how many objects, what am I looking at, which version, current frame, what render engine
  list_objects: >
    what objects, which objects, all objects, list all lights, list cameras, list meshes, names of everything,
    find object by name, objects named, inventory, how many lights, everything called
  object_info: >
    how big is, how tall, how wide, dimensions, measure, size of, where is, position of, bounding box, tell me about,
    details of object, inspect object, which modifiers, face count, how many faces, triangles of, what bones, list bones,
    uv maps, custom properties, which constraints, who is the parent, how bright is the lamp, what lens, what material is on
  get_properties: >
    read value, what is the value, current setting, what is it set to, check setting, look up, custom property, what are the options, data path,
    how many samples, what exposure
  scene_report: >
    why is it dark, black render, too dark, why so slow, takes forever, what is heavy, polygon count, what is in this file, what is hidden,
    does not show up in the render, collection tree, outliner, what is wrong, diagnose the scene, texture memory, linked libraries
  relink_files: >
    pink textures, magenta, purple, missing textures, find missing files, broken link, moved the folder, reload library, refresh image, swap texture file
  search_blender: >
    what is the setting called, where is the option, which property, name of the operator, which node does, api, documentation, manual
  set_properties: >
    change setting, set value, toggle, checkbox, turn on, turn off, edit the text, change the text, wording, typo, custom property, assign world,
    several settings, simplify, units, any property
  add_primitive: >
    cube, sphere, ball, cylinder, cone, plane, torus, donut, monkey, suzanne, grid, circle, disc, floor, ground plane,
    wall, block out, blockout, greybox, basic shape, add a box, pillar, column, ring, icosphere, placeholder, table top, crate
  add_empty: >
    null, locator, pivot object, helper, controller, target to aim at, reference image, blueprint, background image to
    model from, dummy, handle
  add_text: 3d text, letters, lettering, word, typography, font, sign, logo text, write, spell, says, extruded title, name in 3d
  add_camera: new camera, second camera, another camera, another angle, no camera, shot from, add viewpoint
  set_camera: >
    move camera, aim camera, point camera at, frame the shot, reframe, camera closer, pull back, low angle, high angle,
    zoom in, zoom out, wider, tighter, focal length, mm lens, switch camera, active camera, clipping, far objects cut off,
    disappear in the distance, eye level, close up, camera higher, camera lower, composition
  add_light: >
    add sun, sunlight, spotlight, spot, point light, area light, bulb, candle, torch, flashlight, softbox, street light,
    another light, backlight, rim light, fill light, practical, moonlight, window light, illuminate, put a light
  set_light: >
    light brighter, light darker, too dark, too bright, light intensity, watts, power, turn up the light, turn down the light,
    light color, warmer light, cooler light, color temperature, kelvin, soft shadows, harsh shadows, hard shadows, sharp shadows,
    light too strong, light too weak, aim the light, cone angle, beam, sun angle, sun strength, key light, ies profile, dim the light
  transform_object: >
    move, rotate, scale, resize, turn, bigger, smaller, position, place, put, nudge, shift, raise, lower, lift, left, right, up, down,
    twice the size, half the size, degrees, tilt, flip upside down, shrink, taller, floating, sit on the floor, closer, further, face the other way
  update_object: >
    rename, call it, name it, hide, unhide, show again, visible, visibility, parent, unparent, child of, attach, move together,
    hide from render, hide in viewport, detach
  duplicate_object: copy, another one, second one, more of, instance, linked duplicate, few copies, replicate
  delete_objects: remove, remove object, remove default cube, clear the scene, take out, throw away, remove everything
  select_objects: select, deselect, selection, pick, highlight, select all, make active
  create_collection: new collection, group, organize, outliner folder, tidy outliner
  move_to_collection: put in collection, group objects, sort into, organize, tidy, file under
  update_collection: >
    hide collection, exclude collection, rename collection, turn off collection, disable collection, enable collection, unhide collection, whole group
  scenes: new scene, switch scene, second scene, copy scene, other scene, list scenes, remove scene
  new_file: start over, start fresh, from scratch, blank scene, empty file, clean slate, reset everything
  open_file: open, load file, open blend, reopen, revert to saved, load scene, yesterday's file
  open_project: workspace, new project, start a project, switch project, project folder
  save_file: save, save as, save a copy, save version, increment, write to disk, keep my work
  snapshot: >
    backup, restore point, safety copy, save state, go back to earlier version, before I try, before risky, restore, bookmark, return later
  transaction: rollback, roll back, checkpoint, commit, all or nothing, experiment, try and throw away, begin
  undo_redo: undo, redo, go back, take that back, oops, mistake, revert last change, ctrl z, put it back, never mind, accidentally
  render_preview: >
    show me, let me see, how does it look, what does it look like, quick look, test render, quick render, draft, thumbnail,
    wireframe, clay, topology, front side top, from above, from behind, from the side, several angles, all sides, different views,
    contact sheet, several frames, check the animation, turnaround sheet, without materials, gray shaded, peek

  # Files, hosts and the tools themselves
  upload: send file, send to host, from my laptop, from my computer, push, sync, copy to host, transfer, send textures
  download: >
    fetch, bring back, bring home, to my laptop, to my computer, pull, copy back, retrieve, send me, grab the renders, transfer
  hosts: which hosts, switch host, other host, available hosts, use the gpu box, list hosts, different computer, attached window
  diagnose: >
    connection, cannot connect, not responding, offline, nothing works, ssh, link down, timeout, health check, troubleshoot,
    is the host up, which gpu, gpu detected, unreachable, alive
  restart_blender: frozen, hung, hangs, stuck, crashed, unresponsive, reboot, force quit, locked up
  storage: disk space, disk full, free space, out of space, clean up old files, old renders, cache, how much room, files on the host
  install_addon: plugin, extension, install add on, connect my window, addon zip
  wait: wait until done, wait for render, still running, finish, let me know when done, block until
  skills: what can you do, capabilities, tool groups, list tools
  enable_skill: load tools, more tools, turn on tools
  disable_skill: unload tools, fewer tools, too many tools
  run: many steps, in one go, sequence of commands, several edits at once, bulk
  run_program: >
    loop, for each, for every, every object, script without python, javascript, batch rename, rename all, automate, procedurally, conditional,
    randomize each, in a circle, in a grid

  # Modelling
  add_modifier: >
    subdivision surface, subsurf, subd, mirror, symmetrical, symmetry, array, repeat in a row, boolean, cut a hole, punch a hole, drill, carve,
    subtract, hollow, solidify, thickness, paper thin, decimate, reduce faces, face count, low face, too dense, lod, simplify mesh, remesh,
    retopology, voxel, displace, bend, twist, taper, warp, deform, lattice, shrinkwrap, screw, lathe, revolve, wave, ripple, ocean, sea,
    triangulate, wire cage, blocky, smooth out, rounder, non destructive, fence, stairs, bumpy terrain, hills
  update_modifier: >
    change modifier, subdivision level, lower subdivision, array count, reorder stack, modifier order, turn off modifier, disable modifier,
    bevel width, modifier settings, decimate ratio
  remove_modifier: remove subdivision, remove subsurf, remove mirror, take off modifier, remove array, remove bevel
  apply_modifier: collapse stack, bake modifier, permanent, apply mirror, apply subdivision, apply boolean, finalize, commit modifier
  describe_modifier: what modifiers exist, modifier options, which settings does the modifier have, available modifiers
  apply_transforms: >
    apply scale, apply rotation, freeze transforms, reset scale, zero out, uneven scale, non uniform, scale to one, ctrl a, reset xform
  set_origin: pivot, pivot point, center origin, origin to bottom, base, hinge, rotates around wrong point, off center, anchor, recenter
  join_objects: combine, merge objects, one object, single mesh, one mesh, fuse, merge parts, pieces together, unite
  convert_to_mesh: text to mesh, curve to mesh, editable mesh, real geometry, turn into faces
  add_curve: bezier, spline, path, cable, wire, rope, pipe, hose, tube, vine, nurbs, draw a line, spiral, road, rail, neon tube, cord
  set_curve: curve thickness, thicker cable, thinner, curve does not render, sweep, profile, taper, ribbon, cap ends, close the curve, pipe radius
  mesh_select: select faces, select edges, select vertices, top faces, pick faces, facing up, edge loop, part of the mesh
  mesh_extrude: pull out face, push out, extend faces, raise faces, pull up, protrude
  mesh_inset: panel, border, frame inside a face, recess, window frame, rim
  mesh_bevel: chamfer, round edges, rounded corners, soft edges, edges too sharp, razor, fillet, catch highlights, round off
  mesh_subdivide: more geometry, more faces, more vertices, loop cuts, denser mesh, add detail, mesh resolution, tessellate
  mesh_merge: remove doubles, merge by distance, weld, duplicate vertices, overlapping vertices, clean up mesh, close gaps, seams
  mesh_normals: flip normals, recalculate normals, inside out, inverted, flipped faces, backface, black patches, face orientation, shading artifacts
  mesh_shade: shade smooth, auto smooth, flat shading, faceted, facets, see the faces, low face look, hard edges, smoothing groups, blocky shading
  mesh_geometry: vertex positions, vertex coordinates, read mesh data, list vertices, topology data, dump points
  mesh_set_vertices: move vertex, drag points, reshape, sculpt, push vertices, set vertex coordinates, move corner
  build_geometry_nodes: geometry nodes, procedural modeling, generator, parametric, node setup for geometry, instance on points
  set_geometry_inputs: >
    geometry nodes input, exposed parameter, slider, generator settings, modifier input, seed, density input, procedural parameters

  # Materials
  create_material: >
    new material, shader, gold, chrome, silver, copper, brass, steel, metal, glass, plastic, rubber, ceramic, porcelain, car paint,
    velvet, fabric, skin, wax, water, ice, glow, emissive, neon, red, blue, green, yellow, white, black, orange, purple, paint it,
    color it, matte, see through, wood material, diamond
  set_material: >
    change color, recolor, shiny, shinier, glossy, glossier, less shiny, too shiny, matte, dull, rough, rougher, reflective, mirror finish,
    metallic, transparent, see through, opacity, translucent, glow, emission, wet, frosted, polished, plasticky, looks like plastic, subsurface, clear coat,
    red, blue, green, yellow, white, black, orange, purple, rename material, darker material, ior
  assign_material: >
    apply material, put material on, same material, swap material, replace material, use material on, material slot, second material on faces
  list_materials: which materials, all materials, unused materials, how many materials, what materials
  material_info: how is the material built, inspect material, show shader, what textures does it use, material settings, read material
  create_pbr_material: >
    texture set, texture maps, texture pack, downloaded textures, textures from a folder, albedo roughness normal, megascans, quixel, ambientcg, poliigon,
    substance export, hook up maps, scanned material, udim, realistic material, wood material
  load_image_texture: >
    image texture, put image on, map a photo, label, decal, logo on, sticker, poster, painting, screen, normal map, bump map, roughness map,
    albedo, alpha map, jpg, png texture, tiling, texture too big, wrap image
  procedural_texture: >
    wood, wood grain, wood material, marble, stone, rock, concrete, brick, tiles, checker, checkerboard, stripes, voronoi, noise texture, gradient, rust, rusty, dirt, dirty,
    grunge, scratches, wear, worn, weathered, aged, imperfections, too clean, too perfect, bumpy, surface detail, pattern, variation, leather, cracks, moss, smudges
  unwrap_uv: uv, uvs, unwrap, stretched texture, distorted texture, smeared, uv layout, smart project, lightmap, texture coordinates, no uvs, islands
  add_node: add shader node, add color ramp, add mix node, insert node, math node, add node to group
  set_node: >
    change node, node value, node in a group, inside the node group, node setting, mute node, color ramp, blend mode, math operation, geometry node value, world node, factor
  link_nodes: connect nodes, plug into, wire, hook up, socket, rewire, feed, noodle, disconnect, unplug
  remove_node: remove shader node, take node out
  build_node_graph: node tree, shader network, custom shader, node setup, toon shader, mix two shaders, node group, hologram, fresnel, volume shader
  set_viewport_shading: solid view, material preview mode, rendered view, viewport mode, viewport wireframe
  bake_texture: >
    bake, bake normal map, bake ambient occlusion, bake ao, bake lighting, lightmap, bake procedural to image, bake maps, texture for game engine

  # Animation
  insert_keyframe: >
    animate, key, set key, keyframe position, move over time, from frame to frame, bounce, spin, fade over time, animate light, animate color,
    open the door, jump, fly, grow, slide, over seconds, rise, at frame, blink on and off, pop in
  list_keyframes: what is animated, show keys, which frames have keys, see animation curves, graph editor, dope sheet, is it animated
  move_keyframes: >
    retime, slow down animation, speed up animation, too fast, too slow, moves too fast, delay, start later, earlier, offset animation, stagger, timing,
    twice as fast, half speed, stretch animation, slow motion, shift keys
  delete_keyframes: clear animation, remove keys, stop moving, stop animating, static, remove animation, hold still
  set_interpolation: >
    ease in, ease out, easing, linear, constant speed, robotic, mechanical, stiff motion, stepped, abrupt, jerky, smooth motion, overshoot, elastic,
    bouncy, snappy, slows down at the end, stop motion, tangents
  add_fcurve_modifier: >
    loop, loop forever, repeat animation, cycle, cyclic, camera shake, handheld, shaky, jitter, wiggle, wobble, flicker, vibrate, tremble, random motion, on twos, endless
  add_driver: >
    expression, drive, driven by, link properties, one value controls another, depends on, gears, wheel turns with, slider controls, automatically, tied to, formula
  add_constraint: >
    track to, always look at, keep pointing, always face, follow target, camera follows, eyes follow, ik, inverse kinematics, copy rotation, copy location, limit rotation,
    child of, hold in hand, pick up, stick to, lock to, billboard, aim at
  update_constraint: constraint influence, change target, disable constraint, chain length, weaken
  remove_constraint: stop tracking, stop following, unconstrain, release, remove ik
  describe_constraint: what constraints exist, constraint options, available constraints
  follow_path: along a curve, along a path, drive along road, on rails, track, trajectory, route, fly through, travel along spline, flythrough
  add_armature: rig, rigging, skeleton, bones, joints, spine, bone chain, poseable, rig character
  parent_to_armature: skin, skinning, bind, automatic weights, attach mesh to rig, mesh does not follow bones, bind to skeleton
  pose_bone: pose, raise arm, bend knee, elbow, turn head, wave hand, leg, finger, rotate bone, t pose, character sit, tail, jaw
  set_vertex_weights: weight paint, vertex group, skin weights, pin group, bad deformation, influence of bone, fix weights
  add_shape_key: blend shape, blendshape, morph, facial expression, new smile shape, viseme, lip sync, corrective
  set_shape_key: smile, blink, frown, open mouth, blend shape value, blendshape, morph amount, dial expression, close eyes
  set_frame: >
    go to frame, jump to frame, scrub, frame range, timeline length, fps, frame rate, frames per second, seconds long, animation length, duration, end frame, start frame, rewind
  add_marker: cut between cameras, switch cameras at frame, camera cut, bind camera, mark the beat, multicam
  camera_move: >
    turntable, orbit, circle around, spin around product, 360, dolly, push in, pull out, crane, fly around, sweep, reveal, animate camera, showcase, truck, pan

  # Physics
  add_physics: >
    rigid body, gravity, fall, drop, collide, collision, tumble, topple, knock over, dominoes, pile, crash, smash, cloth, flag, curtain, drape, cape, tablecloth, blanket,
    soft body, jelly, jiggle, squishy, fluid, liquid, pour, splash, water, smoke, fire, flames, burn, explosion, steam, wind, force field, simulate, falls through floor,
    passes through, bouncier, mass, friction, dynamic paint, footprints
  add_particles: >
    rain, raining, snow, snowing, snowfall, sparks, dust, confetti, embers, bubbles, falling leaves, petals, debris, fur, furry, fuzzy, fluffy, hair, hairy, grass,
    fountain, fireworks, swarm, emitter, magic, sparkles, drizzle, blizzard, motes, spray, storm
  bake_physics: bake simulation, bake sim, cache, rebake, clear cache, run the simulation, sim does not play, bake cloth, free bake, different each time
  remove_physics: remove cloth, remove rigid body, stop falling, turn off simulation, remove collision, remove sim

  # Light, the world and rendering
  light_rig: >
    three point lighting, studio lighting, product lighting, light it nicely, portrait lighting, beauty lighting, flat lighting, looks flat, dramatic lighting,
    cinematic lighting, professional lighting, key fill rim, light the character, moody, better lighting, packshot
  light_linking: light only affects, only light the, exclude from light, should not light, not hit by light, shadow linking, spill, light ignores
  set_world: >
    background, background color, backdrop, environment, hdri, hdr, rotate hdri, ambient light, fog, foggy, mist, misty, haze, hazy, atmosphere, volumetric, god rays, light shafts,
    sky, blue sky, physical sky, sunset, sunrise, golden hour, dusk, dawn, noon, midday, daylight, evening, morning, night, overcast, time of day, sun low, outdoor, white background, black background
  set_camera_optics: >
    depth of field, dof, blurry background, blur the background, out of focus, focus on, shallow, bokeh, aperture, f stop, rack focus, sharp, orthographic, isometric, panorama, panoramic,
    equirectangular, 360 image, vr, fisheye, field of view, wide angle, telephoto, anamorphic, lens shift, vertical lines, macro, miniature, tilt shift
  render_settings: >
    resolution, 4k, 1080p, 720p, 8k, hd, square, portrait, vertical, aspect ratio, instagram, widescreen, pixels, pixelated, samples, noise, too noisy, denoise, quality, switch to cycles,
    switch to eevee, render engine, transparent background, alpha, no background, use gpu, render faster, half resolution, jagged edges, aliasing, clean render
  set_cycles: >
    noise, too noisy, fireflies, white dots, bright dots, hot pixels, clamp, bounces, light paths, glass is black, glass too dark, black leaves, caustics, adaptive sampling, noise threshold,
    denoiser, splotchy, blotchy, optix, cuda, gpu, time limit, render faster, speed up render, takes too long, takes forever, persistent data, global illumination, flickering noise
  set_eevee: eevee shadows, eevee reflections, screen space, ambient occlusion, realtime, eevee raytracing, eevee quality, light leaks
  set_color_management: >
    exposure, overexposed, blown out, burnt highlights, too bright, too dark, whole image brighter, washed out, flat colors, dull colors, desaturated, contrast, punchy, filmic, agx, aces,
    tone mapping, white balance, too warm, too yellow, too blue, color cast, whites look gray, srgb, stops, brand colors exact
  set_motion_blur: streaks, smear, shutter speed, strobing, sense of speed, fast things blur, too crisp in motion, propeller
  set_freestyle: outline, outlines, line art, ink, cartoon, toon, comic, anime, sketch, contour, cel, drawn look, black lines, technical drawing, npr, stylized
  set_output: >
    output folder, output path, where renders are saved, file format, exr, png, jpeg, tiff, 16 bit, 32 bit, multilayer, image sequence, render region, border, crop, burn in, timecode, stamp,
    frame number on image, slate, stereo, file naming
  object_render_flags: >
    shadow catcher, catch shadows, holdout, invisible to camera, cast shadow, no shadow, only shadow, not in reflections, ray visibility, still cast shadows, object id, composite on a photo, matte object
  view_layer: render passes, render layers, aov, depth pass, z depth, mist pass, normal pass, ao pass, separate foreground, light groups, material override, layers for compositing, nuke
  render_image: final render, render still, hero shot, beauty shot, high quality image, full resolution, f12, render this frame, render it, poster, single frame, final image
  render_object: isolated, on its own, by itself, product thumbnail, icon, sprite, cutout, catalog image, only this object, packshot
  render_animation: render the animation, all frames, render frames, render movie, render sequence, playblast, mp4, whole shot, whole timeline, render to video
  viewport_capture: screenshot, screen grab, what I see, my viewport, viewport
  inspect_image: look at image file, histogram, clipped, check exposure, view the render, open the exr, see texture, rendered frame, analyze image
  render_check: preflight, ready to render, sanity check, will it render, validate, before I submit, before rendering, check for problems, will it fail
  render_budget: >
    out of memory, vram, ram, gpu memory, will it fit, how long will it take, estimate render time, render cost, memory usage, too heavy for gpu, shrink textures
  render_job: overnight, render farm, submit, queue, in the background, while I sleep, keep working, batch render, all cameras, send to farm, kick off, weekend
  render_job_status: progress, how far along, is it done, finished yet, eta, time left, how is the render going, how many frames done, why did the render fail, render log, list jobs, queue status
  render_job_cancel: stop render, stop the job, remove job, remove the render, stop rendering

  # Compositing
  lens_effects: >
    bloom, glow, glare, lens flare, flare, vignette, dark corners, dark edges, film grain, add grain, chromatic aberration, halation, starburst, streaks, cinematic look, film look,
    dreamy, analog, vintage, too cg, too digital, photographic, post effects, halo
  compositor: compositing, comp, post processing, color grade, color correct the render, saturation, black and white, overlay, alpha over, sharpen, composite over, curves, sepia, lut
  cryptomatte_matte: mask, matte, id mask, isolate in post, object mask, selection for photoshop, grade separately, clown pass
  file_output: save passes, write passes, separate files, each pass, passes to folder, export passes, multilayer exr for compositor, aovs to disk

  # Exchange
  import_file: bring in model, load model, downloaded model, fbx, obj, stl, glb, gltf, usd, alembic, abc, svg, scan, from maya, from sketchfab, cad, open fbx, mixamo
  export_file: >
    unity, unreal, godot, game engine, game asset, three js, web viewer, 3d print, printing, printer, slicer, fbx, obj, stl, glb, gltf, usd, usdz, alembic, ar, to maya, houdini, substance painter, save as fbx,
    hand off, convert to, roblox
  append_assets: append, link library, from another blend, from another file, other file, reuse from old project, bring collection, linked
  list_assets: what is inside a blend, contents of file, peek inside, without opening
  search_assets: asset browser, my library, catalog, poly haven, polyhaven, free hdri, download texture, furniture, props, furnish, dress the set, kitbash
  add_asset: asset browser, from my library, poly haven, polyhaven, download hdri, place prop, furnish, dress the set

  # Video editing
  sequencer_info: what is on the timeline, list clips, list strips, show the edit, how long is the edit, vse
  sequencer_add_strip: >
    add clip, add footage, add music, soundtrack, song, voice over, narration, sound effect, title card, subtitles, caption, credits, lower third, watermark, logo on video,
    slideshow, image sequence to timeline, put on timeline, text over video, end card, edit clips together
  sequencer_add_effect: crossfade, cross dissolve, dissolve, transition, wipe, between clips, speed ramp, slow motion clip, speed up clip, timelapse, blur clip, adjustment layer, reverse clip
  sequencer_update_strip: >
    trim, trim clip, shorten clip, move clip, fade in, fade out, fade to black, volume, louder, quieter, too loud, too quiet, mute, music down, picture in picture, crop clip, out of sync, title text, opacity of clip, cut off the first seconds
  sequencer_split: cut clip, razor, blade, slice clip, split footage, cut in half, cut at frame
  sequencer_remove_strip: remove clip, remove music, remove shot from the edit, clear timeline, remove track, drop the clip
  sequencer_grade: >
    color grade, color correct footage, grade clip, teal and orange, warm footage, footage too dark, match shots, saturation of clip, lift gamma gain, black and white clip, eq, bass, reverb, pitch
  sequencer_meta: group clips, nest, compound clip, precomp, ungroup strips
  sequencer_timing: edit frame rate, timeline fps, edit resolution, fit timeline to clips, master volume, project settings of edit, vertical video
  sequencer_encode: codec, h264, h265, prores, webm, bitrate, compression, file too big, video quality, container, mov, crf
  sequencer_render: export video, final video, export the edit, deliver, youtube, mp4, final cut, frames to movie, master, with sound, render the edit
  sequencer_mixdown: export sound, sound only, wav, mp3, bounce the mix, soundtrack file, extract sound
  sequencer_proxy: proxies, playback stutters, laggy playback, choppy, scrubbing slow, 4k footage slow

  # Teams and scripts
  lease: lock, unlock, reserve, claim, nobody else touch, other agent, protect, exclusive, hands off, check out
  journal: history, log, who changed, who moved, who removed, what changed, what happened, audit, recent edits, what did you do
  wait_for_change: watch, notify me when, tell me when someone, until I finish editing, monitor the scene, listen for edits
  batch_job: in a worker, variants, variations as files, process another file, without touching my scene, headless, offline edit, many files
  batch_status: batch done, batch progress, batch finished
  batch_cancel: stop batch
  python: run script, bpy, code, snippet, execute
  run_operator: >
    menu command, bpy ops, built in command, separate by loose parts, separate, split mesh, fill holes, bisect, knife, symmetrize, purge orphans, unused data, make single user, make local,
    pack resources, quadriflow, tris to quads, bridge edge loops, dissolve edges, make instances real, mark seam
  describe_operator: operator arguments, operator options, what parameters does the operator take
