# How artists ask for the tools, for find_tool. Names, descriptions and parameters are searched too, so a tool needs
# only the words that those lack: what it is for, and the symptoms that it cures. Phrases stand between commas.

filler: >
  a about am an and any are as at be been being bit blender but can could did do does for from get give got had has have
  he her here him his how i im in into is it its just kind let like little ll m make me might my need now of ok on or our
  please quite re really s she should so some something sort t than that the their them then there these they thing
  this those to try us ve very want was we were will with would you your

particles: >
  after again all another around away back before behind between by cannot don doesn down each every everything go goes
  going isn keep less look looks more most much no not off one only other out over same see set shouldn still stay take
  through too up use way what when where which while who whole why without won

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
    what is in the scene, what file is open, overview, summary, which camera is active, what is selected,
    unsaved changes, how many objects, what am I looking at, which version, current frame, what render engine,
    what have we got, what's loaded, open right now, file name, which scene, which file, saved yet, renderer,
    what's selected, quick overview, status of scene, frame range
  list_objects: >
    what objects, which objects, all objects, list all lights, list cameras, list meshes, names of everything,
    find object by name, objects named, inventory, how many lights, everything called, how many cameras,
    how many meshes, which cameras, which lights, what lights, every light, every mesh, empties, anything called,
    anything named, name contains, in the name, object names, show list, locate object, is there a
  object_info: >
    how big is, how tall, how wide, dimensions, measure, size of, where is, position of, bounding box, tell me about,
    details of object, inspect object, which modifiers, face count, how many faces, triangles of, what bones,
    list bones, uv maps, custom properties, which constraints, who is the parent, how bright is the lamp, what lens,
    what material is on, how long is, how high, how far, height of, width of, real world size, measurements,
    coordinates of, scale of, rotation of, stack on, parented to, children of, vertex count, stats for, shape keys on,
    vertex groups on, has uvs, which collection is it in, what is on this object, deforms, wattage
  scene_report: >
    why, why is it dark, why does my scene render dark, render is black, all black, nothing shows, why is it slow,
    why so noisy, what is wrong, takes forever, slow render, not showing in render, missing in render,
    disappears in render, visible in viewport but not in render, does not render, heavy scene, heaviest, most faces,
    face count, biggest textures, what is eating memory, bottleneck, optimize, audit, inherited file,
    someone else's file, client's file, colleague, freelancer, understand this file, collection tree, hierarchy,
    structure, outliner, what is hidden, missing files, missing textures, pink, magenta, linked libraries, dependencies,
    problems, laggy, statistics, pure black, black render, f12 black, renders black, blank render, empty render,
    gray render, wrong, weird, strange, odd, mess, messy, so heavy, heavy file, huge file, bloated, file size,
    gigabytes, slows, slowing down, lag, crawls, chugs, choking, hogging, culprit, offender, highest triangle count,
    triangle count, tri count, polycount, dense, how heavy, 8k textures, oversized textures, still shows up in render,
    render does not match viewport, different from viewport, vanished, vanishes, gone, ghost, mystery, stray,
    unexpected, instead of my scene, lights do nothing, no effect, figure out, make sense of, got this file,
    handed over, received, bought, marketplace, rundown, lowdown, explain scene, health, what renders, actually renders,
    external files, depends on, render time, minutes per frame, hours per frame, suddenly, too dark, so dark, doubled,
    excluded, how is it organized, collections, why so slow, what is heavy, polygon count, what is in this file,
    does not show up in the render, diagnose the scene, texture memory
  relink_files: >
    pink, magenta, purple textures, missing textures, missing files, broken paths, broken link, moved the folder,
    renamed folder, repath, remap, fix paths, reconnect, find missing, reload, refresh texture, updated texture,
    repainted, edited in photoshop, stale, old version of texture, library updated, reload library, swap file,
    cannot find file, relocate, everything is pink, hot pink, bright pink, went pink, turned purple, textures broke,
    textures gone, lost textures, cannot be found, can't be found, not found, library missing, missing library,
    linked library, placeholder, moved project, moved textures, another drive, d drive, old drive, absolute paths,
    texture paths, point textures, new location, new folder, update image, refresh, re read, resaved, overwrote,
    saved over, on disk, not updating, latest version, newer version, swap texture, replace texture file, v2,
    hdri missing, pink textures, purple, find missing files, refresh image, swap texture file
  search_blender: >
    what is it called, where is the setting, which setting, is there a setting, is there an option, is there a node,
    which node, node for, name of property, property name, which operator, api, docs, documentation, manual, look up,
    what does it mean, what does it do, data path, rna, what does blender call, called now, where did it go, renamed in,
    where is the option, where is the checkbox, does blender have, any node that, which property, what controls,
    path for, identifier, meaning of, tooltip, equivalent of, what is the setting called, name of the operator,
    which node does
  get_properties: >
    read value, what is the value, current setting, what is it set to, check setting, look up, custom property,
    what are the options, data path, how many samples, what exposure, what is set, currently set, current value,
    right now, read back, read out, query, is it enabled, is it turned on, value of
  set_properties: >
    change setting, set value, toggle, checkbox, turn on, turn off, edit the text, change the text, wording, typo,
    custom property, assign world, several settings, simplify, units, any property, unit scale, metric, imperial,
    millimeters, centimeters, inches, gravity, fake user, backface culling, text say, reword, spelling, display as,
    lock transform, max subdivision, texture limit, wording of the title, title say, change the title,
    change the wording, text object says, rewrite the text
  add_primitive: >
    cube, sphere, ball, cylinder, cone, plane, torus, donut, monkey, suzanne, grid, circle, disc, floor, ground plane,
    wall, block out, blockout, greybox, basic shape, add a box, pillar, column, ring, icosphere, placeholder, table top,
    crate, drop a cube, throw in, stand in, proxy shape, rough out, plinth, pedestal, podium, platform, slab, orb,
    globe, planet, tire, card, bounce card, backdrop plane, something to stand on, ground, uv sphere, test object, room
  add_empty: >
    null, locator, pivot object, helper, controller, target to aim at, reference image, blueprint,
    background image to model from, dummy, handle, add null, axis, gizmo, marker object, focus target, anchor point,
    control object, concept art, orthographic reference, trace over, turnaround drawing, ref
  add_text: >
    3d text, letters, lettering, word, typography, font, sign, logo text, write, spell, says, extruded title,
    name in 3d, extruded letters, 3d title, 3d type, brand name, numbers, digits, headline, signage, neon sign,
    engraved, wordmark, hello, caption in scene, floating text
  add_camera: >
    new camera, second camera, another camera, another angle, no camera, shot from, add viewpoint, extra camera, cam,
    close up camera, wide camera, overhead camera, top down camera, reverse angle, b cam, set up a shot,
    alternate angle, camera at
  set_camera: >
    move camera, aim camera, point camera at, frame the shot, reframe, camera closer, pull back, low angle, high angle,
    zoom in, zoom out, wider, tighter, focal length, mm lens, switch camera, active camera, clipping,
    far objects cut off, disappear in the distance, eye level, close up, camera higher, camera lower, composition,
    dutch tilt, dutch angle, roll the camera, horizon crooked, level, cam, worm's eye, bird's eye, overhead, top down,
    over the shoulder, hero angle, three quarter, back up, step back, punch in, cropped, head cut off, out of frame,
    in frame, fit in frame, headroom, rule of thirds, center in frame, off center shot, longer lens, wider lens, 35mm,
    50mm, 85mm, 24mm, 100mm, 135mm, 200mm, 18mm, too much perspective, distorted face, compress, clip end, clip start,
    near clip, far clip, sliced, distant mountains disappear, use this camera, main camera, looking at
  add_light: >
    add sun, sunlight, spotlight, spot, point light, area light, bulb, candle, torch, flashlight, softbox, street light,
    another light, backlight, rim light, fill light, practical, moonlight, window light, illuminate, put a light,
    catchlight, eye light, kicker, hair light, edge light, strip light, ring light, uplight, downlight, headlights,
    headlamp, lantern, chandelier, sconce, desk lamp, streetlamp, firelight, fireplace, campfire, tv glow, neon light,
    colored lights, rgb, cyberpunk, gel, gobo, blinds, cookie, stage light, searchlight, portal, bounce light,
    top light, overhead light, underlight, silhouette, separate from background, lift shadows, shadow side, no lights,
    some light, light from, sun through window, rembrandt, accent, highlight on, more light, chiaroscuro, police lights,
    ceiling
  set_light: >
    light brighter, light darker, too dark, too bright, light intensity, watts, power, turn up the light,
    turn down the light, light color, warmer light, cooler light, color temperature, kelvin, soft shadows,
    harsh shadows, hard shadows, sharp shadows, light too strong, light too weak, aim the light, cone angle, beam,
    sun angle, sun strength, key light, ies profile, dim the light, hotspot, hot spot, glaring, blinding, nuclear,
    too hot, overpowering, blasting, barely visible light, weak, punch up, crank, boost, knock down, tone down,
    dial back, dial down, halve, double the power, wattage, lumens, 3200k, 2700k, 5600k, 6500k, 4000k, 3000k, tungsten,
    daylight balanced, candlelight, amber, bluish, tint light, gel, teal, colored lights, bulbs, moody, moodier,
    low key, high key, diffuse, feather, penumbra, shadow edge, crisper shadows, blurry shadows, wrap, falloff, spread,
    spot size, tighten cone, narrow beam, widen beam, focus the spot, light size, radius, rim, fill, kicker,
    point the light, move the light, swing, light direction, raking, no shadows from light, turn off light, sun,
    spotlight, softbox
  transform_object: >
    move, rotate, scale, resize, turn, bigger, smaller, position, place, put, nudge, shift, raise, lower, lift, left,
    right, up, down, twice the size, half the size, degrees, tilt, flip upside down, shrink, taller, floating,
    sit on the floor, closer, further, face the other way, scoot, slide, push, drag, bump up, hovering, sinking, sunk,
    clipping into, intersecting, poking through, on top of, next to, on the table, on the ground, line up, align,
    center it, to the origin, world center, stand upright, lying on its side, sideways, facing backwards, wrong way,
    turn around, spin it, way too big, way too small, giant, microscopic, scale up, scale down, percent, meters, cm,
    stretch, flatten, squish, wider, along x, along y, along z, x axis, z axis, forward, backward, apart
  update_object: >
    rename, call it, name it, hide, unhide, show again, visible, visibility, parent, unparent, child of, attach,
    move together, hide from render, hide in viewport, detach, proper names, sensible names, naming, name, relabel,
    should be called, get it out of the way, out of sight, temporarily, bring it back, reveal, don't render,
    leave out of render, still shows up, hid, eye icon, camera icon, renderable, cutter, stick to, goes with,
    rides along, follow the parent, clear parent, glue, hierarchy
  duplicate_object: >
    copy, another one, second one, more of, instance, linked duplicate, few copies, replicate, dupe, one more, another,
    twin, identical, same again, shift d, alt d, pair, spare copy, three more, side by side
  delete_objects: >
    remove, remove object, remove default cube, clear the scene, take out, throw away, remove everything, lose the,
    scrap, junk, leftover, get rid, bin it, toss, don't need, wipe, default cube, remove the camera, remove lights,
    remove empties
  select_objects: >
    select, deselect, selection, pick, highlight, select all, make active, grab all, grab everything, select every,
    all the lights, invert selection, clear selection, nothing selected
  create_collection: >
    new collection, group, organize, outliner folder, tidy outliner, collection called, collection for, sub collection,
    nested collection
  move_to_collection: >
    put in collection, group objects, sort into, organize, tidy, file under, into collection, belongs in, shove,
    stick in collection, own collection, outliner mess, clean outliner
  update_collection: >
    hide collection, exclude collection, rename collection, turn off collection, disable collection, enable collection,
    unhide collection, whole group, mute collection, switch off collection, untick, collection visibility,
    whole collection, entire collection, collection from render, collection back on, background set
  scenes: >
    new scene, switch scene, second scene, copy scene, other scene, list scenes, remove scene, another scene,
    separate scene, alternate version, duplicate scene, jump to scene, go to scene, rename scene, how many scenes
  new_file: >
    start over, start fresh, from scratch, blank scene, empty file, clean slate, reset everything, wipe everything,
    fresh file, blank canvas, start again, scrap it all, brand new, empty scene
  open_file: >
    open, load file, open blend, reopen, revert to saved, load scene, yesterday's file, load up, pull up, open up,
    open the shot, last saved, reload the file, previous version, throw away changes, back to saved, dot blend, v03
  open_project: >
    workspace, new project, start a project, switch project, project folder, new job, set up project, folder structure,
    project called, client project, resume project
  save_file: >
    save, save as, save a copy, save version, increment, write to disk, keep my work, ctrl s, hit save, version up,
    next version, incremental, new name, v2, v02, v003, save progress, before we lose, write out the blend
  snapshot: >
    backup, restore point, safety copy, save state, go back to earlier version, before I try, before risky, restore,
    bookmark, return later, stash, checkpoint, just in case, save point, remember this state, keep this version,
    come back to, how it was, this morning, an hour ago, earlier state, before we mess, named version, safety net,
    roll back, revert
  transaction: >
    rollback, roll back, checkpoint, commit, all or nothing, experiment, try and throw away, begin, ditch them all,
    if it's bad, if I don't like, try these changes, trial, sandbox, tentative, keep or discard, keep those changes,
    abandon, as one, scrap those changes
  undo_redo: >
    undo, redo, go back, take that back, oops, mistake, revert last change, ctrl z, put it back, never mind,
    accidentally, nope, no wait, that was worse, scratch that, reverse that, step back, last step, last thing,
    last three, liked it before, didn't mean, whoops, bring back what I deleted, revert, redo that
  render_preview: >
    show me, let me see, how does it look, what does it look like, quick look, test render, quick render, draft,
    thumbnail, wireframe, clay, topology, front side top, from above, from behind, from the side, several angles,
    all sides, different views, contact sheet, several frames, check the animation, turnaround sheet, without materials,
    gray shaded, peek, have a look, take a look, lemme see, eyeball, glance, sneak peek, rough render, low res, lowres,
    fast render, cheap render, how's it looking, so far, preview, four up, orthographic views, other side, back of it,
    underneath, silhouette check, edge flow, wires, no textures, untextured, matcap, key poses, filmstrip, storyboard,
    few frames, spot check

  # Files, hosts and the tools themselves
  upload: >
    send file, send to host, from my laptop, from my computer, push, sync, copy to host, transfer, send textures,
    from my desktop, my drive, my pc, onto the host, over to, up to, send over, ship, get onto, host doesn't have,
    not on the host, local folder
  download: >
    fetch, bring back, bring home, to my laptop, to my computer, pull, copy back, retrieve, send me, grab the renders,
    transfer, onto my, to my desktop, to my pc, my drive, my disk, give me the file, hand me, bring over, collect,
    send back, get the frames, finished frames, get the exrs, local copy
  hosts: >
    which hosts, switch host, other host, available hosts, use the gpu box, list hosts, different computer,
    attached window, what computers, rigs available, nodes available, beefy, office pc, studio pc, cloud, rented, 4090,
    work on other, which blender, connected to
  diagnose: >
    connection, cannot connect, not responding, offline, nothing works, ssh, link down, timeout, health check,
    troubleshoot, is the host up, which gpu, gpu detected, unreachable, alive, can't reach, can't connect, disconnected,
    dropping, dead, down, no response, not answering, are you there, still there, ping, latency, erroring,
    everything fails, see the gpu, graphics card, what gpu, busy
  restart_blender: >
    frozen, hung, hangs, stuck, crashed, unresponsive, reboot, force quit, locked up, locked, wedged, spinning,
    beachball, not responding, kick it, bounce blender, relaunch, runaway, turn it off and on, stalled
  storage: >
    disk space, disk full, free space, out of space, clean up old files, old renders, cache, how much room,
    files on the host, drive full, running low, eating disk, taking up space, gigs, purge old, clear out, housekeeping,
    no space left, temp files, room left
  install_addon: >
    plugin, extension, install add on, connect my window, addon zip, my own blender, my open blender, my blender window,
    gui, set up the plugin, update plugin, bridge
  wait: >
    wait until done, wait for render, still running, finish, let me know when done, block until, hang on, hold on,
    hold until, sit tight, tell me when finished, once it's done, ping me, until it finishes
  skills: >
    what can you do, capabilities, tool groups, list tools, what else can you, what are you able, features, abilities,
    toolsets, what tools
  enable_skill: load tools, more tools, turn on tools
  disable_skill: unload tools, fewer tools, too many tools
  run: many steps, in one go, sequence of commands, several edits at once, bulk
  run_program: >
    loop, for each, for every, every object, script without python, javascript, batch rename, rename all, automate,
    procedurally, conditional, randomize each, in a circle, in a grid, all of them, hundreds of objects, each one,
    every one, prefix, suffix, numbered, sequentially, 001, mass rename, proper names, random rotation, randomize,
    if it has, evenly spaced, iterate

  # Modelling
  add_modifier: >
    subdivision surface, subsurf, subd, mirror, symmetrical, symmetry, array, repeat in a row, boolean, cut a hole,
    punch a hole, drill, carve, subtract, hollow, solidify, thickness, paper thin, decimate, reduce faces, face count,
    low face, too dense, lod, simplify mesh, remesh, retopology, voxel, displace, bend, twist, taper, warp, deform,
    lattice, shrinkwrap, screw, lathe, revolve, wave, ripple, ocean, sea, triangulate, wire cage, blocky, smooth out,
    rounder, non destructive, fence, stairs, bumpy terrain, hills, sub d, catmull clark, turbosmooth, other half,
    both sides, mirrored, symmetric, row of, line of, radial, around the hub, in a circle, spokes, posts, planks,
    chain links, repeat, hole, cut out, cutout, window opening, doorway, slot, notch, hollow out, shell, wall thickness,
    give it thickness, thin, no thickness, fewer faces, too many faces, lighter mesh, reduce, crunch, triangle budget,
    tris, 5k, 10k, photogrammetry, scan too heavy, retopo, even topology, watertight, wrap onto, conform,
    hug the surface, project onto, curl, arch, bend along curve, spiral, spring, thread, vase, bottle, wine glass,
    goblet, turn a profile, lumpy, roughen, craggy, terrain, mountains, dunes, displacement, waves, water surface,
    weighted normals, lattice cage, build up, explode, skin modifier, cage, smoother, jagged silhouette, angular,
    bevel modifier
  update_modifier: >
    change modifier, subdivision level, lower subdivision, array count, reorder stack, modifier order,
    turn off modifier, disable modifier, bevel width, modifier settings, decimate ratio, before the bevel, after the,
    above the, below the, top of stack, bottom of stack, move modifier, stack order, fewer subdivisions,
    more subdivisions, subsurf level, subd level, render levels, viewport levels, level 2, array, more copies, spacing,
    offset, mirror axis, wrong axis, clipping, solidify thickness, thinner, boolean solver, exact, segments,
    displacement strength, mute modifier, toggle, hide modifier, too strong
  remove_modifier: >
    remove subdivision, remove subsurf, remove mirror, take off modifier, remove array, remove bevel, take off,
    strip modifier, lose the subsurf, drop the, remove boolean, remove solidify, remove decimate, no more subdivision,
    without subsurf
  apply_modifier: >
    collapse stack, bake modifier, permanent, apply mirror, apply subdivision, apply boolean, finalize, commit modifier,
    bake in, bake down, freeze modifier, flatten stack, make real, for good, lock in, apply array, apply subsurf,
    apply decimate, apply all, collapse
  describe_modifier: >
    what modifiers exist, modifier options, which settings does the modifier have, available modifiers,
    what can the modifier do, modifier parameters, options on, knobs, which modifiers are there, list modifiers,
    settings available
  apply_transforms: >
    apply scale, apply rotation, freeze transforms, reset scale, zero out, uneven scale, non uniform, scale to one,
    ctrl a, reset xform, bevel uneven, lopsided, wider on one side, bevel stretched, skewed, scale isn't 1, unapplied,
    negative scale, 0 01, weird scale, freeze, bake scale, bake rotation, clean transforms,
    reset rotation without moving
  set_origin: >
    pivot, pivot point, center origin, origin to bottom, base, hinge, rotates around wrong point, off center, anchor,
    recenter, orange dot, origin, swings from, swing on, pivots around, door hinge, wobbles off axis, spins off center,
    center of mass, at the feet, miles away, far from mesh, axis point
  join_objects: >
    combine, merge objects, one object, single mesh, one mesh, fuse, merge parts, pieces together, unite, ctrl j,
    single object, one piece, all parts, stick together, glue together, consolidate, attach, flatten into one
  convert_to_mesh: >
    text to mesh, curve to mesh, editable mesh, real geometry, turn into faces, edit the letters, meshify, metaballs,
    to polygons, into mesh, actual geometry, polygonize, edit vertices of text
  scatter: >
    forest, trees, woods, rocks, pebbles, stones, boulders, grass, meadow, field of flowers, bushes, foliage, plants,
    crowd, sprinkles, leaves on the ground, debris, litter, populate, distribute, sprinkle, spread, strew,
    cover the ground, all over, across the terrain, randomly, random placement, hundreds, thousands, lots of, hillside,
    landscape, gravel, pine, pines, shrubs, weeds, daisies, wildflowers, lawn, turf, mushrooms, seashells, rubble,
    trash on the street, cigarette butts, autumn leaves, fallen leaves, seeds, sesame, crumbs, droplets, water drops,
    condensation, beads, greebles, rivets, audience, dot around, pepper, fill the field, fill the hill, vegetation,
    undergrowth, jungle, orchard, instances
  add_mesh: >
    custom mesh, custom shape, from coordinates, from points, point list, from data, pyramid, prism, wedge, ramp,
    triangle, star, hexagon, floor plan, outline, heightmap, build geometry, these points, these coordinates,
    given vertices, csv, survey, footprint, trapezoid, tetrahedron, octagon, gable, roof shape, l shaped, irregular,
    math surface, by hand
  add_curve: >
    bezier, spline, path, cable, wire, rope, pipe, hose, tube, vine, nurbs, draw a line, spiral, road, rail, neon tube,
    cord, power lines, telephone wire, string, thread, noodle, tentacle, handrail, railing, garden hose, motion path,
    guide, arc, squiggle, stroke, branch, trail, ductwork, lace, strand
  set_curve: >
    curve thickness, thicker cable, thinner, curve does not render, sweep, profile, taper, ribbon, cap ends,
    close the curve, pipe radius, fatter, fat, chunkier, skinnier, too thin, too thick, hose, cable, wire, rope, pipe,
    tube, diameter, girth, pointy end, tip, tapered, open ends, end caps, flat strip, curve invisible, curve jagged,
    smoother curve, curve resolution, loop the curve, cross section, molding, fill the shape, svg thickness
  mesh_select: >
    select faces, select edges, select vertices, top faces, pick faces, facing up, edge loop, part of the mesh,
    grab faces, pointing up, upward, pointing down, bottom faces, side faces, front face, upper half,
    all vertices above, below z, mark, just the top, faces with material
  mesh_extrude: >
    pull out face, push out, extend faces, raise faces, pull up, protrude, extrusion, pull the top, pull walls up,
    push in, sink the face, grow a, chimney, stick out, outward
  mesh_inset: >
    panel, border, frame inside a face, recess, window frame, rim, lip, margin, inner face, smaller face inside, bezel,
    groove, panel lines, inset faces
  mesh_bevel: >
    chamfer, round edges, rounded corners, soft edges, edges too sharp, razor, fillet, catch highlights, round off,
    knife sharp, sharp corners, hard corners, soften corners, take the edge off, break the edges, edge highlight,
    worn edges, radius corners, ease edges
  mesh_subdivide: >
    more geometry, more faces, more vertices, loop cuts, denser mesh, add detail, mesh resolution, tessellate,
    not enough geometry, more topology, more cuts, more resolution, more segments, chop up, dice, denser, extra loops
  mesh_merge: >
    remove doubles, merge by distance, weld, duplicate vertices, overlapping vertices, clean up mesh, close gaps, seams,
    doubles, doubled, stacked vertices, coincident, unwelded, split seams, cracks, disconnected faces, stitch,
    fuse vertices, non manifold, loose triangles
  mesh_normals: >
    flip normals, recalculate normals, inside out, inverted, flipped faces, backface, black patches, face orientation,
    shading artifacts, red faces, normals, see through faces, missing faces in unity, faces invisible from outside,
    dark splotches, weird shading, pointing inward, wrong way faces, reversed, culling
  mesh_shade: >
    shade smooth, auto smooth, flat shading, faceted, facets, see the faces, low face look, hard edges,
    smoothing groups, blocky shading, disco ball, golf ball, choppy surface, visible polygons, chunky, lowpoly,
    smooth shading, melted, blobby, gummy, mushy, keep edges crisp, by angle, crease, banded cylinder
  mesh_geometry: >
    vertex positions, vertex coordinates, read mesh data, list vertices, topology data, dump points,
    coordinates of vertices, corner positions, raw data, vertex list, face indices, where are the vertices
  mesh_set_vertices: >
    move vertex, drag points, reshape, sculpt, push vertices, set vertex coordinates, move corner, nudge vertex,
    pull corner, lift corner, snap vertices, flatten vertices, tweak points, vertex 12
  build_geometry_nodes: >
    geometry nodes, procedural modeling, generator, parametric, node setup for geometry, instance on points,
    geometry nodes setup, geonodes, gn, mograph, cloner, effector, motion graphics, grid of cubes, rippling, abstract,
    procedural fence, procedural building, procedural stairs, growth, grow vines, ivy, voxelize, plexus, proximity,
    dissolve into, distribute points, point cloud
  set_geometry_inputs: >
    geometry nodes input, exposed parameter, slider, generator settings, modifier input, seed, density input,
    procedural parameters, generator, more floors, stories, building generator, tree generator, fence generator,
    rock generator, reroll, different seed, new seed, another variation, geonodes, gn modifier, density, denser,
    sparser, fewer, knobs, controls on the modifier, number of steps, procedural asset, exposed

  # Materials
  create_material: >
    new material, shader, gold, chrome, silver, copper, brass, steel, metal, glass, plastic, rubber, ceramic, porcelain,
    car paint, velvet, fabric, skin, wax, water, ice, glow, emissive, neon, red, blue, green, yellow, white, black,
    orange, purple, paint it, color it, matte, see through, wood material, diamond, mirror, bathroom mirror, aluminum,
    aluminium, bronze, iron, titanium, brushed metal, anodized, rose gold, pearl, jade, crystal, gem, ruby, emerald,
    acrylic, resin, silicone, latex, vinyl, satin, silk, felt, suede, cloth material, clay material, chalk, paper,
    cardboard, milk, honey, wine, whiskey, juice, chocolate, gummy, candy, soap bubble, iridescent, lava, led, glowing,
    lightsaber, frosted glass, tinted glass, piano black, lacquer, enamel, candy paint, look like, made of, out of,
    pastel, pink, brown, beige, no material, basic material
  set_material: >
    change color, recolor, shiny, shinier, glossy, glossier, less shiny, too shiny, matte, dull, rough, rougher,
    reflective, mirror finish, metallic, transparent, see through, opacity, translucent, glow, emission, wet, frosted,
    polished, plasticky, looks like plastic, subsurface, clear coat, red, blue, green, yellow, white, black, orange,
    purple, rename material, darker material, ior, clearcoat, varnish, lacquer, sss, waxy, fleshy, skin, lifelike,
    sheen, fuzz, specular, spec, gloss, shine, too reflective, less reflective, blurry reflections, sharper reflections,
    greasy, oily, sweaty, damp, rain soaked, dry, chalky, satin, semi gloss, more metal, cloudy glass, clearer glass,
    milky, refraction, semi transparent, ghostly, alpha, glow brighter, glow more, emit, neon brighter, base color, hue,
    shade of, deeper, paler, saturated, navy, pink, brown, beige, teal, hex, pantone, paint, paint color, walls,
    instead of blue, looks fake, cheap
  assign_material: >
    apply material, put material on, same material, swap material, replace material, use material on, material slot,
    second material on faces, give it the, use the, slap, stick the material, wrong material, copy material,
    reuse material, share material, existing material, onto the, these faces, selected faces, different material,
    match the material
  list_materials: >
    which materials, all materials, unused materials, how many materials, what materials, what shaders, which shaders,
    shaders in this file, materials in this file, orphan, duplicate materials, material names, palette,
    is there a material
  material_info: >
    how is the material built, inspect material, show shader, what textures does it use, material settings,
    read material, material looks weird, material look so, what's driving, what's in the material, breakdown,
    roughness value, how was it made, what maps, why is material
  create_pbr_material: >
    texture set, texture maps, texture pack, downloaded textures, textures from a folder, albedo roughness normal,
    megascans, quixel, ambientcg, poliigon, substance export, hook up maps, scanned material, udim, realistic material,
    wood material, maps, unzipped, zip of textures, texture folder, basecolor, diffuse, orm, arm map, painter, wire up,
    plug in all, load all the maps, set up maps, tileable, photoscan, 4k maps, textures com
  load_image_texture: >
    image texture, put image on, map a photo, label, decal, logo on, sticker, poster, painting, screen, normal map,
    bump map, roughness map, albedo, alpha map, jpg, png texture, tiling, texture too big, wrap image, artwork,
    packaging, print, book cover, album cover, billboard, tv screen, phone screen, monitor, wallpaper, picture frame,
    canvas, earth map, globe, use this image, as base color, as roughness, height map, opacity map, emission map,
    cutout leaves, triplanar, box mapping, repeat texture, tile it, graffiti, tattoo, flag design
  procedural_texture: >
    wood, wood grain, wood material, marble, stone, rock, concrete, brick, tiles, checker, checkerboard, stripes,
    voronoi, noise texture, gradient, rust, rusty, dirt, dirty, grunge, scratches, wear, worn, weathered, aged,
    imperfections, too clean, too perfect, bumpy, surface detail, pattern, variation, leather, cracks, moss, smudges,
    no image, without textures, speckle, granite, terrazzo, plaster, stucco, asphalt, sand, orange peel, hammered,
    dents, pores, wrinkles, scales, cells, veins, camo, polka dots, plaid, tile floor, brick wall, bricks, mortar,
    fingerprints, grime, stains, patina, dusty, mottled, blotches, break up, breakup, uniform, too flat, too smooth,
    too even, roughness variation, micro detail, subtle bump, some texture, chipped, cloudy, streaky
  unwrap_uv: >
    uv, uvs, unwrap, stretched texture, distorted texture, smeared, uv layout, smart project, lightmap,
    texture coordinates, no uvs, islands, stretching, streaking, warped, squashed, smearing, texel density, seams,
    uv map, overlapping uvs, second uv, pack islands, cube projection, cylinder projection, ready for substance,
    ready for painting, texture looks wrong, one solid color, checker distorted, wrong direction
  node_tree_info: >
    show nodes, list nodes, what nodes, what is inside the node group, how is it wired, how is it set up,
    read the graph, explain node setup, geometry nodes tree, world nodes, what is connected, what is plugged,
    which node groups, shader tree, walk me through, compositor tree, spaghetti, node mess, what does this group do,
    what's going on in, trace, feeding, going into, comes from, dump nodes, look inside, inspect nodes,
    understand nodes, how does it work, explain shader, material looks weird, which nodes
  edit_node_group: >
    new node group, group input, group output, expose, expose parameter, add slider, add input, add socket, interface,
    reusable, rename input, default value, group these nodes, promote, publish, control from modifier, adjustable,
    add a knob, add control, parameter, min max, remove input, group sockets, package nodes, wrap in group
  add_node: >
    add shader node, add color ramp, add mix node, insert node, math node, add node to group, drop in a node, throw in,
    need a node, mapping node, hue saturation node, bump node, fresnel node, ao node, rgb curves, ramp, map range,
    noise node, voronoi node, mix shader, object info node
  set_node: >
    change node, node value, node in a group, inside the node group, node setting, mute node, color ramp, blend mode,
    math operation, geometry node value, world node, factor, voronoi scale, noise scale, noise detail, distortion,
    mapping, texture scale, texture rotation, rotate texture, shift texture, offset texture, tiles too big, tiling,
    repeats too much, bricks smaller, pattern finer, grain direction, runs the wrong direction, bump too strong,
    bump strength, normal strength, ramp stops, tighten ramp, ramp contrast, mix factor, multiply, overlay, bypass,
    mute, unplug, disconnect, unhook, cut the link, non color, color space, less rust, more rust, less dirt,
    dirt amount, inside the group, crank up, node
  link_nodes: >
    connect nodes, plug into, wire, hook up, socket, rewire, feed, noodle, disconnect, unplug, connect, plug, route,
    pipe into, drive roughness with, into roughness, into base color, into the factor, mix factor, into alpha,
    into normal, to the output, output to, not connected, isn't plugged, hook, patch
  remove_node: >
    remove shader node, take node out, lose the node, unused node, stray node, dead nodes, pull out node, drop node,
    remove ramp, remove bump node
  build_node_graph: >
    node tree, shader network, custom shader, node setup, toon shader, mix two shaders, node group, hologram, fresnel,
    volume shader, cel shader, cel shading, toon, iridescent, thin film, oil slick, pearlescent, holographic, x ray,
    force field shader, dissolve shader, edge wear, pointiness, curvature, cavity dirt, snow on top, moss on top, slope,
    by height, blend two materials, mix materials, layered, random color per object, each copy, different color,
    color variation, per instance, gradient along, two sided, backface, light path, camera rays, hide hdri, gobo,
    caustic pattern, volumetric cloud, absorption, halftone, rim glow, starfield, stars, nebula, flakes,
    from scratch shader, whole graph
  set_viewport_shading: >
    solid view, material preview mode, rendered view, viewport mode, viewport wireframe, textures in viewport,
    can't see textures, viewport gray, lookdev, look dev, switch viewport, solid mode, rendered mode, wireframe mode,
    material preview, live render
  bake_texture: >
    bake, bake normal map, bake ambient occlusion, bake ao, bake lighting, lightmap, bake procedural to image,
    bake maps, texture for game engine, bake down, bake out, flatten material, bake to texture, bake shadows,
    bake diffuse, bake roughness, ao map, occlusion map, high to low, atlas, into an image, to a png, baked lighting

  # Animation
  insert_keyframe: >
    animate, key, set key, keyframe position, move over time, from frame to frame, bounce, spin, fade over time,
    animate light, animate color, open the door, jump, fly, grow, slide, over seconds, rise, at frame, blink on and off,
    pop in, appear, appears, disappear at, vanish, pop up, pops, on frame, by frame, between frames, over time,
    gradually, slowly, fade in object, fade out object, lights come on, switch on at, dim over, ramp up, pulse,
    squash and stretch, anticipation, landing, hop, bouncing ball, roll across, travel, drive across, swing open,
    lid opens, close the, unfold, rotate 360, full turn, scale up from zero, logo reveal, exploded view, fly in,
    take off, rack focus, focus pull, zoom over time, vertigo, key it, key the, hold pose, color change over, timelapse,
    animated
  list_keyframes: >
    what is animated, show keys, which frames have keys, see animation curves, graph editor, dope sheet, is it animated,
    any keys, any animation, keyed, when does it start, when does it move, where are the keys, why does it move,
    moving by itself, snaps back, jumps back, fcurves, drivers on, last key
  move_keyframes: >
    retime, slow down animation, speed up animation, too fast, too slow, moves too fast, delay, start later, earlier,
    offset animation, stagger, timing, twice as fast, half speed, stretch animation, slow motion, shift keys,
    in reverse, reverse, backwards, play backwards, rushed, drags, sluggish move, happens too early, too late, too soon,
    later, sooner, push back, slide keys, frames later, frames earlier, scale keys, compress timing, twice as long,
    take longer, speed up, slow down, slower move, faster move, line up with beat, cascade, snappier timing
  delete_keyframes: >
    clear animation, remove keys, stop moving, stop animating, static, remove animation, hold still, wipe animation,
    strip animation, unkey, stray key, rogue key, bad key, extra key, remove keyframe, freeze in place, stay put,
    stay still, shouldn't move, remove driver, no animation
  set_interpolation: >
    ease in, ease out, easing, linear, constant speed, robotic, mechanical, stiff motion, stepped, abrupt, jerky,
    smooth motion, overshoot, elastic, bouncy, snappy, slows down at the end, stop motion, tangents, floaty, mushy,
    sudden stop, starts suddenly, stops dead, jarring, slow in, slow out, accelerate, decelerate, speeds up and slows,
    even speed, steady, uniform speed, hitch, pause at loop, blocking, splined, spline, bezier, hold keys, constant,
    springy, settle, snap, curves, glide, gentle stop, weight
  add_fcurve_modifier: >
    loop, loop forever, repeat animation, cycle, cyclic, camera shake, handheld, shaky, jitter, wiggle, wobble, flicker,
    vibrate, tremble, random motion, on twos, endless, hover, bob, bobbing, float up and down, sway, swaying,
    rock back and forth, oscillate, sine, pendulum, breathing, idle, pulsing, throb, shake, earthquake, rumble,
    impact shake, turbulence, candle flicker, flickering, faulty, strobe, keep spinning, spin forever, indefinitely,
    continuously, walk cycle, ping pong, seamless loop, extrapolate, documentary feel, organic motion, choppy on purpose
  add_driver: >
    expression, drive, driven by, link properties, one value controls another, depends on, gears, wheel turns with,
    slider controls, automatically, tied to, formula, as it moves, as the car moves, based on, according to,
    proportional, linked to, hook to, controlled by, control with, one slider, master control, follows the value, ratio,
    in sync, cogs, clock hands, wheels roll, when the arm bends, distance, frame number, sin, spin without keys, fan,
    propeller, hover, bob
  add_constraint: >
    track to, always look at, keep pointing, always face, follow target, camera follows, eyes follow, ik,
    inverse kinematics, copy rotation, copy location, limit rotation, child of, hold in hand, pick up, stick to,
    lock to, billboard, aim at, locked on, lock onto, stay pointed, keep in frame, keep looking, track the, tracking,
    follow the, spotlight follows, head follows, look at, face the camera, plant feet, foot ik, pole target,
    hyperextend, bend backwards, limit, clamp rotation, only rotate, can't go below, stay on ground, sword, grab, carry,
    attach to hand, attach to bone, piston, stretch to, damped track, mimic, match rotation
  update_constraint: >
    constraint influence, change target, disable constraint, chain length, weaken, half influence, blend ik, ik fk,
    ik chain, pole angle, retarget, track different, wrong axis, flipping, mute constraint, fade constraint,
    constraint too strong, loosen
  remove_constraint: >
    stop tracking, stop following, unconstrain, release, remove ik, take off constraint, track to off, track to,
    stop looking at, free the camera, unlock camera, let go, detach, clear constraints, no longer follow
  describe_constraint: >
    what constraints exist, constraint options, available constraints, constraint parameters,
    which constraints are there, list constraints, options on ik, what can the constraint do
  follow_path: >
    along a curve, along a path, drive along road, on rails, track, trajectory, route, fly through, travel along spline,
    flythrough, down the road, along the track, along the spline, follow the curve, ride, roller coaster, train,
    racetrack, flight path, walkthrough, conveyor, orbit path, bank, corridor
  add_armature: >
    rig, rigging, skeleton, bones, joints, spine, bone chain, poseable, rig character, simple rig, quick rig, biped,
    quadruped, add bones, tail bones, arm bones, finger bones, robot arm, articulate, posable, metarig
  parent_to_armature: >
    skin, skinning, bind, automatic weights, attach mesh to rig, mesh does not follow bones, bind to skeleton,
    body stays, mesh stays, stays put, stays behind, bones move, doesn't deform, not deforming, rig does nothing,
    auto weights, hook to rig, connect to rig, clothes follow, attach to skeleton, skin mesh
  pose_bone: >
    pose, raise arm, bend knee, elbow, turn head, wave hand, leg, finger, rotate bone, t pose, character sit, tail, jaw,
    arm up, arms down, lift leg, tilt head, nod, look left, fist, curl fingers, point finger, crouch, kneel, lean,
    slouch, sitting, stance, hips, shoulder, wrist, neck, spine, knee, hand, foot, rest pose, a pose, contrapposto,
    wings
  set_vertex_weights: >
    weight paint, vertex group, skin weights, pin group, bad deformation, influence of bone, fix weights, weights,
    weighted, weighting, pulls the wrong, drags the, moves with the wrong bone, collapses, pinching, candy wrapper,
    armpit, rigidly, pin the top, pin corners, pinned, density mask, assign vertices, left behind vertices, spikes
  add_shape_key: >
    blend shape, blendshape, morph, facial expression, new smile shape, viseme, lip sync, corrective, morph target,
    make a smile, make a blink, dented version, inflate, mouth shapes, phonemes, expression shape, bulge,
    before and after shape
  set_shape_key: >
    smile, blink, frown, open mouth, blend shape value, blendshape, morph amount, dial expression, close eyes, grin,
    wink, eyebrows, brow, angry, sad, surprised, pout, happier, half smile, eyelids, shut eyes, expression, slider to,
    jaw open, animate blink
  set_frame: >
    go to frame, jump to frame, scrub, frame range, timeline length, fps, frame rate, frames per second, seconds long,
    animation length, duration, end frame, start frame, rewind, cuts off at, stops at 250, 250, ends too early,
    ends early, extend timeline, longer timeline, shot length, ten seconds, 24fps, 25fps, 30fps, 60fps, 24, pal, ntsc,
    playhead, skip to, take me to frame, first frame, last frame, start at 1001, 1001, handles, range, more frames
  add_marker: >
    cut between cameras, switch cameras at frame, camera cut, bind camera, mark the beat, multicam, cut to,
    switch to camera at, change cameras, shot change, camera switch, flag frame, bookmark frame, note on timeline,
    mark frame, beats, edit points, hard cut
  camera_move: >
    turntable, orbit, circle around, spin around product, 360, dolly, push in, pull out, crane, fly around, sweep,
    reveal, animate camera, showcase, truck, pan, turnaround, lazy susan, revolve, arc around, go around, round the,
    circling, slow push, creep in, slow zoom, pull away, pull back slowly, jib, boom, rise up, drone, flyover, swoop,
    slider shot, parallax, tracking shot, vertigo, dolly zoom, establishing shot, product spin, beauty spin,
    camera animation, camera moves

  # Physics
  add_physics: >
    rigid body, gravity, fall, drop, collide, collision, tumble, topple, knock over, dominoes, pile, crash, smash,
    cloth, flag, curtain, drape, cape, tablecloth, blanket, soft body, jelly, jiggle, squishy, fluid, liquid, pour,
    splash, water, smoke, fire, flames, burn, explosion, steam, wind, force field, simulate, falls through floor,
    passes through, bouncier, mass, friction, dynamic paint, footprints, fill the jar, jar, bowl, marbles, balls,
    ball pit, stack, settle, heap, dump, spill, scatter naturally, bowling, pins, wrecking ball, demolish, collapse,
    shatter, crumble, destruction, roll down, tip over, physically, dynamics, heavier, lighter weight, slippery, slide,
    sticky, bounciness, collider, passive, obstacle, goes through, clipping through, dress, skirt, sheet, bedsheet,
    duvet, pillow, cushion, inflate, balloon, banner, sail, flutter, billow, flap, ripple in wind, blow, breeze, gust,
    vortex, tornado, turbulence, jello, wobbly, gelatin, honey, syrup, viscous, goo, slime, melt, fill the glass,
    faucet, tap, waterfall, coffee, milk, wine, campfire, bonfire, candle flame, torch fire, ablaze, fireball, blast,
    chimney smoke, plume, wisps, incense, exhaust, vapor, dry ice, tracks in snow, ripples, wet map, chain swings,
    rope swing
  add_particles: >
    rain, raining, snow, snowing, snowfall, sparks, dust, confetti, embers, bubbles, falling leaves, petals, debris,
    fur, furry, fuzzy, fluffy, hair, hairy, grass, fountain, fireworks, swarm, emitter, magic, sparkles, drizzle,
    blizzard, motes, spray, storm, downpour, shower, raindrops, rainy, pouring rain, hail, sleet, snowflakes, flurries,
    ash, pollen, spores, fireflies, specks, floating dust, in the air, glitter, fairy dust, stardust, welding, grinder,
    cherry blossom, sakura, blossoms, flock, birds, bees, school of fish, fizz, carbonation, trail, burst, emit,
    shoot out, peach fuzz, beard, stubble, mane, whiskers, eyelashes, shaggy, carpet, rug, bristles, plush, teddy,
    strands, groom, coat
  bake_physics: >
    bake simulation, bake sim, cache, rebake, clear cache, run the simulation, sim does not play, bake cloth, free bake,
    different each time, sim, simulation, resim, re sim, recalculate sim, stale cache, outdated cache, old sim,
    lock in sim, precompute, sim jumps, sim glitches, scrubbing breaks, sim stops, nothing falls, not simulating,
    doesn't update, before the farm
  remove_physics: >
    remove cloth, remove rigid body, stop falling, turn off simulation, remove collision, remove sim, strip off,
    take off, hair system, remove hair, remove fur, remove particles, no more physics, no more rain, stop simulating,
    remove fluid, remove smoke, remove soft body, shouldn't fall, not cloth anymore

  # Light, the world and rendering
  light_rig: >
    three point lighting, studio lighting, product lighting, light it nicely, portrait lighting, beauty lighting,
    flat lighting, looks flat, dramatic lighting, cinematic lighting, professional lighting, key fill rim,
    light the character, moody, better lighting, packshot, rembrandt, butterfly, clamshell, hollywood, glamour,
    headshot, photo studio, photoshoot, studio setup, lighting setup, classic lighting, basic lighting, decent lighting,
    nice lighting, flattering, commercial, catalog, ecommerce, apple style, showroom, hero lighting, pop,
    boring lighting, lifeless, no shape, low key, high key, noir, moodier, chiaroscuro, relight, light this, light my,
    3 point, portfolio
  light_linking: >
    light only affects, only light the, exclude from light, should not light, not hit by light, shadow linking, spill,
    light ignores, only on, only hit, only the character, just the hero, not the floor, not the background,
    not the wall, keep light off, off the backdrop, bleeding onto, spilling, hitting the, unaffected, ignore the light,
    rim only, eyes only, flag off, block shadows from
  set_sky: >
    sky, blue sky, physical sky, nishita, sunset, sunrise, golden hour, blue hour, dusk, dawn, twilight, noon, midday,
    afternoon, daylight, daytime, sunny, evening, morning, time of day, sun low, sun higher, sun position, long shadows,
    outdoor, exterior, natural light, horizon, hazy sky, clear day, magic hour, late afternoon, early morning,
    high noon, sundown, sunup, pm, am, o'clock, summer, winter sun, desert sun, sun from the west, east, sun elevation,
    lower the sun, raise the sun, move the sun, realistic sky, real sky, procedural sky, sun and sky, outside, archviz,
    orange sky, warm evening, daybreak, gloaming
  set_world: >
    background, background color, backdrop, environment, hdri, hdr, rotate hdri, ambient light, fog, foggy, mist, misty,
    haze, hazy, atmosphere, volumetric, god rays, light shafts, sky, night, overcast, white background,
    black background, underwater, murky, smog, smoky room, dusty air, thick air, aerial perspective, depth haze,
    distance fade, atmospheric, spooky, eerie, gloom, sunbeams, sun rays, beams, visible beam, crepuscular, volume,
    volumetrics, void, outer space, pitch black, nighttime, moonlit, cloudy, gray day, stormy, dome, skybox, panorama,
    ibl, image based lighting, env, studio hdri, spin hdri, turn hdri, hdri too bright, hdri strength, swap hdri, world,
    world color, plain background, solid background, gray background, ambient, shadows too black, nothing to reflect,
    reflections
  set_camera_optics: >
    depth of field, dof, blurry background, blur the background, out of focus, focus on, shallow, bokeh, aperture,
    f stop, rack focus, sharp, orthographic, isometric, panorama, panoramic, equirectangular, 360 image, vr, fisheye,
    field of view, wide angle, telephoto, anamorphic, lens shift, vertical lines, macro, miniature, tilt shift,
    verticals, converging, keystone, leaning buildings, two point perspective, straighten, parallel lines,
    no perspective, flat view, ortho, iso, blueprint view, elevation view, creamy, dreamy background, soft background,
    throw out of focus, melt the background, subject isolation, portrait mode, wide open, stop down, f 1 4, f 2 8, f 8,
    everything in focus, deep focus, too blurry, blurry, soft focus, missed focus, focus distance, focal plane,
    eyes sharp, foreground blur, hexagonal, oval, blades, toy look, diorama, gopro, full frame, super 35, sensor, imax,
    match real camera, spherical, dome master, skybox render, fov
  render_settings: >
    resolution, 4k, 1080p, 720p, 8k, hd, square, portrait, vertical, aspect ratio, instagram, widescreen, pixels,
    pixelated, samples, noise, too noisy, denoise, quality, switch to cycles, switch to eevee, render engine,
    transparent background, alpha, no background, use gpu, render faster, half resolution, jagged edges, aliasing,
    clean render, 1920, 1080, 3840, 2160, 2k, 1440p, uhd, full hd, 16 9, 9 16, 4 5, 1 1, 2 39, 21 9, scope, cinemascope,
    letterbox, ultrawide, landscape, tiktok, reels, story, phone format, a4, a3, dpi, print size, poster size,
    banner size, image size, output size, bigger render, higher res, low res, res, half res, 50 percent, blurry render,
    soft render, fuzzy, mushy, stair stepping, jaggies, antialiasing, more samples, fewer samples, sample count, sandy,
    gritty, static, cleaner, draft quality, final quality, crank quality, cycles, eevee, workbench, path tracing,
    real time, cpu, graphics card, see through background, png with alpha, knock out background, hide the sky,
    don't show hdri, hide hdri, keep the lighting, film transparent, cheaper, taking ages
  set_cycles: >
    noise, too noisy, fireflies, white dots, bright dots, hot pixels, clamp, bounces, light paths, glass is black,
    glass too dark, black leaves, caustics, adaptive sampling, noise threshold, denoiser, splotchy, blotchy, optix,
    cuda, gpu, time limit, render faster, speed up render, takes too long, takes forever, persistent data,
    global illumination, flickering noise, sparkles, sparkly, specks, white specks, white pixels, bright pixels,
    salt and pepper, sandy, gritty, noisy shadows, noisy interior, smeary, smudgy, painterly, watercolor, waxy denoise,
    eats detail, mushy, oidn, boiling, shimmer, crawling noise, noise pattern, frozen noise, seed, cap each frame,
    minutes per frame, per frame, max time, budget per frame, stop after, hair cards, go black, overlap, black where,
    black patches in glass, stacked glass, ice cubes dark, foliage black, alpha cards, transparency depth,
    transparent bounces, transmission, ray depth, indirect, bounce light, gi, color bleed, interior too dark,
    mirror in mirror, light through glass, pool, metal gpu, hip, rtx, cut render time, halve render time, taking ages,
    too slow, optimize render, tile size, light tree, volume steps
  set_eevee: >
    eevee shadows, eevee reflections, screen space, ambient occlusion, realtime, eevee raytracing, eevee quality,
    light leaks, eevee, eevee looks flat, eevee glass, eevee refraction, eevee noisy, eevee flicker, jagged shadows,
    blocky shadows, pixelated shadows, contact shadows, ssr, ssgi, reflections disappear, edge of screen,
    bleeding through walls, closer to cycles, like cycles
  set_color_management: >
    exposure, overexposed, blown out, burnt highlights, too bright, too dark, whole image brighter, washed out,
    flat colors, dull colors, desaturated, contrast, punchy, filmic, agx, aces, tone mapping, white balance, too warm,
    too yellow, too blue, color cast, whites look gray, srgb, stops, brand colors exact, overall, whole thing,
    everything too, half a stop, one stop, a stop, stop brighter, stop darker, ev, expose, nuked, clipping highlights,
    highlights, windows blown, whites, muddy, milky, hazy, faded, drab, lifeless, bland, muted, more pop, more punch,
    contrasty, high contrast, crushed blacks, shadows crushed, pure white, white isn't white, true color,
    accurate color, colors don't match, hex doesn't match, colors off, logo color, standard, view transform, khronos,
    neutral, false color, rec 709, p3, hdr display, gamma, orange cast, green tint, too orange, too cool, neutralize,
    temperature
  set_motion_blur: >
    streaks, smear, shutter speed, strobing, sense of speed, fast things blur, too crisp in motion, propeller, blur,
    motion blur, mblur, blur the wheels, blurred wheels, spinning blades, rotor, whoosh, speed lines, light trails,
    long exposure, 180 degree, shutter angle, staccato, juddery, stuttery, stroboscopic, looks frozen,
    doesn't feel fast, too smeary, jello effect
  set_freestyle: >
    outline, outlines, line art, ink, cartoon, toon, comic, anime, sketch, contour, cel, drawn look, black lines,
    technical drawing, npr, stylized, linework, lineart, inked, pen, pencil, hand drawn, manga, graphic novel,
    borderlands, blueprint, patent, ikea manual, illustration, strokes, edge lines, silhouette lines, crease lines,
    thicker lines, thinner lines, line weight, hidden line
  set_output: >
    output folder, output path, where renders are saved, file format, exr, png, jpeg, tiff, 16 bit, 32 bit, multilayer,
    image sequence, render region, border, crop, burn in, timecode, stamp, frame number on image, slate, stereo,
    file naming, banding, bands, posterized, steps in gradient, bit depth, half float, full float, dwaa, zip, lossless,
    jpg, webp, tga, rgba, keep alpha, save frames to, write frames, frames go, render folder, render path, destination,
    tmp, name the frames, padding, prefix, don't overwrite, skip existing, only this corner, part of the frame,
    just the face, section, area, metadata, burn, stamp frame numbers, watermark frames, dailies, left eye, right eye,
    anaglyph, 3d glasses, dither, compression
  object_render_flags: >
    shadow catcher, catch shadows, holdout, invisible to camera, cast shadow, no shadow, only shadow,
    not in reflections, ray visibility, still cast shadows, object id, composite on a photo, matte object,
    floor invisible, invisible floor, only its shadow, just the shadow, keep the shadow, ground shadow, contact shadow,
    onto a photo, backplate, plate, live action, footage, vfx, mask out, punch out, cut a hole in alpha, occluder,
    blocker, camera can't see, hide from camera, still reflect, only in reflections, showing in mirror,
    shows in reflection, vampire, stop casting, shouldn't cast, blocking the light, blocks the sun, let light through,
    ceiling, indirect only, phantom, pass index, emitter visible, light panel visible
  view_layer: >
    render passes, render layers, aov, depth pass, z depth, mist pass, normal pass, ao pass, separate foreground,
    light groups, material override, layers for compositing, nuke, passes, pass, z pass, zdepth, depth map, vector pass,
    motion vectors, position pass, diffuse pass, specular pass, glossy, shadow pass, emission pass, albedo pass,
    denoising data, utility, beauty, split layers, own layer, separate layer, foreground and background, fg, bg,
    rebalance lights in comp, relight in post, lightgroup, clay override, override, after effects, compositor needs,
    enable cryptomatte
  render_image: >
    final render, render still, hero shot, beauty shot, high quality image, full resolution, f12, render this frame,
    render it, poster, single frame, final image, proper render, real render, full quality, full res, hi res, high res,
    for real, money shot, key visual, key art, wallpaper, for the client, portfolio piece, print render, one frame,
    a still, stills, render out, hit render, save a png, final frame, render frame
  render_object: >
    isolated, on its own, by itself, product thumbnail, icon, sprite, cutout, catalog image, only this object, packshot,
    alone, solo, just the, only the, nothing else, no scene, inventory icon, shop image, webshop, listing, amazon,
    store, asset thumbnail, product shot, transparent png, sticker, pack shot
  render_animation: >
    render the animation, all frames, render frames, render movie, render sequence, playblast, mp4, whole shot,
    whole timeline, render to video, render the shot, render range, frames 1, full sequence, png sequence, exr sequence,
    every other frame, every second frame, every 10th, animatic, flipbook, render the turntable, render the loop,
    kick out, output the animation, whole animation, test movie, previz
  viewport_capture: >
    screenshot, screen grab, what I see, my viewport, viewport, screencap, capture, snap of, on my screen, my window,
    3d view, as I see it, looking at right now, opengl, grab the view
  inspect_image: >
    look at image file, histogram, clipped, check exposure, view the render, open the exr, see texture, rendered frame,
    analyze image, is it clipping, are highlights clipped, crushed, levels, waveform, pixel values,
    how bright is the render, look at frame, last render, that png, that exr, what does the texture look like,
    image size, reference photo, view image, frame came out
  render_check: >
    preflight, ready to render, sanity check, will it render, validate, before I submit, before rendering,
    check for problems, will it fail, good to go, all set, safe to render, anything wrong, anything missing, forgot,
    forgetting, gotchas, surprises, double check, once over, pre flight, checklist, go no go, before I leave,
    before overnight, before the farm, farm ready, dry run, errors, will it work
  render_budget: >
    out of memory, vram, ram, gpu memory, will it fit, how long will it take, estimate render time, render cost,
    memory usage, too heavy for gpu, shrink textures, oom, cuda error, ran out, running out, crashes when rendering,
    crash on render, 8gb, 12gb, 16gb, 24gb, gb, fit on the card, fit in memory, how much memory, footprint,
    how many hours, how long would, done by morning, by tomorrow, deadline, forecast, ballpark, per frame cost,
    pack for farm, reduce memory
  render_job: >
    overnight, render farm, submit, queue, in the background, while I sleep, keep working, batch render, all cameras,
    send to farm, kick off, weekend, tonight, leave it running, over lunch, go home, close my laptop, fire off,
    launch render, start the render, send it off, send off, farm, cluster, line up, queue up, every camera, each camera,
    multiple shots, split across, chunks, parallel, without blocking, carry on working, unattended, big render,
    final frames, priority
  render_job_status: >
    progress, how far along, is it done, finished yet, eta, time left, how is the render going, how many frames done,
    why did the render fail, render log, list jobs, queue status, how's the render, where's the render at, where are we,
    what frame is it on, much longer, how long left, remaining, percent done, still going, still rendering,
    did it finish, last night, overnight go, come out, errored, died, failed, what's rendering, what's in the queue,
    farm doing, check on, update on, frames so far
  render_job_retry: >
    try again, rerun, resubmit, requeue, failed frames, missing frames, resume render, pick up where it left off,
    redo frames, crashed job, again, re render, rerender, restart job, run it again, same job, another go,
    dropped frames, bad frames, gaps, died halfway, finish the rest, continue render, retry
  render_job_cancel: >
    stop render, stop the job, remove job, remove the render, stop rendering, pull the plug, call off, wrong settings,
    wrong camera, take off the queue, dequeue, scrap the render, stop the farm, terminate

  # Compositing
  lens_effects: >
    bloom, glow, glare, lens flare, flare, vignette, dark corners, dark edges, film grain, add grain,
    chromatic aberration, halation, starburst, streaks, cinematic look, film look, dreamy, analog, vintage, too cg,
    too digital, photographic, post effects, halo, bloomy, glowy, soft glow, neon glow, highlights glow, bleed,
    haze around lights, pro mist, diffusion, anamorphic flare, jj abrams, star filter, sparkle highlights, glints,
    ghosts, darken corners, darken edges, draw the eye, 35mm film, 16mm, kodak, filmic, retro, vhs, old film, grit,
    color fringe, rgb split, ca, lens distortion, barrel, imperfections, too clean, sterile, shot on camera,
    real camera, finishing, polish, defocus in post, dof in post, vector blur, denoise in comp
  compositor: >
    compositing, comp, post processing, color grade, color correct the render, saturation, black and white, overlay,
    alpha over, sharpen, composite over, curves, sepia, lut, green screen, greenscreen, blue screen, chroma key,
    key out, keying, despill, roto, backplate, put over photo, over a background, behind the render, slap comp, in post,
    in comp, post, grade the render, teal and orange, color balance, lift gamma gain, desaturate, monochrome, duotone,
    invert, pixelate, posterize, kuwahara, painterly, blur the render, unsharp, mist in comp, depth fog, multiply ao,
    combine passes, recombine, comp nodes, comp tree, without re rendering, logo overlay, letterbox bars
  cryptomatte_matte: >
    mask, matte, id mask, isolate in post, object mask, selection for photoshop, grade separately, clown pass, crypto,
    cryptomatte, puzzle matte, holdout matte, alpha for, mask for, matte for, mask of, isolate, select later,
    recolor in post, tweak later, just the car in comp, per object, per material, id pass, retoucher, photoshop
  file_output: >
    save passes, write passes, separate files, each pass, passes to folder, export passes,
    multilayer exr for compositor, aovs to disk, write out, dump passes, split passes, own file, own folder,
    individual files, separate exrs, per pass, for nuke, for after effects, for fusion, for resolve,
    for the comp artist, save depth, depth to disk, alongside, also save

  # Exchange
  import_file: >
    bring in model, load model, downloaded model, fbx, obj, stl, glb, gltf, usd, alembic, abc, svg, scan, from maya,
    from sketchfab, cad, open fbx, mixamo, pull in, load in, bring in, drop in, ingest, client sent, sent me, supplied,
    turbosquid, cgtrader, thingiverse, from zbrush, from rhino, from sketchup, from houdini, from marvelous, from max,
    from cinema 4d, from illustrator, vector logo, ply, point cloud, lidar, mocap, cache, dae, collada
  export_file: >
    unity, unreal, godot, game engine, game asset, three js, web viewer, 3d print, printing, printer, slicer, fbx, obj,
    stl, glb, gltf, usd, usdz, alembic, ar, to maya, houdini, substance painter, save as fbx, hand off, convert to,
    roblox, for sketchfab, sketchfab, upload ready, for the web, website, webgl, babylon, model viewer, shopify, vrchat,
    quick look, iphone, for unity, for unreal, ue5, into unreal, to zbrush, to cinema 4d, c4d, to max, for substance,
    for painter, to marvelous, omniverse, printable, resin, cura, prusa, cnc, laser cutter, dxf, send the model,
    give the developer, devs, engine, write out, spit out, save out, out as, point cache, geometry cache,
    other software, doesn't use blender
  append_assets: >
    append, link library, from another blend, from another file, other file, reuse from old project, bring collection,
    linked, steal, borrow, nick, pinch, copy from, take from, grab from, pull from, last week's, previous project,
    other project, old file, other shot, other blend, link in, link the set, link the character, link the rig,
    stays up to date, stay in sync, reference in, xref, master file, library file, merge files
  list_assets: >
    what is inside a blend, contents of file, peek inside, without opening, what's in that blend,
    what's in the other file, what can I append, anything in, which materials are in, which collections are in,
    browse blend, old file contain, kit file
  search_assets: >
    asset browser, my library, catalog, poly haven, polyhaven, free hdri, free model, download texture, find an hdri,
    find a model, do we have, browse, cc0, stock, ready made, tagged, furniture, chair, sofa, table, plant, tree, car,
    props, furnish, dress the set, set dressing, decorate, kitbash, wood material, got any, have any, anything like,
    look for, hunt, show me some, options for, library, asset, assets, kit, pack, premade, off the shelf, online, free,
    need a model, couch, armchair, desk, bed, bookshelf, books, lamp model, barrel, crates, houseplant, potted, vase,
    rug, clutter, rocks, sunset hdri, studio hdri, forest hdri, night hdri, brick texture, wood texture,
    concrete texture, fabric texture, ground texture, cobblestone
  add_asset: >
    asset browser, from my library, poly haven, polyhaven, download hdri, place prop, drop in, bring in, use that one,
    grab, furnish, dress the set, furniture, chair, sofa, plant, that one, first one, second one, third one,
    the one you found, from the results, from the search, go with, take the, use that hdri, use that texture,
    put that in, place it, from the library, asset, couch, armchair, barrel

  # Video editing
  sequencer_info: >
    what is on the timeline, list clips, list strips, show the edit, how long is the edit, vse, rundown of the edit,
    what's in the edit, what's in the cut, running time, runtime, clip order, which clips, which shots, gaps, tracks,
    channels, strips, old video, video instead of, leftover strip, sequencer
  sequencer_add_strip: >
    add clip, add footage, add music, soundtrack, song, voice over, narration, sound effect, title card, subtitles,
    caption, credits, lower third, watermark, logo on video, slideshow, image sequence to timeline, put on timeline,
    text over video, end card, edit clips together, lay in, lay down, drop on timeline, music, track, score, bed,
    backing, mp3, wav, vo, dialogue, sfx, foley, whoosh, ambience, b roll, intro, outro, opening title, end credits,
    titles, slate, black leader, color card, bug, logo in corner, overlay logo, string together, back to back, assemble,
    stitch, append shot, load frames, rendered frames, into the edit, still image, subs
  sequencer_add_effect: >
    crossfade, cross dissolve, dissolve, transition, wipe, between clips, speed ramp, slow motion clip, speed up clip,
    timelapse, blur clip, adjustment layer, reverse clip, blend shots, melt into, fade between, fade into next,
    smooth the cut, cut too abrupt, harsh cut, mix between, xfade, iris, slow mo, slomo, slowmo, fast forward,
    double speed, 2x, retime clip, freeze frame, time remap, blur footage, censor, glow on clip, grade everything,
    over all clips
  sequencer_update_strip: >
    trim, trim clip, shorten clip, move clip, fade in, fade out, fade to black, volume, louder, quieter, too loud,
    too quiet, mute, music down, picture in picture, crop clip, out of sync, title text, opacity of clip,
    cut off the first seconds, top and tail, head, tail, chop the end, lop off, shave, in point, out point, slip, slide,
    nudge clip, ripple, close the gap, starts too late, hold longer, extend, stay on screen, reorder shots, swap shots,
    fade up, fade from black, fade music, duck, drowns, drowning, overpowers, can't hear, gain, db, silence, lip sync,
    sound late, sync, pip, corner, scale clip, zoom clip, reframe clip, flip, black bars, title bigger, font size,
    title color, typo in title, subtitle, caption, watermark fainter, blend mode, track up
  sequencer_split: >
    cut clip, razor, blade, slice clip, split footage, cut in half, cut at frame, chop, snip, splice, make a cut,
    in two, at the playhead, divide, cut the shot, cut here, cut out the middle
  sequencer_remove_strip: >
    remove clip, remove music, remove shot from the edit, clear timeline, remove track, drop the clip, lose the shot,
    lose that clip, take out shot, cut that shot, remove title, remove sound, remove subtitle, remove transition,
    scratch track, temp music, empty the edit, start the edit over
  sequencer_grade: >
    color grade, color correct footage, grade clip, teal and orange, warm footage, footage too dark, match shots,
    saturation of clip, lift gamma gain, black and white clip, eq, bass, reverb, pitch, rumble, hum, hiss, low end,
    high pass, low pass, treble, muffled, tinny, boomy, muddy sound, echo, cave, deeper voice, chipmunk, equalize,
    dialogue, shot is too, clip too, footage flat, log footage, footage, warmer shot, cooler shot, brighten clip,
    desaturate clip, crush blacks, lift shadows, skin tones, day for night, bleach bypass, s curve, lut,
    shots don't match, flashback, sepia
  sequencer_meta: >
    group clips, nest, compound clip, precomp, ungroup strips, bundle, package clips, treat as one, move together,
    collapse strips, meta strip, unnest, unpack, subsequence
  sequencer_timing: >
    edit frame rate, timeline fps, edit resolution, fit timeline to clips, master volume, project settings of edit,
    vertical video, sequence settings, edit at 25, edit to 30, edit size, end of edit, black at the end, trailing black,
    trim timeline, end where the clips end, 48k, sample rate, stereo, mono, surround, 5 1, sound drifts, drift,
    whole mix, overall volume
  sequencer_encode: >
    codec, h264, h265, prores, webm, bitrate, compression, file too big, video quality, container, mov, crf, hevc, av1,
    vp9, dnxhd, 422, 4444, hq, 10 bit, mbps, aac, mkv, quicktime, smaller file, email, under 25 mb, blocky video,
    macroblocking, compression artifacts, lossless video, alpha video, won't play, gop, delivery spec
  sequencer_render: >
    export video, final video, export the edit, deliver, youtube, mp4, final cut, frames to movie, master, with sound,
    render the edit, output the cut, export the cut, export timeline, render timeline, finished video, finished film,
    showreel, reel, vimeo, instagram, social, review copy, for the client, with music, mux, pngs into video,
    sequence into mp4, turn frames into, playable, bounce video
  sequencer_mixdown: >
    export sound, sound only, wav, mp3, bounce the mix, soundtrack file, extract sound, just the sound, just the mix,
    stems, sound designer, mixer, pro tools, flac, podcast, rip sound, without picture, mixdown
  sequencer_proxy: >
    proxies, playback stutters, laggy playback, choppy, scrubbing slow, 4k footage slow, drops frames, dropping frames,
    won't play smoothly, real time playback, timeline lags, editing is slow, lighter copies, offline media,
    low res copies, stuttering

  # Teams and scripts
  lease: >
    lock, unlock, reserve, claim, nobody else touch, other agent, protect, exclusive, hands off, check out, dibs, mine,
    keep others off, don't let anyone, stop others, while I work, off limits, who has, who's holding, locked by,
    release, free up, hand back, done with, stepping on, teammate
  journal: >
    history, log, who changed, who moved, who removed, what changed, what happened, audit, recent edits,
    what did you do, who touched, who messed, who broke, who did, who edited, who's been, blame, changelog, recap,
    since yesterday, since lunch, while I was away, was out, activity, edits today, paper trail, when was,
    last modified, what have you done, other agent did
  wait_for_change: >
    watch, notify me when, tell me when someone, until I finish editing, monitor the scene, listen for edits,
    keep an eye, alert me, ping me when, if anyone touches, if anyone moves, as soon as, stand by, wait for me,
    wait while I, react when, until someone, until she, heads up
  batch_job: >
    in a worker, variants, variations as files, process another file, without touching my scene, headless, offline edit,
    many files, colorways, color variants, versions of the file, separate file, separate blend, on a copy,
    in the background edit, on the side, leave my scene, other shots, without opening it, each saved
  batch_status: >
    batch done, batch progress, batch finished, variants done, how's the batch, batch going, check batch,
    background edit finish
  batch_cancel: stop batch, call off batch, wrong batch, stop variants
  python: >
    run script, bpy, code, snippet, execute, python, my script, this script, py, paste, exec, one liner, addon code
  run_operator: >
    menu command, bpy ops, built in command, separate by loose parts, separate, split mesh, fill holes, bisect, knife,
    symmetrize, purge orphans, unused data, make single user, make local, pack resources, quadriflow, tris to quads,
    bridge edge loops, dissolve edges, make instances real, mark seam, loose parts, break apart, split into pieces,
    separate by material, cap holes, close holes, patch hole, slice in half, cut in half, orphan data, purge,
    clean unused, pack textures, pack everything, pack into blend, unpack, single user, unlink data, library override,
    override, localize, realize instances, limited dissolve, quads, poke, loop cut, spin, relax, snap cursor, align,
    randomize transform, remove unused slots, clear custom normals, bake action, bake constraints, nla, f3
  describe_operator: >
    operator arguments, operator options, what parameters does the operator take, what arguments,
    what does the operator take, operator parameters, signature
