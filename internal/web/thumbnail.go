package web

import (
	"bytes"
	"errors"
	"html/template"
	"image"
	"image/color"
	_ "image/gif" // Each registers its decoder.
	"image/jpeg"
	_ "image/png"
	"io"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp"

	"snail/bridge"
)

const (
	smallSide, largeSide = 400, 1600
	// Larger pictures are left to Blender.
	maxDecodedPixels = 36_000_000
	maxDecodedBytes  = 64 << 20
)

// An original is a picture or a movie to make a preview of.
type original struct {
	name, version string
	content       *io.SectionReader
	// inBlender, if it is set, has its host make the preview.
	inBlender func(side int) ([]byte, error)
}

type previewParams struct {
	Path string `json:"path"`
	Size int    `json:"size"`
}

func (s *server) thumbnail(r *request) error {
	p, err := r.path()
	if err != nil {
		return err
	}
	snapshot, err := r.volume().Snapshot(r.Context(), p)
	if err != nil {
		return err
	}
	if snapshot.Folder || (kind(p.Name) != "image" && kind(p.Name) != "video") {
		return bridge.Errorf(bridge.BadRequest, "%s is no picture", p)
	}
	content, err := snapshot.Open(r.Context())
	if err != nil {
		return err
	}
	return s.preview(r, original{p.Base(), snapshot.Version(), content, func(side int) ([]byte, error) {
		params := previewParams{Path: p.String(), Size: side}
		reply, err := r.host.Send(r.Context(), bridge.Request{Command: "picture_preview", Params: params})
		return reply.Payload, err
	}})
}

// preview shrinks common formats here, and leaves the others to Blender. With the size "full", a picture that a
// browser can show is sent as it is, once it has been found whole.
func (s *server) preview(r *request, o original) error {
	if r.Header.Get("If-None-Match") == strconv.Quote(o.version) {
		cacheUntilChanged(r, o.version)
		r.w.WriteHeader(http.StatusNotModified)
		return nil
	}
	side := smallSide
	if size := r.query("size"); size == "large" || size == "full" {
		side = largeSide
	}
	picture, err := s.shrinkHere(r, o, side)
	if errors.Is(err, errNeedsBlender) && o.inBlender != nil {
		picture, err = o.inBlender(side)
	}
	if err != nil {
		return err
	}
	cacheUntilChanged(r, o.version)
	r.w.Header().Set("Content-Type", http.DetectContentType(picture))
	r.w.Header().Set("Content-Security-Policy", sandbox)
	_, _ = r.w.Write(picture) // Only a client that has gone makes it fail.
	return nil
}

var errNeedsBlender = errors.New("only a host's Blender can show this file")

func (s *server) shrinkHere(r *request, o original, side int) ([]byte, error) {
	if o.content.Size() > maxDecodedBytes || !isNative(o.name) || kind(o.name) != "image" {
		return nil, errNeedsBlender
	}
	release, err := s.thumbnails.take(r.Context())
	if err != nil {
		return nil, err
	}
	defer release()
	content, err := io.ReadAll(o.content)
	if err != nil {
		return nil, err
	}
	full, err := decode(content)
	switch {
	case err != nil: // The host says what is wrong with a damaged file.
		return nil, errNeedsBlender
	case r.query("size") == "full":
		return content, nil
	}
	size := full.Bounds().Size()
	longest := max(size.X, size.Y, side)
	small := image.NewRGBA(image.Rect(0, 0, max(1, size.X*side/longest), max(1, size.Y*side/longest)))
	draw.Draw(small, small.Rect, image.NewUniform(color.Gray{Y: 0x60}), image.Point{}, draw.Src)
	draw.BiLinear.Scale(small, small.Rect, full, full.Bounds(), draw.Over, nil)
	var encoded bytes.Buffer
	err = jpeg.Encode(&encoded, small, &jpeg.Options{Quality: 85})
	return encoded.Bytes(), err
}

func decode(content []byte) (image.Image, error) {
	size, _, err := image.DecodeConfig(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	if size.Width < 1 || size.Height < 1 || size.Width > maxDecodedPixels/size.Height {
		return nil, errNeedsBlender
	}
	full, _, err := image.Decode(bytes.NewReader(content))
	return full, err
}

var placeholder = template.Must(template.ParseFS(assets, "pages/placeholder.svg"))

// asPicture answers an error with a picture of its message, since an image element shows nothing else.
func asPicture(handle func(*request) error) func(*request) error {
	return func(r *request) error {
		err := handle(r)
		if err == nil {
			return nil
		}
		cause := bridge.Explain(err)
		r.w.Header().Set("Content-Type", "image/svg+xml")
		r.w.Header().Set("Content-Security-Policy", sandbox)
		r.w.WriteHeader(statusOf(cause))
		_ = placeholder.Execute(r.w, wrap(cause.Message)) // Only a client that has gone makes it fail.
		return nil
	}
}

// wrap breaks text into the lines of a placeholder. Of a longer text it keeps the end, since a path comes first.
func wrap(text string) (lines []string) {
	const width, most = 30, 4
	for word := range strings.FieldsSeq(strings.ToValidUTF8(text, "")) {
		if letters := []rune(word); len(letters) > width {
			word = "…" + string(letters[len(letters)-width+1:])
		}
		if last := len(lines) - 1; last >= 0 && len([]rune(lines[last]+word)) < width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines[max(0, len(lines)-most):]
}
