package render

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
	"snail/integration/sshd"
)

// A job in the partition "urgent" pre-empts those in "render".
const slurmConfig = `ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=%[3]s
SlurmUser=%[2]s
SlurmdUser=%[2]s
AuthInfo=socket=%[1]s/munge.socket,cred_expire=5
StateSaveLocation=%[1]s
SlurmdSpoolDir=%[1]s/%%n
SlurmctldPidFile=%[1]s/slurmctld.pid
SlurmdPidFile=%[1]s/%%n.pid
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
MpiDefault=none
MailProg=/bin/true
KillWait=5
MessageTimeout=5
NodeName=node1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=%[4]s CPUs=1
NodeName=node2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=%[5]s CPUs=1
PartitionName=render Nodes=node[1-2] Default=YES State=UP
PartitionName=urgent Nodes=node[1-2] State=UP PriorityTier=2
`

// startSlurm runs a cluster of two nodes with one CPU each as the current user, and returns its slurm.conf.
func startSlurm(t *testing.T) string {
	folder, err := os.MkdirTemp("", "slurm") //nolint:usetesting // A socket's path must be short.
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(folder)) })
	me, err := user.Current()
	require.NoError(t, err)
	port := func() string {
		_, port, _ := net.SplitHostPort(sshd.FreeAddr(t))
		return port
	}
	config := filepath.Join(folder, "slurm.conf")
	rig.Write(t, config, fmt.Sprintf(slurmConfig, folder, me.Username, port(), port(), port()))
	rig.Write(t, filepath.Join(folder, "cgroup.conf"), "CgroupPlugin=cgroup/v1\n")
	require.NoError(t, os.WriteFile(filepath.Join(folder, "munge.key"), []byte(rand.Text()+rand.Text()), 0o600))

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
	for _, node := range []string{"node1", "node2"} {
		require.NoError(t, os.Mkdir(in(node), 0o755))
		daemon("slurmd", "-D", "-N", node)
	}
	rig.Eventually(
		t,
		"the nodes are idle",
		func() bool { return slurm(config, "sinfo", "-h", "--format=%T") == "idle" },
	)
	return config
}

func slurm(config, command string, args ...string) string {
	cmd := exec.Command(command, args...)
	cmd.Env = []string{"SLURM_CONF=" + config}
	output, _ := cmd.CombinedOutput() // A failure shows in what it printed.
	return strings.TrimSpace(string(output))
}

func squeue(config string, args ...string) string {
	return slurm(config, "squeue", append(args, "-h")...)
}

// withProgram is the PATH of a host on which a script stands in front of a program.
func withProgram(t *testing.T, name, script string) sshd.Option {
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte("#!/bin/sh\n"+script), 0o755))
	return sshd.Env("PATH", folder+":"+rig.Default.Path(t))
}

func awaitSaying(t *testing.T, p *rig.Process, words string) {
	t.Helper()
	rig.Eventually(t, "snail says "+words, func() bool { return strings.Contains(p.Stderr.String(), words) })
}

func (s *studio) awaitBeginnings(count int) {
	s.T.Helper()
	rig.Eventually(s.T, fmt.Sprint(count, " frames are begun"), func() bool { return len(s.begun()) >= count })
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
	assert.Contains(t, squeue(config, "--format=%j %P %k"), "snail-"+id+" render a b; $(c)")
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
	assert.Contains(t, squeue(config, "--format=%T"), "PENDING")
	assert.Equal(t, "cancelled", s.Run("jobs", "cancel", id, "--json").JSON()["state"])
	rig.Eventually(t, "the array is gone", func() bool { return squeue(config) == "" })
	assert.False(t, rig.Alive(first) || rig.Alive(second))
	assert.Equal(t, []any{"renders/0011.png"}, s.Run("jobs", "fetch", id, "--json").JSON()["arrived"])

	refused := s.Start("render", "scene.blend", "--host", "wrong", "--detach").Expect(1)
	assert.Contains(t, refused.Stderr.String(), "sbatch refused: sbatch: error: invalid partition")
}

func TestSlurmStallsPreemptsAndTimesOut(t *testing.T) {
	t.Parallel()
	config := startSlurm(t)
	folder := filepath.Dir(config)
	controller, err := strconv.Atoi(strings.TrimSpace(rig.Read(t, filepath.Join(folder, "slurmctld.pid"))))
	require.NoError(t, err)
	stallOnce := fmt.Sprintf(`mkdir %s/stalled 2>/dev/null && kill -STOP %d
exec /usr/bin/sbatch "$@"`, folder, controller)
	s := furnish(rig.Remote(t, sshd.Env("SLURM_CONF", config), withProgram(t, "sbatch", stallOnce)))
	s.build("hooked")
	rig.Write(t, filepath.Join(s.Home, ".snail/hosts.yaml"), "hosts: {box: {slurm: {tasks: 2, time: 10}}}")
	releaseFirst, _, releaseThird := s.sign("hold-1"), s.sign("hold-2"), s.sign("hold-3")

	// sbatch times out, and the controller takes the array afterwards.
	id := s.detach("--frames", "1-4", "--retries", "0")
	follower := s.Start("jobs", "wait", id)
	s.awaitFile(filepath.Join(folder, "stalled"))
	awaitSaying(t, follower, "Slurm does not answer")
	require.NoError(t, syscall.Kill(controller, syscall.SIGCONT))
	s.awaitBeginnings(2)
	assert.ElementsMatch(t, []string{"1_0", "1_1"}, strings.Fields(squeue(config, "--states=all", "--format=%i")))
	assert.ElementsMatch(t, []string{"node1", "node2"}, strings.Fields(squeue(config, "--format=%N")))

	// Another job takes both nodes. Slurm requeues one task and cancels the other.
	require.Empty(t, slurm(config, "scontrol", "update", "JobId=1_0", "Requeue=1"))
	urgent := slurm(config, "sbatch", "--parsable", "-purgent", "-N2", "-o/dev/null", "--wrap=sleep 600")
	t.Cleanup(func() { slurm(config, "scancel", urgent) })
	rig.Eventually(t, "the job waits", func() bool {
		time.Sleep(300 * time.Millisecond) // Each look starts a snail.
		status := s.status(id)
		return status["state"] == "queued" && strings.HasPrefix(fmt.Sprint(status["reason"]), "pending in Slurm (")
	})
	require.Empty(t, slurm(config, "scancel", urgent))
	s.awaitBeginnings(4)
	assert.FileExists(t, filepath.Join(s.Data, "jobs", id, "workers/1_0r1.events"))

	// The time runs out for one task in its first frame, and for the other in its second.
	releaseFirst()
	s.awaitFrame(3)
	for task := range strings.FieldsSeq(squeue(config, "--format=%i")) {
		require.Empty(t, slurm(config, "scontrol", "update", "JobId="+task, "EndTime=now+3"))
	}
	awaitSaying(t, follower, "frame 3 was interrupted: its task reached Slurm's time limit")
	releaseThird()
	said := follower.Expect(1).Stderr.String()
	assert.Contains(t, said, "3 of 4 frames rendered: frame 2 failed: it does not fit in Slurm's time limit")
	assert.Contains(t, said, "hint: raise `time`")
	assert.ElementsMatch(t, []int{1, 2, 1, 2, 3, 3, 4}, s.framesBegun())
	s.expectFrames(s.reference("scene.blend"), 1, 3, 4)
}

func TestSlurmLoginNodesShareOneService(t *testing.T) {
	t.Parallel()
	// The nodes share this machine's kernel, so each is kept from opening the other's socket, as in a cluster.
	inner := t.TempDir()
	node := []sshd.Option{
		sshd.Env("SLURM_CONF", startSlurm(t)), sshd.Config("DisableForwarding yes"),
		withProgram(t, "ssh", fmt.Sprintf(`exec /usr/bin/ssh -F '%s/.ssh/config' "$@"`, inner)),
	}
	s := furnish(rig.Remote(t, node...))
	second := sshd.Start(t, append(node, sshd.Env("HOME", s.Server.Home), sshd.Config(
		`ForceCommand unshare --map-current-user --keep-caps --uts sh -c 'hostname login2 && exec $SSH_ORIGINAL_COMMAND'`,
	))...)
	between := sshd.NewRelay(t, s.Server.Addr)
	s.Server.AddHost(t, inner, "*", between.Addr)
	landOn := func(server *sshd.Server) {
		require.NoError(t, os.Remove(filepath.Join(s.Home, ".ssh/config")))
		server.AddHost(t, s.Home, "box", server.Addr)
	}
	s.build("hooked")
	rig.Write(t, filepath.Join(s.Home, ".snail/hosts.yaml"), "hosts: {box: {slurm: {tasks: 1}}}")
	release := s.sign("hold-2")
	id := s.detach("--frames", "1-3")
	s.awaitFrame(2)
	first := rig.ServicePID(s.Data)

	// The service is reached through the other node, also by a laptop that has never been there.
	landOn(second)
	assert.Equal(t, "running", s.status(id)["state"])
	require.NoError(t, os.RemoveAll(filepath.Join(s.Home, ".snail/state/hosts")))
	assert.Equal(t, []any{"renders/0001.png"}, s.Run("jobs", "fetch", id, "--json").JSON()["arrived"])
	assert.Equal(t, first, rig.ServicePID(s.Data))
	assert.Positive(t, between.Accepted())

	// Where the nodes do not let each other in, the service moves.
	between.Cut()
	assert.Equal(t, "login2", s.Call("ping").Get("machine.name"))
	assert.False(t, rig.Alive(first))

	// Its node hangs for a minute, with its locks. When it wakes, it finds that the other has taken over.
	hung := rig.ServicePID(s.Data)
	require.NoError(t, syscall.Kill(hung, syscall.SIGSTOP))
	t.Cleanup(func() { _ = syscall.Kill(hung, syscall.SIGCONT) }) // It has gone if all went well.
	require.NoError(t, os.Chtimes(filepath.Join(s.Data, "state/claims/2"), time.Time{}, time.Now().Add(-time.Minute)))
	landOn(s.Server)
	assert.Equal(t, "running", s.status(id)["state"])
	third := rig.ServicePID(s.Data)
	require.NoError(t, syscall.Kill(hung, syscall.SIGCONT))
	rig.Eventually(t, "the old service exits", func() bool { return !rig.Alive(hung) })
	release()
	assert.Equal(t, "finished", s.Run("jobs", "wait", id, "--json").JSON()["state"])
	assert.Equal(t, third, rig.ServicePID(s.Data))
	assert.Equal(t, upTo(3), s.framesBegun())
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
