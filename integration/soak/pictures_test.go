//go:build linux

package soak

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"image"
	"image/draw"
	"image/png"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

const shotVersions, shotFrames = 4, 4

// The qualities that a shot is rendered at.
const final, small, noisy = "final", "small", "noisy"

var (
	shotNames    = []string{"a", "b"}
	qualityFlags = map[string][]string{final: nil, small: {"--size", "50%"}, noisy: {"--samples", "1"}}
)

// everyShot saves each version of each shot, and renders it at each quality with Blender alone.
const everyShot = `
import bpy, sys
scene, (folder, versions, frames) = bpy.context.scene, sys.argv[-3:]
scene.render.engine, scene.frame_end = "CYCLES", int(frames)
scene.render.resolution_x, scene.render.resolution_y = 32, 24
scene.cycles.use_denoising = False
cube = bpy.data.objects["Cube"]
cube.driver_add("rotation_euler", 2).driver.expression = "frame / 4"
for height, shot in enumerate("ab"):
    for version in range(int(versions)):
        cube.location = (version / 2, 0, height)
        for quality, percent, samples in ("final", 100, 2), ("small", 50, 2), ("noisy", 100, 1):
            scene.render.resolution_percentage, scene.cycles.samples = percent, samples
            scene.render.filepath = f"{folder}/{shot}-{version}-{quality}-#"
            if quality == "final":
                bpy.ops.wm.save_as_mainfile(filepath=f"{folder}/{shot}-{version}.blend", copy=True)
            bpy.ops.render.render(animation=True)
`

// A picture is all that decides the pixels of a frame.
type picture struct {
	shot    string
	version int
	quality string
	frame   int
}

// pictures tells a file by its pixels.
type pictures map[version]picture

// renderShots fills a folder with the scenes and Blender's own renders of them, no two of which are alike.
func renderShots(t testing.TB, folder string) pictures {
	rig.Script(t, everyShot, folder, fmt.Sprint(shotVersions), fmt.Sprint(shotFrames))
	all := pictures{}
	for _, shot := range shotNames {
		for quality := range qualityFlags {
			for i := range shotVersions * shotFrames {
				p := picture{shot: shot, version: i / shotFrames, quality: quality, frame: 1 + i%shotFrames}
				path := filepath.Join(folder, fmt.Sprintf("%s-%d-%s-%d.png", p.shot, p.version, p.quality, p.frame))
				pixels, err := hashPixels([]byte(rig.Read(t, path)))
				require.NoError(t, err)
				require.NotContains(t, all, pixels)
				all[pixels] = p
			}
		}
	}
	return all
}

// identify returns the zero picture for content that is none of Blender's renders.
func (all pictures) identify(content []byte) picture {
	pixels, err := hashPixels(content)
	if err != nil {
		return picture{}
	}
	return all[pixels]
}

func hashPixels(content []byte) (version, error) {
	decoded, err := png.Decode(bytes.NewReader(content))
	if err != nil {
		return version{}, err
	}
	pixels := image.NewNRGBA(decoded.Bounds())
	draw.Draw(pixels, pixels.Rect, decoded, image.Point{}, draw.Src)
	return sha256.Sum256(pixels.Pix), nil
}
