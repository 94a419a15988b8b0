package assets

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/color"
	"io"
	"math"
	"os"

	"snail/bridge"
)

const maxPanoramaWidth = 1<<15 - 1

// isPanorama reports whether a .hdr or .exr file is twice as wide as it is high, which a render seldom is.
func isPanorama(name string) (bool, error) {
	file, err := os.Open(name)
	if err != nil {
		return false, err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, 16<<10))
	if err != nil {
		return false, err
	}
	var size image.Point
	if bytes.HasPrefix(start, []byte("\x76\x2f\x31\x01")) {
		size = sizeOfEXR(start)
	} else if size, err = sizeOfRadiance(bufio.NewReader(bytes.NewReader(start))); err != nil {
		return false, bridge.Errorf(bridge.Corrupt, "it is no Radiance or OpenEXR picture")
	}
	return size.Y > 0 && size.X == 2*size.Y, nil
}

// sizeOfEXR is zero if the start of the file does not say.
func sizeOfEXR(start []byte) image.Point {
	var window struct{ Length, Left, Top, Right, Bottom int32 }
	_, rest, _ := bytes.Cut(start, []byte("dataWindow\x00box2i\x00"))
	if _, err := binary.Decode(rest, binary.LittleEndian, &window); err != nil {
		return image.Point{}
	}
	return image.Pt(int(window.Right-window.Left)+1, int(window.Bottom-window.Top)+1)
}

// sizeOfRadiance reads the header, which is lines of text, and ends with the size after an empty one.
func sizeOfRadiance(r *bufio.Reader) (size image.Point, err error) {
	line, err := r.ReadSlice('\n')
	if !bytes.HasPrefix(line, []byte("#?")) {
		return size, errors.New("it does not start as a Radiance picture does")
	}
	for err == nil && len(line) > 1 {
		line, err = r.ReadSlice('\n')
	}
	if err == nil {
		_, err = fmt.Fscanf(r, "-Y %d +X %d\n", &size.Y, &size.X)
	}
	if err == nil && (min(size.X, size.Y) < 1 || max(size.X, size.Y) > maxPanoramaWidth) {
		err = errors.New("its size cannot be")
	}
	return size, err
}

// decodeRadiance returns a small picture of a .hdr file, exposed so that its average is a middle grey.
func decodeRadiance(file io.Reader) (image.Image, error) {
	r := bufio.NewReader(file)
	size, err := sizeOfRadiance(r)
	if err != nil {
		return nil, err
	}
	step := max(1, max(size.X, size.Y)/(2*thumbnailSide))
	small := image.NewRGBA(image.Rect(0, 0, (size.X+step-1)/step, (size.Y+step-1)/step))
	var light [][3]float64
	var logSum float64
	row := make([]byte, 4*size.X)
	for y := range size.Y {
		if err := readRadianceRow(r, row); err != nil {
			return nil, err
		}
		for x := 0; y%step == 0 && x < size.X; x += step {
			// A pixel is three bytes that share the exponent in the fourth.
			pixel := row[4*x:]
			unit := math.Ldexp(1, int(pixel[3])-136)
			rgb := [3]float64{float64(pixel[0]) * unit, float64(pixel[1]) * unit, float64(pixel[2]) * unit}
			light = append(light, rgb)
			logSum += math.Log(1e-4 + (rgb[0]+rgb[1]+rgb[2])/3)
		}
	}
	exposure := 0.25 / math.Exp(logSum/float64(len(light)))
	shown := func(linear float64) uint8 { return uint8(255 * math.Pow(1-math.Exp(-linear*exposure), 1/2.2)) }
	width := small.Rect.Dx()
	for i, rgb := range light {
		small.SetRGBA(i%width, i/width, color.RGBA{shown(rgb[0]), shown(rgb[1]), shown(rgb[2]), 255})
	}
	return small, nil
}

// readRadianceRow reads a row that is stored as it is, or channel by channel in runs.
func readRadianceRow(r *bufio.Reader, row []byte) error {
	if mark, _ := r.Peek(4); len(mark) < 4 || mark[0] != 2 || mark[1] != 2 || mark[2] > 127 {
		_, err := io.ReadFull(r, row)
		return err
	}
	_, _ = r.Discard(4) // It has been peeked at.
	for channel := range 4 {
		for at := channel; at < len(row); {
			count, err := r.ReadByte()
			repeats := count > 128
			if repeats {
				count -= 128
			}
			if err != nil || count == 0 || at+4*(int(count)-1) >= len(row) {
				return errors.New("a row is malformed")
			}
			var value byte
			for i := range count {
				if i == 0 || !repeats {
					value, err = r.ReadByte()
				}
				row[at] = value
				at += 4
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
