package render

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"snail/bridge"
	"snail/internal/blend"
	"snail/internal/host"
	"snail/internal/render/job"
	"snail/transfer"
)

// A snapshot is one job's inputs, for all of its hosts. Each file is fixed by its content the first time that it is
// sent, and a host that would get other bytes gets no job. Its methods may be called concurrently.
type snapshot struct {
	farm    *Farm
	project string
	// shared says that several hosts get the files, and so at different times.
	shared bool

	mu       sync.Mutex
	contents map[string]transfer.ID // by mirror name
	scenes   map[string]scene       // by real path
	// substitutes has, by real path, the name in the cache of what is sent in a file's place.
	substitutes map[string]string
	// unsaved has, by real path, the .blend that stands for one with unsaved edits.
	unsaved map[string]string
	held    []io.Closer
	refused map[string]string // by path: why it stays home
	outside map[string]bool
	sent    map[string][2]int64 // by transfer: bytes done and in all
	wire    int64
	// copied has the mirror names of the files that some host did not have yet.
	copied map[string]bool
}

// A scene is a .blend among the inputs.
type scene struct {
	savedBy version
	// copied is the name of its copy in the cache, if it is sent from there.
	copied string
}

func newSnapshot(f *Farm, project string, shared bool) *snapshot {
	return &snapshot{
		farm: f, project: project, shared: shared,
		contents: map[string]transfer.ID{}, scenes: map[string]scene{}, substitutes: map[string]string{},
		refused: map[string]string{}, outside: map[string]bool{}, sent: map[string][2]int64{},
		unsaved: map[string]string{}, copied: map[string]bool{},
	}
}

// close lets the copies in the cache be replaced.
func (s *snapshot) close() {
	for _, lock := range s.held {
		lock.Close()
	}
	for _, name := range s.substitutes {
		_ = os.RemoveAll(filepath.Join(s.cache(), filepath.Dir(name))) // Otherwise it is pruned with the scenes.
	}
}

func (s *snapshot) cache() string { return s.farm.Config.State("scenes") }

// id is a hash of the names and contents of some inputs that have been sent.
func (s *snapshot) id(inputs []input) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	lines := make([]string, len(inputs))
	for i, in := range inputs {
		lines[i] = fmt.Sprintf("%s\x00%s\x00", in.name, s.contents[in.name])
	}
	slices.Sort(lines)
	whole := strings.Join(slices.Compact(lines), "")
	return fmt.Sprintf("%x", sha256.Sum256([]byte(whole)))
}

// filesFor returns the files that meet these needs and may go.
func (s *snapshot) filesFor(needs []job.Need) ([]input, error) {
	var all []input
	for _, n := range needs {
		inputs, refused, err := offer(s.project, n)
		if err != nil {
			return nil, err
		}
		all = append(all, inputs...)
		if len(all) > maxInputs {
			return nil, bridge.Errorf(bridge.TooLarge, "the scene reads over %d files", maxInputs)
		}
		s.mu.Lock()
		maps.Copy(s.refused, refused)
		s.mu.Unlock()
	}
	return all, nil
}

// send pushes files to a host's store of inputs. It returns those that went, with the stamp that each has there.
func (s *snapshot) send(ctx context.Context, h *host.Host, inputs []input) (map[string]string, error) {
	// A dry run does not make the project a known one. Only a job that is queued does that.
	template, err := h.Transfer(true)
	if err != nil {
		return nil, err
	}
	template.DryRun = false
	template.Far.Area, template.Far.Folder, template.Overwrite = "jobs", ".inputs/"+template.Far.Project.ID, true
	byFolder, err := s.groupByFolder(template, inputs)
	if err != nil {
		return nil, err
	}
	stamps := map[string]string{}
	g, ctx := errgroup.WithContext(ctx)
	for folder, paths := range byFolder {
		push := template
		push.Folder, push.Paths, push.Expect = folder, paths, map[string]transfer.Expectation{}
		push.Record += fmt.Sprintf("-inputs-%.4x", sha256.Sum256([]byte(folder)))
		push.Progress = func(done, total int64) { s.progress(push.Record, done, total) }
		if folder == s.cache() {
			push.Private = nil
		}
		for _, path := range paths {
			push.Expect[path.Far] = transfer.Expectation{}
		}
		g.Go(func() error {
			summary, err := transfer.Push(ctx, h.Streams, push)
			_, namesHost := errors.AsType[*transfer.NoRoomError](err)
			if bridge.Is(err, bridge.DiskFull) && !namesHost {
				return onHost(h, err)
			}
			if err != nil {
				return err
			}
			return s.recordContents(summary, stamps)
		})
	}
	return stamps, g.Wait()
}

// recordContents notes what a host was sent, which must be what any other was.
func (s *snapshot) recordContents(summary *transfer.Summary, stamps map[string]string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.wire += summary.WireBytes
	for _, name := range summary.Copied {
		s.copied[name] = true
	}
	for name, content := range summary.Contents {
		if fixed, known := s.contents[name]; known && fixed != content.ID {
			path := job.OriginalPath(name)
			return bridge.Errorf(bridge.Changed, "%s changed while the hosts were being sent it", path)
		}
		s.contents[name], stamps[name] = content.ID, content.Far
	}
	return nil
}

// groupByFolder groups files by the folder that they are sent from: the project, a volume's root, or the cache of scenes.
// What a transfer would keep home is left out first, so that the cache is no way around that.
func (s *snapshot) groupByFolder(push transfer.Spec, inputs []input) (map[string][]transfer.Path, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, sorted := map[string][]transfer.Path{}, map[string][]transfer.Path{}
	for _, in := range inputs {
		folder := s.project
		if _, inProject := within(folder, in.path); !inProject {
			folder = filepath.VolumeName(in.path) + string(filepath.Separator)
		}
		near, _ := within(folder, in.path)
		found[folder] = append(found[folder], transfer.Path{Near: near, Far: in.name})
	}
	for _, folder := range slices.Sorted(maps.Keys(found)) {
		push.Folder, push.Paths = folder, found[folder]
		excluded, err := transfer.Excluded(push)
		if err != nil {
			return nil, err
		}
		for _, path := range found[folder] {
			full, from := filepath.Join(folder, path.Near), folder
			if reason, stays := excluded[path.Far]; stays {
				s.refused[full] = reason
				continue
			}
			if folder != s.project && !s.outside[full] {
				s.outside[full] = true
				s.farm.notice("from outside the project: %s", full)
			}
			if isBlendName(path.Far) {
				if err := s.addScene(full); err != nil {
					return nil, err
				}
			}
			if name := cmp.Or(s.scenes[full].copied, s.substitutes[full]); name != "" {
				from, path.Near = s.cache(), name
			}
			sorted[from] = append(sorted[from], path)
		}
	}
	return sorted, nil
}

// addScene copies a .blend into the cache if it is compressed, unsaved, or could be saved again between two hosts.
func (s *snapshot) addScene(full string) error {
	if _, known := s.scenes[full]; known {
		return nil
	}
	b, err := blend.Open(cmp.Or(s.unsaved[full], full))
	if err != nil {
		return err
	}
	defer b.Close()
	added := scene{savedBy: version(b.SavedBy)}
	if b.Compressed() || s.shared || s.unsaved[full] != "" {
		var lock io.Closer
		if added.copied, lock, err = copyScene(b, s.cache(), full); err != nil {
			return err
		}
		s.held = append(s.held, lock)
	} else if err := checkEnd(b); err != nil {
		return err
	}
	s.scenes[full] = added
	return nil
}

// partlyKept finds the sets of files of which some stay home. The host cannot tell those from files that nobody has.
func (s *snapshot) partlyKept(needs []job.Need) (findings []job.Finding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, n := range needs {
		if len(s.refused) == 0 || (n.Kind != "sequence" && n.Kind != "tx") {
			continue
		}
		inputs, _, _ := offer(s.project, n) // filesFor has had any error.
		kept := slices.DeleteFunc(slices.Clone(inputs), func(in input) bool { return s.refused[in.path] == "" })
		_, pictureWent := s.contents[n.Name]
		if len(kept) > 0 && (len(kept) < len(inputs) || pictureWent) {
			findings = append(findings, job.Finding{
				Level: job.Error, Check: "missing",
				Message: fmt.Sprintf("%s stays home: %s", kept[0].path, s.refused[kept[0].path]),
				Hint: bridge.Hintf("take it back in .snailignore; %s renders without it",
					bridge.Option("accept", "missing")),
			})
		}
	}
	return findings
}

// substitute has other content sent under a file's name. Whether it may go is still judged by the file.
func (s *snapshot) substitute(full string, content []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.substitutes[full] != "" {
		return nil
	}
	// A folder of its own keeps it from other submissions.
	if err := os.MkdirAll(s.cache(), 0o700); err != nil {
		return err
	}
	folder, err := os.MkdirTemp(s.cache(), "substitute")
	if err != nil {
		return err
	}
	s.substitutes[full] = filepath.Base(folder) + "/content"
	return os.WriteFile(filepath.Join(folder, "content"), content, 0o600)
}

// tooNew finds a .blend that was saved by a newer Blender than this one.
func (s *snapshot) tooNew(blender version) (string, version) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(s.scenes)) {
		if s.scenes[name].savedBy > blender {
			return name, s.scenes[name].savedBy
		}
	}
	return "", 0
}

func (s *snapshot) whyRefused(path string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refused[path]
}

func (s *snapshot) progress(key string, done, total int64) {
	if s.farm.Sending == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sent[key] = [2]int64{done, total}
	var all [2]int64
	for _, bytes := range s.sent {
		all[0] += bytes[0]
		all[1] += bytes[1]
	}
	s.farm.Sending(all[0], all[1])
}
