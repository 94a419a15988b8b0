package volume

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"snail/bridge"
	"snail/transfer"
)

// Hard links repeat content, so a tar may unpack to this many times its size.
const maxGrowth = 4

// contents is a tar that has been checked from end to end.
type contents struct {
	files   map[string]member
	folders map[string]bool
	// skipped are links and devices, which are never made.
	skipped []string
	bytes   int64
}

type member struct {
	*tar.Header
	// offset is where its bytes are in the tar.
	offset int64
}

func badTar(format string, args ...any) error {
	return bridge.Errorf(bridge.BadRequest, "the archive was refused: "+format, args...).
		WithHint("nothing was unpacked; send an uncompressed tar of the folder's content, as from `tar -cf - -C FOLDER .`")
}

// scan reads the headers. It refuses an archive that climbs out, expands or is too long.
func scan(archive *io.SectionReader) (*contents, error) {
	c := &contents{files: map[string]member{}, folders: map[string]bool{}}
	reader := tar.NewReader(archive)
	for count := 0; ; count++ {
		h, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			return c, c.check(archive.Size())
		case errors.Is(err, tar.ErrHeader) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, tar.ErrFieldTooLong):
			return nil, badTar("it is no whole tar")
		case err != nil:
			return nil, err
		case count > MaxEntries || len(c.files)+len(c.folders) > MaxEntries:
			return nil, errTooMany("the archive")
		}
		offset, _ := archive.Seek(0, io.SeekCurrent) // Asking where it is cannot fail.
		if err := c.add(member{h, offset}); err != nil {
			return nil, err
		}
	}
}

func inside(name string) string { return strings.TrimSuffix(strings.TrimPrefix(name, "./"), "/") }

func (c *contents) add(m member) error {
	name := inside(m.Name)
	if m.Typeflag == tar.TypeXGlobalHeader || m.Typeflag == tar.TypeDir && (m.Name == "./" || m.Name == ".") {
		return nil
	}
	if !plain(name) {
		return badTar("%.200q is no plain path inside the folder", m.Name)
	}
	if m.Typeflag == tar.TypeGNUSparse || m.PAXRecords["GNU.sparse.major"]+m.PAXRecords["GNU.sparse.size"]+
		m.PAXRecords["GNU.sparse.map"] != "" {
		return badTar("%.200q is stored as a sparse file, which could expand to any size", name)
	}
	switch original, linked := c.files[inside(m.Linkname)]; {
	case m.Typeflag == tar.TypeDir:
		c.folders[name] = true
	case m.Typeflag == tar.TypeReg:
		c.files[name] = m
	case m.Typeflag == tar.TypeLink && linked:
		c.files[name] = original
	default:
		c.skipped = append(c.skipped, name)
		return nil
	}
	for above := path.Dir(name); above != "."; above = path.Dir(above) {
		c.folders[above] = true
	}
	return nil
}

func (c *contents) check(size int64) error {
	for name, m := range c.files {
		if c.folders[name] {
			return badTar("%.200q is both a file and a folder", name)
		}
		c.bytes += m.Size
		if c.bytes > maxGrowth*size {
			return badTar("it would expand to over %d times its size", maxGrowth)
		}
	}
	return nil
}

// unpack writes the tar at staged as its last part says. Nothing is written unless all of it is acceptable.
func (v Volume) unpack(ctx context.Context, staged Path, last Part) (*Receipt, error) {
	to := last.Path
	snapshot, err := v.Snapshot(ctx, staged)
	if err != nil {
		return nil, err
	}
	files := v.files(to)
	archive := files.Open(ctx, snapshot.entries[0])
	c, err := scan(archive)
	if err != nil {
		return nil, err
	}
	there, err := v.destination(ctx, to, c.bytes)
	if err != nil {
		return nil, err
	}
	folders := []string{to.Name}
	for name := range c.folders {
		folders = append(folders, path.Join(to.Name, name))
	}
	for _, name := range folders {
		if e, ok := there[name]; ok && !e.IsFolder() {
			return nil, errInTheWay(name)
		}
	}
	receipt := &Receipt{Path: to.String(), Done: true, Skipped: c.skipped, Excluded: map[string]string{}}
	// In the tar's own order, it is read once more from start to end.
	byOffset := func(a, b string) int { return cmp.Compare(c.files[a].offset, c.files[b].offset) }
	names := slices.SortedFunc(maps.Keys(c.files), byOffset)
	for _, name := range names {
		if e, ok := there[path.Join(to.Name, name)]; ok && !e.IsFile() {
			return nil, errInTheWay(e.Name)
		}
	}
	if err := files.MakeFolders(ctx, folders); err != nil {
		return nil, err
	}
	writer := files.NewWriter()
	for _, name := range names {
		m, full := c.files[name], path.Join(to.Name, name)
		if last.Exclude {
			if reason := transfer.WhyExcluded(name, io.NewSectionReader(archive, m.offset, m.Size)); reason != "" {
				receipt.Excluded[name] = reason
				continue
			}
		}
		if there[full].IsFile() && !last.Overwrite {
			receipt.Kept = append(receipt.Kept, name)
			continue
		}
		in := &transfer.Incoming{
			Entry:    transfer.NewEntry(full, m.Size, m.ModTime, m.Mode&0o100 != 0),
			Replaces: there[full],
		}
		if err := writer.Write(ctx, in, 0, io.NewSectionReader(archive, m.offset, m.Size)); err != nil {
			return nil, fmt.Errorf("unpacking stopped part way: %w", err)
		}
		receipt.Files, receipt.Bytes = receipt.Files+1, receipt.Bytes+m.Size
	}
	return receipt, writer.Flush(ctx)
}
