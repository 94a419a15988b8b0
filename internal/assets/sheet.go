package assets

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	_ "image/png" // Each registers its decoder.
	"io"
	"os"
	"path/filepath"

	"golang.org/x/image/draw"
	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"
	_ "golang.org/x/image/webp"
	"golang.org/x/sync/errgroup"
)

const (
	thumbnailSide = 160
	captionHeight = 18
	gap           = 4
	sheetColumns  = 5
	// An 8K texture has as many.
	maxDecodedPixels = 8192 * 8192
)

var (
	sheetColour = image.NewUniform(color.Gray{Y: 0x20})
	tileColour  = image.NewUniform(color.Gray{Y: 0x58})
)

// contactSheet returns one JPEG of the assets' thumbnails, numbered from 1, or nil if none of them has one.
func contactSheet(ctx context.Context, assets []asset) ([]byte, error) {
	thumbnails := make([]image.Image, len(assets))
	var readers errgroup.Group
	readers.SetLimit(filesAtOnce)
	for i, each := range assets {
		if each.thumbnail != nil {
			readers.Go(func() error {
				thumbnails[i], _ = each.thumbnail(ctx) // Its tile says that there is none.
				return nil
			})
		}
	}
	_ = readers.Wait() // None returns an error.

	cell := image.Pt(thumbnailSide+gap, thumbnailSide+captionHeight+gap)
	columns, rows := min(len(assets), sheetColumns), (len(assets)+sheetColumns-1)/sheetColumns
	sheet := image.NewRGBA(image.Rect(0, 0, columns*cell.X+gap, rows*cell.Y+gap))
	draw.Draw(sheet, sheet.Rect, sheetColour, image.Point{}, draw.Src)
	pictured := false
	for i, thumbnail := range thumbnails {
		corner := image.Pt(gap+i%sheetColumns*cell.X, gap+i/sheetColumns*cell.Y)
		tile := image.Rect(0, 0, thumbnailSide, thumbnailSide).Add(corner)
		if thumbnail == nil {
			draw.Draw(sheet, tile, tileColour, image.Point{}, draw.Src)
			write(sheet, corner.Add(image.Pt(45, thumbnailSide/2)), "no picture")
		} else {
			draw.Draw(sheet, tile, thumbnail, image.Point{}, draw.Src)
			pictured = true
		}
		caption := fmt.Sprintf("%d %s", i+1, assets[i].name)
		write(sheet, image.Pt(corner.X, tile.Max.Y+basicfont.Face7x13.Height), caption)
	}
	if !pictured {
		return nil, nil
	}
	return encode(sheet)
}

// write draws as much of a text as a tile has room for.
func write(sheet draw.Image, baseline image.Point, text string) {
	pen := font.Drawer{Dst: sheet, Src: image.White, Face: basicfont.Face7x13, Dot: fixed.P(baseline.X, baseline.Y)}
	pen.DrawString(fmt.Sprintf("%.*s", thumbnailSide/basicfont.Face7x13.Advance, text))
}

func encode(picture image.Image) ([]byte, error) {
	var encoded bytes.Buffer
	err := jpeg.Encode(&encoded, picture, &jpeg.Options{Quality: 85})
	return encoded.Bytes(), err
}

// cachedThumbnail returns the thumbnail that is kept at a path, and first makes it if there is none.
func cachedThumbnail(path string, original func() (image.Image, error)) (image.Image, error) {
	if kept, err := decodeFile(path); err == nil {
		return kept, nil
	}
	picture, err := original()
	if err != nil {
		return nil, err
	}
	return keepThumbnail(path, picture), nil
}

// keepThumbnail fits a picture into a tile. One that cannot be kept, or only in part, is as good as none.
func keepThumbnail(path string, picture image.Image) image.Image {
	tile := image.NewRGBA(image.Rect(0, 0, thumbnailSide, thumbnailSide))
	draw.Draw(tile, tile.Rect, tileColour, image.Point{}, draw.Src)
	size := picture.Bounds().Size()
	size = size.Mul(thumbnailSide).Div(max(size.X, size.Y, 1))
	middle := image.Rectangle{Max: size}.Add(tile.Rect.Max.Sub(size).Div(2))
	draw.BiLinear.Scale(tile, middle, picture, picture.Bounds(), draw.Over, nil)
	if encoded, err := encode(tile); err == nil && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = os.WriteFile(path, encoded, 0o600)
	}
	return tile
}

func decodeFile(name string) (image.Image, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if hasExtension(name, ".hdr") {
		return decodeRadiance(file)
	}
	return decode(file)
}

func decode(content io.ReadSeeker) (image.Image, error) {
	size, _, err := image.DecodeConfig(content)
	if err != nil {
		return nil, err
	}
	if size.Height < 1 || size.Width > maxDecodedPixels/size.Height {
		return nil, errors.New("the picture is too large")
	}
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	picture, _, err := image.Decode(content)
	return picture, err
}
