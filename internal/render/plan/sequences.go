package plan

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"snail/bridge"
	"snail/internal/render/job"
)

// A source is one of the files that Blender writes for each frame of one take, while one camera is the scene's.
type source struct {
	take, node, slot int
	camera           string
}

// A sequence is where the files of a source go.
type sequence struct {
	source
	writer job.Writer
	// strip is the scene strip that has the files written, if they are not written for every frame.
	strip *job.SceneStrip
	// folder is the mirror name of the folder that was asked for, and pattern the files' name with its #.
	folder, pattern string
	// under is the name of the folder that the files go to, followed by the last kept parts of folder.
	under string
	kept  int
	moved bool
}

// destination is the name of the sequence's folder.
func (s *sequence) destination() string {
	parts := strings.Split(s.folder, "/")
	return path.Join(s.under, path.Join(parts[len(parts)-s.kept:]...))
}

// A layout knows where each file of a job goes.
type layout struct {
	Input
	takes     []job.Take
	sequences []*sequence
	// byTake has the sequences of each take and camera, the picture's first.
	byTake map[source][]*sequence
	// displaced are the scene's paths that lead out of the project.
	displaced []string
	// extended is the first name that has been given an extension which Blender would leave out.
	extended string
}

func newLayout(in Input) (*layout, error) {
	l := &layout{Input: in, takes: in.Options.Takes(), byTake: map[source][]*sequence{}}
	shared, err := sceneVariables(in)
	if err != nil {
		return nil, err
	}
	for take := range l.takes {
		// Every camera counts, also one that these frames do not use, so that a part goes where the whole does.
		for _, camera := range l.camerasOf(take) {
			if err := l.addTake(source{take: take, camera: camera}, shared); err != nil {
				return nil, err
			}
		}
	}
	l.keepApart()
	return l, nil
}

func (l *layout) camerasOf(take int) (cameras []string) {
	if l.takes[take].Camera != "" || len(l.Facts.Cameras) == 0 {
		return []string{l.takes[take].Camera}
	}
	for _, cut := range l.Facts.Cameras {
		cameras = append(cameras, cut.Name)
	}
	slices.Sort(cameras)
	return slices.Compact(cameras)
}

func (l *layout) cameraAt(take, frame int) string {
	cuts := l.Facts.Cameras
	if l.takes[take].Camera != "" || len(cuts) == 0 {
		return l.takes[take].Camera
	}
	after, _ := slices.BinarySearchFunc(cuts, frame+1, func(cut job.CameraCut, frame int) int {
		return cmp.Compare(cut.Frame, frame)
	})
	return cuts[max(0, after-1)].Name
}

func (l *layout) addTake(take source, shared variables) error {
	layer := cmp.Or(l.takes[take.take].Layer, l.Facts.Layer)
	picture := &sequence{source: take, writer: l.Facts.Picture}
	if l.Options.Output != nil {
		picture.writer.Path = *l.Options.Output
	}
	if err := l.add(picture, shared.with(take.camera, layer, nil), nil); err != nil {
		return err
	}
	for n, node := range l.Facts.Nodes {
		for _, pass := range passesOf(node, source{take: take.take, node: n + 1, camera: take.camera}) {
			v := shared.with(take.camera, layer, &node)
			if pass.strip != nil {
				v = shared.with(pass.strip.Camera, layer, &node)
				v["scene_name"] = safeName(pass.strip.Scene)
			}
			if err := l.add(pass, v, picture); err != nil {
				return err
			}
		}
	}
	return nil
}

// passesOf returns a sequence for each file of a node, in each strip that runs it.
func passesOf(node job.Node, from source) (passes []*sequence) {
	for slot, writer := range node.Files {
		from.slot = slot
		if writer == nil {
			continue
		}
		if len(node.Strips) == 0 {
			passes = append(passes, &sequence{source: from, writer: *writer})
		}
		for _, strip := range node.Strips {
			passes = append(passes, &sequence{source: from, writer: *writer, strip: &strip})
		}
	}
	return passes
}

// add works out where a sequence goes. picture is nil for the picture itself.
func (l *layout) add(s *sequence, v variables, picture *sequence) error {
	given := l.Options.Output != nil && picture == nil
	if err := l.locate(s, v, given); err != nil {
		return err
	}
	name, allowed := l.nameOf(s.folder)
	switch {
	case given && !allowed && !l.AnyFolder:
		return bridge.Errorf(bridge.BadRequest, "%s is outside the project", job.OriginalPath(s.folder)).
			WithHint("give %s a path in the project; the user can list other folders under output_folders in hosts.yaml",
				bridge.Option("output"))
	case l.Options.Preview && l.Options.Output == nil:
		s.under, s.moved = l.ownFolder("previews"), true
	case given || (allowed && l.Options.Output == nil):
		s.under = name
	case l.Options.Output != nil:
		s.under, s.moved = picture.under, true
	default:
		s.under, s.moved = l.fallback(), true
		l.displaced = append(l.displaced, s.writer.Path)
	}
	l.sequences = append(l.sequences, s)
	take := source{take: s.take, camera: s.camera}
	l.byTake[take] = append(l.byTake[take], s)
	return nil
}

// fallback is where output goes that the scene aims outside the project.
func (l *layout) fallback() string { return l.ownFolder("renders") }

func (l *layout) ownFolder(under string) string {
	return path.Join(under, safeName(blendName(l.Scene)))
}

// ApartByFile returns an output option for several .blend files. Each gets a folder, unless the path tells them apart.
func ApartByFile(output string) string {
	if mentions(output, "file", "blend_name") {
		return output
	}
	cut := strings.LastIndexAny(output, `/\`) + 1
	if name := output[cut:]; name == "." || name == ".." {
		return output + "/{file}/"
	}
	return output[:cut] + "{file}/" + output[cut:]
}

// locate expands a sequence's path, once, into its folder and its pattern.
func (l *layout) locate(s *sequence, v variables, given bool) error {
	template := s.writer.Path
	text, err := v.expand(template)
	if !given && !l.Facts.Templates {
		text, err = v.expandOwn(template), nil
	}
	if err != nil {
		return bridge.Errorf(bridge.BadRequest, "the path %s %w", template, err).
			WithHint("use {file}, {scene}, {camera}, {layer} or one of Blender's own names; {{ and }} are plain braces")
	}
	cut := strings.LastIndexAny(text, `/\`) + 1
	folder, pattern := text[:cut], text[cut:]
	if pattern == "." || pattern == ".." {
		folder, pattern = text, ""
	}
	s.folder, s.pattern = l.absolute(folder, given), pattern
	if given && job.HasExtension(pattern, job.MovieExtensions) && !isEncodable(pattern) {
		return bridge.Errorf(bridge.BadRequest, "Blender writes no %s movies", path.Ext(pattern)).
			WithHint("end %s in .mp4, .mov, .mkv or .webm", bridge.Option("output"))
	}
	// Takes that the path does not tell apart get a folder each.
	first, last := l.takes[0], l.takes[len(l.takes)-1]
	if first.Camera != last.Camera && !mentions(template, "camera", "camera_name") {
		s.folder = path.Join(s.folder, v["camera"].(string))
	}
	if first.Layer != last.Layer && !mentions(template, "layer") {
		s.folder = path.Join(s.folder, v["layer"].(string))
	}
	return nil
}

// absolute returns the mirror name of a folder as a path has it.
func (l *layout) absolute(folder string, given bool) string {
	base := "root" // Blender would start a scene's plain relative path wherever it was itself started.
	switch {
	case strings.HasPrefix(folder, "//"):
		base = path.Dir(l.Scene)
	case job.IsAbsolute(folder):
		return job.MirrorName(folder)
	case given:
		base = l.Base
	}
	return job.MirrorName(job.OriginalPath(base) + "/" + folder)
}

// nameOf returns an output's name for a mirror name, and whether any path may lead there.
func (l *layout) nameOf(mirror string) (name string, allowed bool) {
	for _, project := range []string{l.Project, l.Home} {
		// A folder of the project that is itself called .outside would be read as leading out of it.
		if name, inside := job.Within(project, mirror); inside && !strings.HasPrefix(name+"/", job.Outside) {
			return name, true
		}
	}
	return job.Outside + mirror, l.Home != "" && l.inOutputFolder(mirror)
}

func (in Input) inOutputFolder(mirror string) bool {
	return slices.ContainsFunc(in.OutputFolders, func(folder string) bool {
		_, inside := job.Within(folder, mirror)
		return inside
	})
}

// keepApart has moved sequences keep as many of their folders as it takes for no two to write one file.
func (l *layout) keepApart() {
	for grown := true; grown; {
		grown = false
		sharing := map[string][]*sequence{}
		for _, s := range l.sequences {
			file := pictureName(frameName(s.pattern, 1), "", s.writer.Extension)
			name := strings.ToLower(path.Join(s.destination(), file))
			sharing[name] = append(sharing[name], s)
		}
		for _, group := range sharing {
			for _, s := range inTheWay(group) {
				s.kept++
				grown = true
			}
		}
	}
}

// inTheWay picks, of sequences with one destination, those that can and should keep one more folder.
func inTheWay(group []*sequence) (moving []*sequence) {
	for _, s := range group {
		// The picture gives way to another picture, but never to a pass.
		clashes := slices.ContainsFunc(group, func(other *sequence) bool {
			return other.folder != s.folder && (s.node != 0 || other.node == 0)
		})
		if clashes && s.moved && s.kept <= strings.Count(s.folder, "/") {
			moving = append(moving, s)
		}
	}
	return moving
}
