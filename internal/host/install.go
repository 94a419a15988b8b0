package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"snail/bridge"
	"snail/internal/config"
)

// OfficialMirror is where Blender's releases are published.
const OfficialMirror = "https://download.blender.org/release"

const maxListingBytes, maxArchiveBytes = 4 << 20, 2 << 30

var releaseNumber = regexp.MustCompile(`^[0-9]{1,2}\.[0-9]{1,2}(\.[0-9]{1,3})?$`)

// A release is one archive of Blender for Linux, as install.sh takes it.
// The last one that was installed on a host is kept on this machine, for when the host is wiped.
type release struct {
	Data    string `json:"-"`
	Version string `json:"version"`
	Mirror  string `json:"mirror"`
	Name    string `json:"name"`
	URL     string `json:"url"`
	Sum     string `json:"sha256"`
}

const releaseVersion = 1

// command installs r by hand.
func (r release) command() bridge.Action {
	up := bridge.Command("up").With(bridge.Option("blender", r.Version))
	if r.Mirror == OfficialMirror {
		return up
	}
	return up.With(bridge.Option("mirror", r.Mirror))
}

func (h *Host) releaseFile() string { return h.config.State("blenders", h.Key()+".json") }

// installedRelease is the Blender that snail installed on the host, or nil if there is none or another is named.
func (h *Host) installedRelease() (r *release, err error) {
	if h.Settings.Blender == "" {
		err = config.ReadState(h.releaseFile(), releaseVersion, &r)
	}
	return r, err
}

// InstallBlender puts an official Blender, such as 4.5.3 or the latest 4.5, in the data directory, and has the
// service use it from then on. Jobs that are running keep their workers.
//
// The checksum is fetched here. The host downloads the archive itself, and is sent it only if it cannot.
func (h *Host) InstallBlender(ctx context.Context, version, mirror string) error {
	if h.Settings.Blender != "" || h.Settings.Address != "" {
		return bridge.Errorf(bridge.BadConfig, "%s is set to use a Blender of its own", h.Settings.Name).
			WithHint("remove this host's `blender` setting, and reach it over SSH, to have snail install one")
	}
	r, err := findRelease(ctx, version, strings.TrimRight(mirror, "/"))
	if err != nil {
		return err
	}
	if err := h.Login(ctx, FirstContact); err != nil {
		return err
	}
	h.notice("installing %s on %s", r.Name, h.Settings.Name)
	blender, err := h.install(ctx, r)
	if err != nil {
		return err
	}
	if err := config.WriteState(h.releaseFile(), releaseVersion, r); err != nil {
		return err
	}
	return h.stopUnlessUsing(ctx, blender)
}

// installAgain gives a wiped host the very archive that it had, since any other Blender may render another picture.
func (h *Host) installAgain(ctx context.Context, r release) error {
	h.notice("installing %s on %s again, since it was wiped", r.Name, h.Settings.Name)
	if _, err := h.install(ctx, r); err != nil {
		kind := bridge.Explain(err).Type
		return bridge.Errorf(kind, "%s has lost its Blender %s, and installing it again failed: %w",
			h.Settings.Name, r.Version, err).
			WithHint("install it with %s, or give another's path as this host's `blender` in hosts.yaml", r.command())
	}
	return nil
}

// install returns the path of the new Blender on the host.
func (h *Host) install(ctx context.Context, r release) (string, error) {
	r.Data = h.Settings.DataDirectory
	said, err := h.runInstall(ctx, r)
	if said.has("send") {
		said, err = h.sendAndInstall(ctx, r, said["send"])
	}
	if err != nil {
		return "", err
	}
	if !said.has("installed") {
		return "", h.installTrouble(said, r)
	}
	return said["installed"], nil
}

func (h *Host) sendAndInstall(ctx context.Context, r release, path string) (scriptReport, error) {
	h.notice("%s cannot download it, so it goes through this machine", h.Settings.Name)
	archive, err := download(ctx, r.URL, maxArchiveBytes)
	if err != nil {
		return nil, err
	}
	if err := h.machine.put(ctx, path, archive); err != nil {
		return nil, err
	}
	return h.runInstall(ctx, r)
}

func (h *Host) runInstall(ctx context.Context, r release) (scriptReport, error) {
	output, err := h.machine.run(ctx, func(s system) string {
		if s.bootScript == windows.bootScript {
			return "'SNAIL unsupported Windows'"
		}
		return s.script("install.sh", r)
	})
	said := parseReport(output.Stdout)
	if err != nil || len(said) > 0 {
		return said, h.explain(err)
	}
	return nil, bridge.Errorf(bridge.Failed, "%s was not installed on %s: %s", r.Name, h.Settings.Name, outputTail(output)).
		WithHint("check that the disk there has 2 GB free and that the system is recent enough for that Blender")
}

func (h *Host) installTrouble(said scriptReport, r release) error {
	switch name := h.Settings.Name; {
	case said.has("unsupported"):
		return bridge.Errorf(bridge.Unsupported, "snail installs Blender only on Linux x86_64, and %s is %s", name, said["unsupported"]).
			WithHint("install Blender there as usual; snail then finds it")
	case said.has("no-tools"):
		return bridge.Errorf(bridge.Unavailable, "%s lacks sha256sum, tar or xz", name).
			WithHint("install them there, as with `apt-get install xz-utils`")
	case said.has("lacks"):
		return bridge.Errorf(bridge.Unavailable, "Blender is unpacked on %s but needs the libraries %s", name, said["lacks"]).
			WithHint("install them there, as with `apt-get install libxi6 libxxf86vm1 libxfixes3 libxrender1 libxkbcommon0 libsm6 libgl1`, and run this again")
	default:
		return bridge.Errorf(bridge.Corrupt, "%s does not match its published checksum, so it was not installed", r.URL).
			WithHint("try again, or name another mirror with %s", bridge.Option("mirror"))
	}
}

// stopUnlessUsing stops a service that runs with another Blender. The next one takes over its jobs and its scene.
func (h *Host) stopUnlessUsing(ctx context.Context, blender string) error {
	status, err := h.runningStatus(ctx, lookOnly)
	if errors.Is(err, errStopped) {
		return nil
	} else if err != nil || status.Blender.Path == blender {
		return err
	}
	return h.shutDown(ctx, shutdownParams{ForUpdate: true})
}

func findRelease(ctx context.Context, version, mirror string) (release, error) {
	if !releaseNumber.MatchString(version) || Series(version) < Series("3.4") {
		return release{}, bridge.Errorf(bridge.BadRequest, "%q is not a version of Blender from 3.4 on", version).
			WithHint("write it as 4.5.3, or as 4.5 for the latest of that series")
	}
	folder := fmt.Sprintf("%s/Blender%d.%d/", mirror, Series(version)/100, Series(version)%100)
	if strings.Count(version, ".") == 1 {
		listing, err := download(ctx, folder, maxListingBytes)
		if err != nil {
			return release{}, err
		}
		latest := 0
		for _, found := range regexp.MustCompile(`blender-`+regexp.QuoteMeta(version)+`\.([0-9]{1,3})-linux-x64\.tar\.xz`).FindAllSubmatch(listing, -1) {
			patch, _ := strconv.Atoi(string(found[1]))
			latest = max(latest, patch)
		}
		version += "." + strconv.Itoa(latest)
	}
	name := "blender-" + version + "-linux-x64"
	sums, err := download(ctx, folder+"blender-"+version+".sha256", maxListingBytes)
	if err != nil {
		return release{}, err
	}
	sum := regexp.MustCompile(`(?m)^([0-9a-f]{64})\s+\*?` + regexp.QuoteMeta(name) + `\.tar\.xz\s*$`).FindSubmatch(sums)
	if sum == nil {
		return release{}, bridge.Errorf(bridge.NotFound, "%s has no checksum for %s", folder, name).
			WithHint("choose another version, or name another mirror with %s", bridge.Option("mirror"))
	}
	url := folder + name + ".tar.xz"
	return release{Version: version, Mirror: mirror, Name: name, URL: url, Sum: string(sum[1])}, nil
}

func download(ctx context.Context, url string, limit int64) ([]byte, error) {
	hint := bridge.Hintf("check the version and the network, or name another mirror with %s", bridge.Option("mirror"))
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, bridge.Errorf(bridge.BadRequest, "%w", err).WithHint("%s", hint)
	}
	request.Header.Set("User-Agent", "snail")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, bridge.Errorf(bridge.Unavailable, "%w", err).WithHint("%s", hint)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		kind := bridge.Unavailable
		if response.StatusCode == http.StatusNotFound {
			kind = bridge.NotFound
		}
		return nil, bridge.Errorf(kind, "%s answered %s", url, response.Status).WithHint("%s", hint)
	}
	content, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, limit))
	if err != nil {
		return nil, bridge.Errorf(bridge.Unavailable, "downloading %s: %w", url, err).WithHint("%s", hint)
	}
	return content, nil
}
