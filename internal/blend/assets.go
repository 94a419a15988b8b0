package blend

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"strings"

	"snail/bridge"
)

const (
	// No struct, text, preview or table that is read here is larger.
	maxRecord      = 8 << 20
	maxPreviewSide = 1024
)

// kinds has the datablocks that are offered, by their blocks' codes.
var kinds = map[string]string{
	"OB\x00\x00": "object",
	"GR\x00\x00": "collection",
	"MA\x00\x00": "material",
	"WO\x00\x00": "world",
	"NT\x00\x00": "node_group",
}

// An Asset is a datablock that is marked as one, with what the Asset Browser shows of it.
type Asset struct {
	// Kind is object, collection, material, world or node_group.
	Kind, Name string
	// CatalogID is a UUID. CatalogName is what the file remembers of that catalog, for when no list has it.
	CatalogID, CatalogName       string
	Description, Author, License string
	Tags                         []string
	// Preview is nil if there is none.
	Preview image.Image
}

// Assets calls found with each of a file's own assets. A file that is damaged gives an error before any of them.
func Assets(ctx context.Context, name string, found func(Asset)) error {
	layouts, err := layoutsOfAssets(ctx, name)
	if err != nil || layouts == nil {
		return err
	}
	r := &assetReader{layouts: layouts, found: found}
	return eachBlock(ctx, name, r.take)
}

func eachBlock(ctx context.Context, name string, visit func(*File, Block) error) error {
	f, err := Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	for size := int64(0); size <= MaxBytes; {
		if err := ctx.Err(); err != nil {
			return err
		}
		block, err := f.Next()
		if err != nil {
			return err
		}
		if err := visit(f, block); err != nil {
			return f.Explain(err)
		}
		if block.Code == End {
			return nil
		}
		size += block.Length + int64(len(block.Head))
	}
	return bridge.Errorf(bridge.TooLarge, "%s unpacks to over %d GB", name, MaxBytes>>30)
}

// layoutsOfAssets reads through to the table of structs, which comes last. It returns nil if the file has no asset.
func layoutsOfAssets(ctx context.Context, name string) (layouts map[string]layout, err error) {
	var used [1 << 16]bool
	err = eachBlock(ctx, name, func(f *File, block Block) error {
		used[uint16(block.structNumber)] = true
		if block.Code == End && layouts == nil {
			return errors.New("it has no table of structs")
		}
		if block.Code != "DNA1" {
			return nil
		}
		body, err := f.body(block)
		if err == nil {
			layouts, err = f.readLayouts(body, "ID", "AssetMetaData", "AssetTag", "PreviewImage")
		}
		return err
	})
	if err != nil || !used[uint16(layouts["AssetMetaData"].number)] {
		return nil, err
	}
	return layouts, nil
}

func (f *File) body(block Block) ([]byte, error) {
	if block.Length > maxRecord {
		return nil, errors.New("a block is too large for what it holds")
	}
	body := make([]byte, block.Length)
	_, err := io.ReadFull(f, body)
	return body, err
}

// An assetReader gathers a datablock's parts, which follow it in the file. What a pointer leads to comes after it.
type assetReader struct {
	layouts map[string]layout
	found   func(Asset)

	// asset is nil while the blocks are those of something else.
	asset *Asset
	// awaited says what to do with the body of the block at each address.
	awaited map[uint64]func(body []byte)
}

func (r *assetReader) take(f *File, block Block) error {
	var use func(body []byte)
	switch {
	case block.Code != "DATA":
		r.finish()
		if kind := kinds[block.Code]; kind != "" {
			use = func(body []byte) { r.begin(f, kind, body) }
		}
	case r.asset == nil:
	case r.awaited[block.address] != nil:
		use = r.awaited[block.address]
		delete(r.awaited, block.address)
	case block.structNumber == r.layouts["PreviewImage"].number:
		use = func(body []byte) { r.awaitPreview(f, body) }
	}
	if use == nil {
		return nil
	}
	body, err := f.body(block)
	if err == nil {
		use(body)
	}
	return err
}

func (r *assetReader) finish() {
	if r.asset != nil {
		r.found(*r.asset)
	}
	r.asset = nil
}

func (r *assetReader) await(address uint64, use func(body []byte)) {
	if address != 0 {
		r.awaited[address] = use
	}
}

func (r *assetReader) begin(f *File, kind string, body []byte) {
	id := r.layouts["ID"].fields
	metadata := f.pointer(id["asset_data"].in(body))
	// Since 5.0 a file also holds the assets that were packed into it from a library.
	if metadata == 0 || f.pointer(id["lib"].in(body)) != 0 {
		return
	}
	// A name starts with the two letters of its code.
	r.asset = &Asset{Kind: kind, Name: text(id["name"].in(body)[2:])}
	r.awaited = map[uint64]func([]byte){}
	r.await(metadata, func(body []byte) { r.readMetadata(f, body) })
}

func (r *assetReader) readMetadata(f *File, body []byte) {
	fields, asset := r.layouts["AssetMetaData"].fields, r.asset
	id := fields["catalog_id"].in(body)
	asset.CatalogID = fmt.Sprintf("%08x-%04x-%04x-%x-%x",
		f.order.Uint32(id), f.order.Uint16(id[4:]), f.order.Uint16(id[6:]), id[8:10], id[10:16])
	asset.CatalogName = text(fields["catalog_simple_name"].in(body))
	texts := map[string]*string{"description": &asset.Description, "author": &asset.Author, "license": &asset.License}
	for name, into := range texts {
		r.await(f.pointer(fields[name].in(body)), func(body []byte) { *into = text(body) })
	}
	r.awaitTag(f, f.pointer(fields["tags"].in(body)))
}

func (r *assetReader) awaitTag(f *File, address uint64) {
	fields := r.layouts["AssetTag"].fields
	r.await(address, func(body []byte) {
		r.asset.Tags = append(r.asset.Tags, text(fields["name"].in(body)))
		r.awaitTag(f, f.pointer(fields["next"].in(body)))
	})
}

// awaitPreview takes the second of a preview's two pictures. The first is an icon.
func (r *assetReader) awaitPreview(f *File, body []byte) {
	fields := r.layouts["PreviewImage"].fields
	width := int(f.order.Uint32(fields["w"].in(body)[4:]))
	height := int(f.order.Uint32(fields["h"].in(body)[4:]))
	r.await(f.pointer(fields["rect"].in(body)[f.pointerSize:]), func(pixels []byte) {
		if min(width, height) < 1 || max(width, height) > maxPreviewSide || len(pixels) < 4*width*height {
			return
		}
		// The rows are stored from the bottom up.
		preview := image.NewNRGBA(image.Rect(0, 0, width, height))
		for y := range height {
			copy(preview.Pix[y*preview.Stride:(y+1)*preview.Stride], pixels[(height-1-y)*preview.Stride:])
		}
		r.asset.Preview = preview
	})
}

func text(stored []byte) string {
	words, _, _ := bytes.Cut(stored, []byte{0})
	return strings.ToValidUTF8(string(words), "\uFFFD")
}
