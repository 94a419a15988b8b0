package web

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"snail/bridge"
	"snail/internal/keys"
	"snail/internal/render"
	"snail/internal/web/volume"
	"snail/transfer"
)

const listingPage = 5000

// shown are the types that a browser may display. Any other file is saved.
var shown = map[string]string{
	".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".webp": "image/webp", ".gif": "image/gif",
	".mp4": "video/mp4", ".webm": "video/webm", ".mov": "video/quicktime", ".m4v": "video/mp4",
	".mkv": "video/x-matroska",
	".txt": plainText, ".log": plainText, ".json": plainText, ".jsonl": plainText, ".py": plainText, ".md": plainText,
}

const (
	plainText = "text/plain; charset=utf-8"
	// sandbox is the policy for content that is not the server's own.
	sandbox = "sandbox; frame-ancestors 'none'"
)

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

// download serves a file, a folder's listing or archive, or one verified part of a file or of a folder's tar.
func (s *server) download(r *request) error {
	r.w.Header().Set("Content-Security-Policy", sandbox)
	p, err := r.path()
	if err == nil && r.session != "" {
		// A program waits through an outage, but a person is told of it.
		_, err = s.status(r.Context(), r.host)
	}
	if err != nil {
		return err
	}
	snapshot, err := r.volume().Snapshot(r.Context(), p)
	if err != nil {
		return err
	}
	format, name := r.query("format"), p.Base()
	switch {
	case format != "" && (!snapshot.Folder || format != "tar" && format != "zip"):
		return bridge.Errorf(bridge.BadRequest, "format is for folders, and is tar or zip")
	case r.query("part") != "":
		return s.downloadPart(r, snapshot)
	case snapshot.Folder && format == "":
		return list(r, p)
	case snapshot.Folder:
		if err := snapshot.CheckSize(); err != nil {
			return err
		}
		name += "." + format
	}
	if format == "zip" {
		describe(r, name)
		if snapshot.WriteZip(r.Context(), r.w) != nil {
			panic(http.ErrAbortHandler) // A broken connection tells the client that the archive is not whole.
		}
		return nil
	}
	content, err := snapshot.Open(r.Context())
	if err != nil {
		return err
	}
	describe(r, name)
	cacheUntilChanged(r, snapshot.Version())
	http.ServeContent(r.w, r.Request, "", time.Time{}, content)
	return nil
}

func describe(r *request, name string) {
	kind, disposition := shown[extension(name)], "inline"
	if kind == "" {
		disposition = "attachment"
	}
	r.w.Header().Set("Content-Type", cmp.Or(kind, "application/octet-stream"))
	r.w.Header().Set("Content-Disposition", mime.FormatMediaType(disposition, map[string]string{"filename": name}))
}

func cacheUntilChanged(r *request, version string) {
	r.w.Header().Set("Cache-Control", "private, no-cache")
	r.w.Header().Set("ETag", strconv.Quote(version))
}

func list(r *request, p volume.Path) error {
	offset, err := r.number("offset", 0)
	if err != nil {
		return err
	}
	page, err := r.volume().List(r.Context(), p, offset, listingPage)
	if err != nil {
		return err
	}
	return r.json(http.StatusOK, page)
}

func (s *server) downloadPart(r *request, snapshot *volume.Snapshot) error {
	part, err := r.number("part", 0)
	if err != nil {
		return err
	}
	if version := r.query("version"); version != "" && version != snapshot.Version() {
		return bridge.Errorf(bridge.Changed, "%s changed during the download", snapshot.Path)
	}
	whole, err := snapshot.Open(r.Context())
	if err != nil {
		return err
	}
	parts := max(1, (whole.Size()+volume.PartSize-1)/volume.PartSize)
	if part >= parts {
		return bridge.Errorf(bridge.BadRequest, "%s has the parts 0 to %d", snapshot.Path, parts-1)
	}
	release, err := s.parts.take(r.Context())
	if err != nil {
		return err
	}
	defer release()
	offset := part * volume.PartSize
	content := make([]byte, min(volume.PartSize, whole.Size()-offset))
	if _, err := io.ReadFull(io.NewSectionReader(whole, offset, int64(len(content))), content); err != nil {
		return err
	}
	sum := sha256.Sum256(content)
	for name, value := range map[string]string{
		"Content-Type": "application/octet-stream", "Content-Length": strconv.Itoa(len(content)),
		"Snail-Sha256": hex.EncodeToString(sum[:]), "Snail-Version": snapshot.Version(),
		"Snail-Parts": strconv.FormatInt(parts, 10), "Snail-Folder": strconv.FormatBool(snapshot.Folder),
	} {
		r.w.Header().Set(name, value)
	}
	_, _ = r.w.Write(content) // The client checks what it got.
	return nil
}

func (s *server) upload(r *request) error {
	part := volume.Part{
		Digest: r.query("part_sha256"), Whole: r.query("sha256"),
		Tar: r.query("format") == "tar", Overwrite: r.query("overwrite") == "true",
		OfDigests: r.query("sha256_of") == "parts", Exclude: r.query("exclude") == "true",
	}
	var err error
	if part.Path, err = r.path(); err != nil {
		return err
	}
	if !part.Tar && r.query("format") != "" || !part.Overwrite && cmp.Or(r.query("overwrite"), "false") != "false" {
		return bridge.Errorf(bridge.BadRequest, "an upload takes format=tar and overwrite=true, and no other values")
	}
	if err := permitUpload(r.key, part.Path, part.Overwrite); err != nil {
		return err
	}
	release, err := s.parts.take(r.Context())
	if err != nil {
		return err
	}
	defer release()
	if part.Content, err = r.body(volume.PartSize); err != nil {
		return err
	}
	if part.Offset, err = r.number("offset", 0); err != nil {
		return err
	}
	if part.Size, err = r.number("size", int64(len(part.Content))); err != nil {
		return err
	}
	receipt, err := s.uploads.Put(r.Context(), r.volume(), part)
	if err != nil {
		return err
	}
	return r.json(http.StatusOK, receipt)
}

// whyExcluded tells a page whether a file in a folder is one to leave out, before any of it is sent.
func whyExcluded(r *request) error {
	return r.json(http.StatusOK, map[string]string{"reason": transfer.WhyExcluded(r.query("name"), nil)})
}

func permitUpload(key keys.Key, p volume.Path, overwrite bool) error {
	if p.Area != volume.Writable || p.Name == "" {
		return bridge.Errorf(bridge.Forbidden, "%s takes no upload", p).
			WithHint("name a path under %s/", volume.Writable)
	}
	if overwrite {
		return key.Permit("overwriting", keys.Delete)
	}
	return nil
}

func remove(r *request) error {
	p, err := r.path()
	if err == nil {
		err = r.remove(p)
	}
	if err != nil {
		return err
	}
	return r.json(http.StatusOK, map[string]string{"deleted": p.String()})
}

func (r *request) remove(p volume.Path) error {
	if err := r.confirmHome(p); err != nil {
		return err
	}
	return r.volume().Remove(r.Context(), p)
}

// confirmHome comes before p is removed. The host keeps a job whose frames are not home, so it must know which are.
func (r *request) confirmHome(p volume.Path) error {
	if p.Area != "jobs" {
		return nil
	}
	_, err := render.On(r.server.config, r.host).List(r.Context())
	return err
}
