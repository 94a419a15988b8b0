package transfer

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"iter"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// A file is cut into blocks, each verified and resumed on its own.
	blockSize = 1 << 20
	// The limits of one transfer.
	maxEntries  = 1_000_000
	maxFileSize = 1 << 40
	// A partial file that nobody resumes is removed after this long.
	partialLife = 7 * 24 * time.Hour
)

// A stamp says what is at a path, and changes whenever a file does. For a file it is
// "kind size mtime_ns ctime_ns inode", with kind f or x (executable). The empty stamp is nothing.
type stamp string

const (
	folder     stamp = "d"
	symlink    stamp = "l"
	special    stamp = "o"
	unreadable stamp = "u"
)

func stampOf(info fs.FileInfo) stamp {
	switch mode := info.Mode(); {
	case mode.IsRegular():
		kind := "f"
		if mode&0o100 != 0 {
			kind = "x"
		}
		changed, inode := identity(info)
		return stamp(fmt.Sprintf("%s %d %d %d %d", kind, info.Size(), info.ModTime().UnixNano(), changed, inode))
	case mode&(fs.ModeSymlink|fs.ModeIrregular) != 0:
		return symlink
	case mode.IsDir():
		return folder
	}
	return special
}

func (s stamp) isFile() bool     { return len(s) > 1 }
func (s stamp) executable() bool { return s.isFile() && s[0] == 'x' }
func (s stamp) size() int64      { return s.field(1) }
func (s stamp) mtime() int64     { return s.field(2) }
func (s stamp) ctime() int64     { return s.field(3) }
func (s stamp) inode() int64     { return s.field(4) }
func (s stamp) blocks() int      { return max(1, int((s.size()+blockSize-1)/blockSize)) }

func (s stamp) modified() time.Time { return time.Unix(0, s.mtime()) }

// blockLen is the length of the file's block i.
func (s stamp) blockLen(i int) int { return int(min(blockSize, s.size()-int64(i)*blockSize)) }

func (s stamp) field(i int) int64 {
	rest := string(s)
	for range i {
		_, rest, _ = strings.Cut(rest, " ")
	}
	field, _, _ := strings.Cut(rest, " ")
	n, _ := strconv.ParseInt(field, 10, 64)
	return n
}

// ifStill is for the stamp of a file that was just renamed or re-dated, which moves its ctime. Somebody may have
// saved over it since. Their file must not pass for ours, so then the stamp is ours, and fits none.
func (s stamp) ifStill(ours stamp) stamp {
	rounded := time.Duration(ours.mtime() - s.mtime()) // as some disks do to a time that is set
	if s.isFile() && s.size() == ours.size() && s.inode() == ours.inode() && rounded >= 0 && rounded < 2*time.Second {
		return s
	}
	return ours
}

// datedLike is the same file with source's kind and time, and no ctime.
func (s stamp) datedLike(source stamp) stamp {
	return stamp(fmt.Sprintf("%c %d %d 0 %d", source[0], s.size(), source.mtime(), s.inode()))
}

// valid checks a stamp that a host sent.
func (s stamp) valid() bool {
	if !s.isFile() {
		return s == folder || s == symlink || s == special || s == unreadable
	}
	return (s[0] == 'f' || s[0] == 'x') && len(s) < 120 && s.size() >= 0 && strings.Count(string(s), " ") == 4 &&
		strings.Trim(string(s[1:]), " -0123456789") == ""
}

// A tree maps names, which have slashes and are as the host knows them, to stamps.
type tree map[string]stamp

// validName reports whether name stays inside its folder. Unlike fs.ValidPath it allows any bytes.
func validName(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." || part == ".." || strings.Contains(part, "\x00") {
			return false
		}
	}
	return true
}

func parent(name string) string { return name[:max(0, strings.LastIndexByte(name, '/'))] }

// lineage yields name, then each folder above it, and last the root, "".
func lineage(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(name) && name != "" {
			name = parent(name)
		}
	}
}

// partialName is where the file called name gathers until it is whole.
func partialName(salt, name string) string {
	sum := sha256.Sum256([]byte(salt + path.Base(name)))
	return path.Join(parent(name), ".snail-"+hex.EncodeToString(sum[:8])+".part")
}

// IsPartial reports whether name is that of a file still gathering. The host removes such a file after a week.
func IsPartial(name string) bool {
	base := path.Base(name)
	return len(base) == 28 && strings.HasPrefix(base, ".snail-") && strings.HasSuffix(base, ".part")
}

// Entries fall into buckets by their folder. The host lists only the buckets whose digests the laptop does not know.
const buckets = 64

func bucketOf(name string) int { return int(crc32.ChecksumIEEE([]byte(parent(name))) % buckets) }

func (t tree) bucketDigests() []string {
	var lines [buckets][]string
	for name, s := range t {
		i := bucketOf(name)
		lines[i] = append(lines[i], name+"\x00"+string(s)+"\x00")
	}
	digests := make([]string, buckets)
	for i := range lines {
		slices.Sort(lines[i])
		sum := sha256.Sum256([]byte(strings.Join(lines[i], "")))
		digests[i] = hex.EncodeToString(sum[:8])
	}
	return digests
}

// A digest is the SHA-256 of a block, or the id of a file's content.
type digest [sha256.Size]byte

// contentID is the sum of a file's only block, or else the SHA-256 of its blocks' sums.
func contentID(sums []byte) digest {
	if len(sums) == sha256.Size {
		return digest(sums)
	}
	return sha256.Sum256(sums)
}

func (d digest) String() string { return hex.EncodeToString(d[:]) }

func (d digest) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, d[:]), nil }

func (d *digest) UnmarshalText(text []byte) error {
	if len(text) != 2*len(d) {
		return errors.New("a digest has the wrong length")
	}
	_, err := hex.Decode(d[:], text)
	return err
}

// An escaped name is percent-encoded in JSON, which could not carry a name that is not UTF-8.
type escaped string

func (e escaped) MarshalText() ([]byte, error) {
	return []byte(strings.ReplaceAll(url.PathEscape(string(e)), "%2F", "/")), nil
}
