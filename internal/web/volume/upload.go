package volume

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	lru "github.com/hashicorp/golang-lru/v2"

	"snail/bridge"
	"snail/transfer"
)

// Past this many unfinished uploads, the one left alone longest has to start again.
const maxUploads = 256

// A Part is one request of an upload.
type Part struct {
	Path Path
	// Offset is where Content belongs, and Size the length of the whole.
	Offset, Size int64
	Content      []byte
	// Digest is Content's SHA-256, and Whole, in the last part, that of the whole. An upload of one part may lack them.
	Digest, Whole string
	// OfDigests says that Whole is the SHA-256 of the parts' digests in a row. A browser cannot hash a stream.
	OfDigests bool
	// Exclude leaves out what a push leaves out by default: of a tar by name and content, and of a file by content.
	Exclude bool
	// Tar says that the whole is a tar, to be unpacked in the folder Path.
	Tar       bool
	Overwrite bool
}

// A Receipt answers a part.
type Receipt struct {
	Path string `json:"path"`
	Done bool   `json:"done"`
	// Bytes counts what has arrived, and at the end what was written, in so many Files.
	Bytes int64 `json:"bytes"`
	Files int   `json:"files"`
	// Kept are files that were there already, and Skipped the links and devices of a tar.
	Kept    []string `json:"kept,omitempty"`
	Skipped []string `json:"skipped,omitempty"`
	// Excluded has the reason for each file that was left out.
	Excluded map[string]string `json:"excluded,omitempty"`
}

// Uploads remembers how far each upload has come. The bytes gather on the host, under a partial name.
type Uploads struct{ open *lru.Cache[uploadID, *upload] }

type uploadID struct {
	host, agent    string
	path           Path
	size           int64
	tar, overwrite bool
	ofDigests      bool
}

type upload struct {
	mu     sync.Mutex
	writer *transfer.Writer
	file   *transfer.Incoming
	// hashes has the state of the whole's SHA-256 before the next part, and before the last one, whose reply may be lost.
	hashes map[int64]hash.Cloner
	next   int64
	// receipt is set once the upload is done, and whole is then its digest.
	receipt *Receipt
	whole   string
}

// NewUploads returns an empty list.
func NewUploads() *Uploads {
	open, _ := lru.New[uploadID, *upload](maxUploads) // It refuses only a size of 0.
	return &Uploads{open: open}
}

func (p Part) last() bool { return p.Offset+int64(len(p.Content)) == p.Size }

func (p Part) reader() *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(p.Content), 0, int64(len(p.Content)))
}

func (p Part) check(sum [sha256.Size]byte) error {
	length := int64(len(p.Content))
	switch {
	case p.Offset > p.Size-length || !p.last() && (length == 0 || length%transfer.BlockSize != 0):
		return bridge.Errorf(bridge.BadRequest, "%d bytes at offset %d are no part of %d", length, p.Offset, p.Size).
			WithHint("send the whole's length as size, and every part but the last in whole megabytes (2^20 bytes)")
	case length < p.Size && (p.Digest == "" || p.last() && p.Whole == ""):
		return bridge.Errorf(bridge.BadRequest, "the part has no digest").
			WithHint("send each part's SHA-256 as part_sha256, and with the last one that of the whole as sha256")
	case p.Digest != "" && !strings.EqualFold(p.Digest, hex.EncodeToString(sum[:])):
		return bridge.Errorf(bridge.Corrupt, "the part at offset %d differs from its digest and was not saved", p.Offset).
			WithHint("send that part again")
	}
	return nil
}

// Put takes a part. The first one starts the upload afresh, and the latest may be sent again.
// The file takes its name, or the tar is unpacked, only when the whole has matched its digest.
func (u *Uploads) Put(ctx context.Context, v Volume, p Part) (*Receipt, error) {
	sum := sha256.Sum256(p.Content)
	if err := p.check(sum); err != nil {
		return nil, err
	}
	if p.Exclude && !p.Tar && p.Offset == 0 {
		if reason := transfer.WhyExcluded(p.Path.Base(), p.reader()); reason != "" {
			return &Receipt{Path: p.Path.String(), Done: true, Excluded: map[string]string{p.Path.Base(): reason}}, nil
		}
	}
	up, err := u.find(ctx, v, p)
	if err != nil {
		return nil, err
	}
	up.mu.Lock()
	defer up.mu.Unlock()
	if up.receipt != nil && p.last() && p.Whole == up.whole {
		return up.receipt, nil
	}
	before, ok := up.hashes[p.Offset]
	if !ok {
		return nil, bridge.Errorf(bridge.Conflict, "the upload of %s is at offset %d, not %d", p.Path, up.next, p.Offset).
			WithHint("continue from there")
	}
	after, err := before.Clone()
	if err != nil {
		return nil, err
	}
	if p.OfDigests {
		after.Write(sum[:])
	} else {
		after.Write(p.Content)
	}
	if p.last() && p.Whole != "" && !strings.EqualFold(p.Whole, hex.EncodeToString(after.Sum(nil))) {
		return nil, bridge.Errorf(bridge.Corrupt, "%s differs from its source and was not saved", p.Path).
			WithHint("wait until nothing is writing the source, then send it again")
	}
	up.hashes, up.next = map[int64]hash.Cloner{p.Offset: before}, p.Offset
	content := p.reader()
	if err := up.writer.Write(ctx, up.file, p.Offset, content); err != nil {
		return nil, err
	}
	if err := up.writer.Flush(ctx); err != nil {
		return nil, err
	}
	receipt := &Receipt{Path: p.Path.String(), Bytes: p.Offset + content.Size()}
	if !p.last() {
		up.next, up.hashes[receipt.Bytes] = receipt.Bytes, after
		return receipt, nil
	}
	receipt.Done, receipt.Files, up.hashes, up.next = true, 1, nil, 0
	if p.Tar {
		// A client that hangs up now should not leave half a folder.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Hour)
		defer cancel()
		staged := Path{p.Path.Area, up.file.Name}
		receipt, err = v.unpack(ctx, staged, p)
		_ = v.Remove(ctx, staged) // The host expires it otherwise.
	}
	if err == nil {
		up.receipt, up.whole = receipt, p.Whole
	}
	return receipt, err
}

func (u *Uploads) find(ctx context.Context, v Volume, p Part) (*upload, error) {
	id := uploadID{v.Host.Settings.Name, v.Host.Agent, p.Path, p.Size, p.Tar, p.Overwrite, p.OfDigests}
	if p.Offset == 0 {
		fresh, err := v.begin(ctx, p)
		if err == nil {
			u.open.Add(id, fresh)
		}
		return fresh, err
	}
	if up, ok := u.open.Get(id); ok {
		return up, nil
	}
	return nil, bridge.Errorf(bridge.Conflict, "no upload of %s is under way", p.Path).
		WithHint("start again at offset 0")
}

func (v Volume) begin(ctx context.Context, p Part) (*upload, error) {
	there, err := v.destination(ctx, p.Path, p.Size)
	if err != nil {
		return nil, err
	}
	name := p.Path.Name
	old, taken := there[name]
	switch {
	case taken && (p.Tar && !old.IsFolder() || !p.Tar && !old.IsFile()):
		return nil, errInTheWay(name)
	case p.Tar:
		// At the top of the area, so that a refused archive leaves no folder behind.
		name, old = transfer.ScratchName(path.Base(name)), transfer.Entry{}
	case taken && !p.Overwrite:
		return nil, bridge.Errorf(bridge.Exists, "%s exists and was kept", p.Path).
			WithHint("choose another name, or ask for overwrite")
	}
	return &upload{
		writer: v.files(p.Path).NewWriter(),
		file:   &transfer.Incoming{Entry: transfer.NewEntry(name, p.Size, time.Now(), false), Replaces: old},
		hashes: map[int64]hash.Cloner{0: sha256.New().(hash.Cloner)},
	}, nil
}

// destination returns what is at and below p, by name, if there is room for size more bytes.
func (v Volume) destination(ctx context.Context, p Path, size int64) (map[string]transfer.Entry, error) {
	entries, free, err := v.files(p).List(ctx, p.Name)
	if err != nil {
		return nil, err
	}
	if size > free {
		return nil, bridge.Errorf(bridge.DiskFull, "%s needs %s, and %s is free",
			p, humanize.Bytes(uint64(size)), humanize.Bytes(uint64(free)))
	}
	there := make(map[string]transfer.Entry, len(entries))
	for _, e := range entries {
		there[e.Name] = e
		if strings.HasPrefix(p.Name, e.Name+"/") {
			return nil, errInTheWay(e.Name)
		}
	}
	return there, nil
}

func errInTheWay(name string) error {
	return bridge.Errorf(bridge.Conflict, "%s/%s is in the way: a file, a folder and a link cannot replace each other",
		Writable, name).WithHint("delete it, or choose another path")
}
