//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	labScript = "integration/bench/lab"
	boxUser   = "snailbench"
)

// A lab is the laptop and the box that the lab script makes. Both use this machine's disk, so their files are
// placed and checked directly.
type lab struct {
	dir       string
	workloads string
	seed      int
	lock      *os.File
	install
	// warm has snail use its daemon, and the peers an open ControlMaster connection.
	warm bool
	// daemonless has the installs, by name, that are from before the daemon and would refuse its variable.
	daemonless map[string]bool
}

// An install is one snail in the lab. Each has its own data directory at both ends, and so its own service.
type install struct {
	// name is also that of its binary and, after a dot, of its data directory.
	name string
	port int
}

var ours, theirs = install{snailName, 9876}, install{"other-snail", 9878}

// with returns the same lab as another snail sees it.
func (l *lab) with(snail install) *lab {
	view := *l
	view.install = snail
	return &view
}

// openLab claims the lab, and removes what an earlier run left.
func openLab(ctx context.Context, seed int) (*lab, error) {
	dir := os.Getenv("SNAIL_BENCH_DIR")
	if dir == "" {
		return nil, errors.New("SNAIL_BENCH_DIR is not set; start the benchmark with `make bench`")
	}
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		lock.Close()
		return nil, fmt.Errorf("another benchmark is using %s: %w", dir, err)
	}
	// Each Blender writes its own kind of .blend.
	writer := strings.ReplaceAll(firstLine("blender", "--version"), " ", "-")
	l := &lab{dir: dir, workloads: filepath.Join(dir, "workloads", writer, strconv.Itoa(seed)), lock: lock}
	l.install, l.seed, l.daemonless = ours, seed, map[string]bool{}
	if _, err = output(ctx, labScript, "down"); err != nil {
		lock.Close()
		return nil, err
	}
	return l, nil
}

func (l *lab) close() error {
	defer l.lock.Close()
	_, err := output(context.Background(), labScript, "down")
	return err
}

// generate has a script write its workloads, unless they are cached.
func generate(ctx context.Context, script, dir string, seed int) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	log.Printf("generating the workloads in %s", dir)
	partial := dir + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	if err := runBlender(ctx, "-P", script, "--", partial, strconv.Itoa(seed)); err != nil {
		return err
	}
	return os.Rename(partial, dir)
}

func runBlender(ctx context.Context, args ...string) error {
	argv := []string{"blender", "-b", "--factory-startup", "--python-exit-code", "1"}
	_, err := output(ctx, append(argv, args...)...)
	return err
}

func (l *lab) binary() string { return filepath.Join(l.dir, l.name) }

// data is a path in snail's data directory on "laptop" or "box".
func (l *lab) data(machine, name string) string {
	return filepath.Join(l.dir, machine, "."+l.name, name)
}

// snail is the command line that runs snail on the laptop.
func (l *lab) snail(args ...string) []string {
	return slices.Concat(l.env(), []string{l.binary()}, args)
}

// env starts a command line that runs a program with snail's variables.
func (l *lab) env() []string {
	return append(l.coldEnv(), "SNAIL_MCP_BLENDER_DATA_DIRECTORY="+l.data("laptop", ""))
}

// coldEnv is env with only the variable that turns the daemon off, unless the lab is warm.
func (l *lab) coldEnv() []string {
	if l.warm || l.daemonless[l.name] {
		return []string{"env"}
	}
	return []string{"env", "SNAIL_MCP_BLENDER_DAEMON=off"}
}

// noteDaemon finds out whether the install's binary has a daemon.
func (l *lab) noteDaemon(ctx context.Context) {
	_, err := output(ctx, l.binary(), "daemon", "--help")
	l.daemonless[l.name] = err != nil
}

// writeHosts gives snail its place on the box.
func (l *lab) writeHosts() error {
	hosts := fmt.Appendf(nil, "version: 1\nhosts:\n  box: {data_directory: ~/.%s, port: %d}\n", l.name, l.port)
	if err := os.MkdirAll(l.data("laptop", ""), 0o700); err != nil {
		return err
	}
	return os.WriteFile(l.data("laptop", "hosts.yaml"), hosts, 0o600)
}

func (l *lab) project(name string) string { return filepath.Join(l.dir, "laptop/projects", name) }
func (l *lab) twin(name string) string    { return l.data("box", "files/"+name) }

// link brings the lab up with this profile, or changes to it.
func (l *lab) link(ctx context.Context, profile string) error {
	_, err := output(ctx, labScript, "up", profile)
	return err
}

// run runs a command on the laptop.
func (l *lab) run(ctx context.Context, argv ...string) (*os.ProcessState, error) {
	cmd := command(ctx, append([]string{labScript, "run"}, argv...)...)
	_, err := finish(cmd)
	return cmd.ProcessState, err
}

// reset removes every project and twin, and what snail remembers of them. snail stays installed and set up.
func (l *lab) reset(ctx context.Context) error {
	if err := l.awaitLogouts(ctx); err != nil {
		return err
	}
	twins, err := filepath.Glob(l.twin("*"))
	if err != nil {
		return err
	}
	for _, path := range append(twins,
		l.project(""),
		l.data("box", "jobs/.inputs"),
		l.data("box", "cache"),
		l.data("laptop", "state/sync"),
		l.data("laptop", "state/ledger"),
		l.data("laptop", "state/projects.json"),
		l.data("box", "state/twins.json"),
	) {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	if err := errors.Join(os.Mkdir(l.project(""), 0o755), l.writeHosts()); err != nil {
		return err
	}
	_, err = output(ctx, "install", "-d", "-o", boxUser, "-m", "700", filepath.Dir(l.twin("")), l.twin(""))
	return err
}

func (l *lab) placeOnLaptop(ctx context.Context, workload string) error {
	_, err := output(ctx, "cp", "-a", filepath.Join(l.workloads, workload), l.project(workload))
	return err
}

func (l *lab) placeOnBox(ctx context.Context, workload string) error {
	if _, err := output(ctx, "cp", "-a", filepath.Join(l.workloads, workload), l.twin(workload)); err != nil {
		return err
	}
	_, err := output(ctx, "chown", "-R", boxUser+":", l.twin(workload))
	return err
}

// wireBytes counts the IP packets' bytes, both ways, since the link was made.
func (l *lab) wireBytes(ctx context.Context) (int64, error) {
	out, err := output(ctx, labScript, "bytes")
	if err != nil {
		return 0, err
	}
	var sent, received int64
	_, err = fmt.Sscan(out, &sent, &received)
	return sent + received, err
}

// boxProcesses returns the /proc folders of the box's processes whose names start with one of the prefixes.
func (l *lab) boxProcesses(ctx context.Context, prefixes ...string) ([]string, error) {
	out, err := output(ctx, labScript, "pids")
	var found []string
	for pid := range strings.FieldsSeq(out) {
		name, _ := os.ReadFile("/proc/" + pid + "/comm") // It may have ended since.
		for _, prefix := range prefixes {
			if strings.HasPrefix(string(name), prefix) {
				found = append(found, "/proc/"+pid)
			}
		}
	}
	return found, err
}

// awaitLogouts waits until only the listening sshd is left, because the far half of a stopped peer goes on writing.
func (l *lab) awaitLogouts(ctx context.Context) error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		left, err := l.boxProcesses(ctx, "sshd", "rsync")
		if err != nil || len(left) <= 1 {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("the box still runs %s from the last trial", strings.Join(left, ", "))
		}
	}
}
