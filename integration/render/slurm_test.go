package render

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
	"snail/integration/sshd"
)

const slurmConfig = `ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=%[3]s
SlurmdPort=%[4]s
SlurmUser=%[2]s
SlurmdUser=%[2]s
AuthInfo=socket=%[1]s/munge.socket
StateSaveLocation=%[1]s
SlurmdSpoolDir=%[1]s/spool
SlurmctldPidFile=%[1]s/slurmctld.pid
SlurmdPidFile=%[1]s/slurmd.pid
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
MpiDefault=none
MailProg=/bin/true
KillWait=5
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=render Nodes=localhost Default=YES State=UP
`

// startSlurm runs a cluster of one node with two CPUs as the current user, and returns its slurm.conf.
func startSlurm(t *testing.T) string {
	folder, err := os.MkdirTemp("", "slurm") //nolint:usetesting // A socket's path must be short.
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(folder)) })
	me, err := user.Current()
	require.NoError(t, err)
	_, controllerPort, _ := net.SplitHostPort(sshd.FreeAddr(t))
	_, nodePort, _ := net.SplitHostPort(sshd.FreeAddr(t))
	config := filepath.Join(folder, "slurm.conf")
	rig.Write(t, config, fmt.Sprintf(slurmConfig, folder, me.Username, controllerPort, nodePort))
	rig.Write(t, filepath.Join(folder, "cgroup.conf"), "CgroupPlugin=cgroup/v1\n")
	require.NoError(t, os.WriteFile(filepath.Join(folder, "munge.key"), []byte(rand.Text()+rand.Text()), 0o600))
	require.NoError(t, os.Mkdir(filepath.Join(folder, "spool"), 0o755))

	daemon := func(name string, args ...string) {
		var log rig.Buffer
		cmd := exec.Command("/usr/sbin/"+name, args...)
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = folder, []string{"SLURM_CONF=" + config}, &log, &log
		require.NoError(t, cmd.Start(), "the tests need Slurm; scripts/test installs it")
		t.Cleanup(func() {
			rig.Kill(t, cmd.Process.Pid)
			if _, _ = cmd.Process.Wait(); t.Failed() {
				t.Logf("%s:\n%s", name, &log)
			}
		})
	}
	in := func(name string) string { return filepath.Join(folder, name) }
	daemon("munged", "--foreground", "--force", "--socket", in("munge.socket"), "--key-file", in("munge.key"),
		"--pid-file", in("munge.pid"), "--seed-file", in("munge.seed"))
	rig.Eventually(t, "munge listens", func() bool {
		return exec.Command("munge", "--no-input", "--socket", in("munge.socket")).Run() == nil
	})
	daemon("slurmctld", "-D", "-i")
	daemon("slurmd", "-D", "-N", "localhost")
	rig.Eventually(t, "the node is idle", func() bool { return slurm(config, "sinfo", "--format=%T") == "idle" })
	return config
}

func slurm(config, command string, args ...string) string {
	cmd := exec.Command(command, append(args, "--noheader")...)
	cmd.Env = []string{"SLURM_CONF=" + config}
	output, _ := cmd.CombinedOutput() // A failure shows in what it printed.
	return strings.TrimSpace(string(output))
}

func TestSlurmArrayRendersAndCancels(t *testing.T) {
	t.Parallel()
	config := startSlurm(t)
	s := furnish(rig.Remote(t, sshd.Env("SLURM_CONF", config)))
	s.build("hooked")
	marker := filepath.Join(s.outside, "set up")
	rig.Write(t, filepath.Join(s.Home, ".snail/hosts.yaml"), fmt.Sprintf(`hosts:
  box:
    data_directory: it's $(a) 100%% odd folder
    slurm: {partition: render, tasks: 3, time: 10, options: ['--comment=a b; $(c)'], setup: "touch '%s'"}
  wrong:
    ssh: box
    slurm: {partition: nowhere}
`, marker))
	t.Cleanup(func() { rig.StopService(t, filepath.Join(s.Server.Home, "it's $(a) 100% odd folder")) })

	// A task that is lost is replaced, also by a service that did not submit it.
	release := s.sign("hold-3")
	id := s.detach()
	task := s.awaitFrame(3)
	assert.Contains(t, slurm(config, "squeue", "--format=%j %P %k"), "snail-"+id+" render a b; $(c)")
	rig.StopService(t, filepath.Join(s.Server.Home, "it's $(a) 100% odd folder"))
	rig.Kill(t, task)
	release()
	assert.Equal(t, "finished", s.Run("jobs", "wait", id, "--json").JSON()["state"])
	s.expectFrames(s.reference("scene.blend"), upTo(6)...)
	assert.FileExists(t, marker)
	for _, b := range s.begun() {
		assert.NotEqual(t, "-", b.slurmJob, "frame %d was rendered on the login node", b.frame)
	}

	for _, hold := range []string{"hold-12", "hold-13"} {
		s.sign(hold)
	}
	id = s.detach("--frames", "11-20")
	first, second := s.awaitFrame(12), s.awaitFrame(13)
	assert.Contains(t, slurm(config, "squeue", "--format=%T"), "PENDING")
	assert.Equal(t, "cancelled", s.Run("jobs", "cancel", id, "--json").JSON()["state"])
	rig.Eventually(t, "the array is gone", func() bool { return slurm(config, "squeue") == "" })
	assert.False(t, rig.Alive(first) || rig.Alive(second))
	assert.Equal(t, []any{"renders/0011.png"}, s.Run("jobs", "fetch", id, "--json").JSON()["arrived"])

	refused := s.Start("render", "scene.blend", "--host", "wrong", "--detach").Expect(1)
	assert.Contains(t, refused.Stderr.String(), "sbatch refused: sbatch: error: invalid partition")
}

func TestSlurmTaskWithoutEGLCompositesOnTheCPU(t *testing.T) {
	t.Parallel()
	s := furnish(rig.Remote(t, sshd.Env("SLURM_CONF", startSlurm(t))))
	s.build("compositors")
	// Only the task lacks EGL: the login node has it.
	rig.Write(t, filepath.Join(s.Home, ".snail/hosts.yaml"),
		"hosts: {box: {slurm: {tasks: 1, setup: export "+eglDrivers+"=/nonexistent}}}")
	assert.Equal(t, []any{"CPU + CPU compositor"}, s.render("scene.blend")["devices"])
	s.expectFrames(s.referenceAfter(compositeOnCPU, "scene.blend"), 1, 2)
}
